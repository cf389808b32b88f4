package wholecalltest_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// serve answers a body without a socket. A dropped connection leaves what had been written.
func serve(u *wholecalltest.Upstream, r client.Request, body []byte) (w *httptest.ResponseRecorder) {
	path, _, _ := r.Build()
	w = httptest.NewRecorder()
	defer func() {
		if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
	}()
	u.ServeHTTP(w, httptest.NewRequest("POST", path, bytes.NewReader(body)))
	return w
}

func FuzzRequest(f *testing.F) {
	all := forms()
	for i, r := range all {
		_, body, _ := r.Next(made("", callBlock("a", "{}")), "ok").Build()
		f.Add(uint(i), body)
	}
	u := &wholecalltest.Upstream{Keep: -1}
	f.Fuzz(func(t *testing.T, form uint, body []byte) {
		if w := serve(u, all[form%uint(len(all))], body); w.Code != 200 && w.Code != 400 && w.Code != 404 || w.Body.Len() == 0 {
			t.Errorf("status %d: %s", w.Code, w.Body)
		}
	})
}

// Whatever a model says, a fault must be injected or skipped, and the client must tell how the reply ended.
func FuzzFault(f *testing.F) {
	all, faults := forms(), wholecalltest.Faults()
	for i := range faults {
		for _, args := range []string{`{}`, `{"a":""}`, `{"n":1}`, `x`, `{"é":"\u00e9🙂"} `} {
			f.Add(uint(i), uint(i), "", args)
		}
	}
	f.Fuzz(func(t *testing.T, form, n uint, text, args string) {
		r, fault := all[form%uint(len(all))], faults[n%uint(len(faults))]
		if fault == wholecalltest.Stall {
			return
		}
		u := &wholecalltest.Upstream{Faults: wholecalltest.Repeat(fault), Model: func(*wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Text: text, Calls: []wholecalltest.Call{{Name: "write", Args: args}}}
		}}
		_, body, _ := r.Build()
		w := serve(u, r, body)
		if x := u.Exchanges()[0]; x.Fault+x.Skipped != fault {
			t.Errorf("%s: injected %q, skipped %q", fault, x.Fault, x.Skipped)
		}
		reply := client.Read(r.Dialect, r.Stream, w.Header().Get("Content-Type"), w.Body.Bytes())
		if !reply.Finished && reply.Error == "" && reply.Flaws == nil {
			t.Errorf("the client noticed nothing in:\n%s", w.Body)
		}
	})
}
