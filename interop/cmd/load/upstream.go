package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"

	"github.com/wholecall/wholecall/wholecalltest"
)

// handlerHeader names a handler that answers in the mock provider's place.
const handlerHeader = "X-Load-Handler"

// jobHeader has the job's label, which a request that goes on from a stored reply may lack in its body.
const jobHeader = "X-Load-Job"

// An upstream is the provider behind the server under test.
type upstream struct {
	server   *httptest.Server
	mock     wholecalltest.Upstream
	jobs     sync.Map // the open *job of each number
	handlers sync.Map // http.HandlerFunc by the value of handlerHeader
}

func newUpstream() *upstream {
	u := new(upstream)
	u.mock = wholecalltest.Upstream{Model: u.model, Faults: u.fault, Observe: u.observe, Keep: -1}
	u.server = httptest.NewServer(u)
	return u
}

func (u *upstream) close() {
	u.server.CloseClientConnections()
	u.server.Close()
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler, ok := u.handlers.Load(r.Header.Get(handlerHeader))
	if !ok {
		u.mock.ServeHTTP(w, r)
	} else if _, err := io.Copy(io.Discard, r.Body); err == nil {
		handler.(http.HandlerFunc)(w, r)
	}
}

// job goes by the request's body, so that a body which reached the wrong turn gives a wrong call.
// For a job whose client has left it returns an empty one.
func (u *upstream) job(r *wholecalltest.Request) *job {
	label := []byte(r.Header.Get(jobHeader))
	if latest := bytes.LastIndex(r.Body, []byte(marker)); latest >= 0 {
		label = r.Body[latest:]
	}
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(label, []byte(marker)), []byte("."))
	if number, err := strconv.Atoi(string(digits)); err == nil {
		if j, ok := u.jobs.Load(number); ok {
			return j.(*job)
		}
	}
	return new(job)
}

func (u *upstream) model(r *wholecalltest.Request) wholecalltest.Turn {
	j := u.job(r)
	attempt := j.attempts.Add(1)
	if attempt == 1 && j.asked != nil {
		j.asked()
	}
	if r.Header.Get("Authorization") != j.key() {
		j.crossed.Store(true)
	}
	turn := j.turn
	turn.Reasoning = j.thought(attempt)
	return turn
}

func (u *upstream) fault(r *wholecalltest.Request, _ wholecalltest.Turn) wholecalltest.Fault {
	if j := u.job(r); j.lasting || j.attempts.Load() == 1 {
		return j.fault
	}
	return wholecalltest.Healthy
}

func (u *upstream) observe(x wholecalltest.Exchange) {
	if x.Fault != wholecalltest.Healthy {
		u.job(x.Request).injected.Store(true)
	}
	if x.Refusal != "" {
		u.job(x.Request).rejected.Store(&x.Refusal)
	}
}
