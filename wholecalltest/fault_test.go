package wholecalltest_test

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/client"
	catalogue "github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Each fault must reach the client wherever it claims to exist, and be skipped everywhere else.
func TestEveryFaultInEveryForm(t *testing.T) {
	// These are legal or read correctly by a careful client, so they show only in the bytes.
	harmless := []wholecalltest.Fault{
		wholecalltest.InterleavedCalls, wholecalltest.BlankIdentity, wholecalltest.NameLate, wholecalltest.ArgsInStart, wholecalltest.DoneOnly,
	}
	eachForm(t, func(t *testing.T, r client.Request) {
		healthy := mustFinish(t, start(t, &wholecalltest.Upstream{Model: writer, Tag: "t"}), r)
		for _, fault := range wholecalltest.Faults() {
			if fault == wholecalltest.Stall || catalogue.Named(string(fault)).Needs != "" {
				continue // TestStall; the others have tests of their own, with the guard
			}
			u := &wholecalltest.Upstream{Model: writer, Tag: "t", Faults: wholecalltest.Sequence(fault)}
			server := u.Start()
			reply, err := r.Do(t.Context(), nil, server.URL)
			server.Close()
			x := u.Exchanges()[0]
			same := err == nil && string(reply.Raw) == string(healthy.Raw)
			switch {
			case !slices.Contains(fault.Dialects(r.Stream), r.Dialect):
				if x.Skipped != fault || !same {
					t.Errorf("%s was not skipped", fault)
				}
			case x.Fault != fault || same:
				t.Errorf("%s was not injected", fault)
			case err != nil:
				if fault != wholecalltest.ConnectFailed {
					t.Errorf("%s: %v", fault, err)
				}
			case slices.Contains(harmless, fault) != (says(reply, twoCalls) && reply.Flaws == nil && reply.Reason == healthy.Reason):
				t.Errorf("%s was read as %+v with flaws %q", fault, reply.Calls, reply.Flaws)
			}
		}
	})
}

func TestDamagedArguments(t *testing.T) {
	const args = `{"path":"a.txt","content":"one\ntwo three"}`
	for fault, want := range map[wholecalltest.Fault]string{
		wholecalltest.CutStream:           `{"path":"a.txt",`,
		wholecalltest.Truncated:           `{"path":"a.txt","content":"one\ntw`,
		wholecalltest.CappedValid:         `{"path":"a.txt","content":"one\ntw"}`,
		wholecalltest.LoneBrace:           `{`,
		wholecalltest.Restart:             `{"path":"a.txt","content":"one\ntw{"content":"one\ntwo three","path":"a.txt"}`,
		wholecalltest.RestartLosingKey:    `{"path":"a.txt","content":"one\ntw{"content":"one\ntwo three"}`,
		wholecalltest.FullReplay:          args + args,
		wholecalltest.EmptyObjectPrefix:   `{}` + args,
		wholecalltest.ConcatenatedObjects: args + strings.Replace(args, "a.txt", "other a.txt", 1),
		wholecalltest.ArgsDoubleEncoded:   strconv.Quote(args),
		wholecalltest.ControlChars:        strings.Replace(args, `\n`, "\n", 1),
		wholecalltest.InvalidEscape:       strings.Replace(args, "a.txt", `\da.txt`, 1),
		wholecalltest.SchemaViolation:     strings.Replace(args, `"a.txt"`, "12345", 1),
	} {
		url := start(t, &wholecalltest.Upstream{Faults: wholecalltest.Repeat(fault), Model: func(*wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "write", Args: args}}}
		}})
		for _, dialect := range []string{"chat", "responses", "anthropic", "bedrock"} {
			reply := do(t, url, client.Request{Dialect: dialect, Stream: true, Tools: tools})
			if got := reply.Calls[0].Args; got != want || (reply.Broken != nil) != (fault == wholecalltest.CutStream) {
				t.Errorf("%s in %s: got %s (broken: %v), want %s", fault, dialect, got, reply.Broken, want)
			}
		}
	}
}

func TestErrorsReachTheClient(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		url := start(t, &wholecalltest.Upstream{Model: writer,
			Faults: wholecalltest.Sequence(wholecalltest.HTTPError, wholecalltest.RateLimited, wholecalltest.InBandError)})
		statuses := []int{503, 429, 200}
		if !r.Stream {
			statuses = statuses[:2]
		}
		for _, status := range statuses {
			if reply := do(t, url, r); reply.Status != status || !strings.HasSuffix(reply.Error, ".") || reply.Flaws != nil {
				t.Errorf("status %d, want %d; error %q; flaws %q", reply.Status, status, reply.Error, reply.Flaws)
			}
		}
	})
}

func TestStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		path, body, _ := client.Request{Dialect: "chat", Stream: true}.Build()
		w, ended := httptest.NewRecorder(), make(chan any, 1)
		go func() {
			defer func() { ended <- recover() }()
			u := &wholecalltest.Upstream{Model: writer, Faults: wholecalltest.Repeat(wholecalltest.Stall)}
			u.ServeHTTP(w, httptest.NewRequestWithContext(ctx, "POST", path, bytes.NewReader(body)))
		}()
		time.Sleep(time.Hour)
		synctest.Wait()
		got := client.Read("chat", true, "text/event-stream", w.Body.Bytes())
		if len(ended) > 0 || len(got.Calls) != 2 || got.Calls[1].Valid() {
			t.Fatalf("after an hour the reply should be open inside its last call:\n%s", w.Body)
		}
		giveUp()
		if cause := <-ended; cause != any(http.ErrAbortHandler) {
			t.Errorf("the handler ended with %v", cause)
		}
	})
}

func TestCloseEndsAStall(t *testing.T) {
	begun := make(chan struct{})
	server := (&wholecalltest.Upstream{
		Model: writer, Faults: wholecalltest.Repeat(wholecalltest.Stall), Observe: func(wholecalltest.Exchange) { close(begun) },
	}).Start()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go func() {
		<-begun
		server.Close()
	}()
	reply, err := client.Request{Dialect: "chat", Stream: true}.Do(ctx, nil, server.URL)
	if ctx.Err() != nil || err == nil && (reply.Finished || reply.Broken == nil) {
		t.Errorf("a stalled reply must break when the server closes; got %+v, %v", reply, err)
	}
}

func TestUnknownFaultIsReported(t *testing.T) {
	reply := do(t, start(t, &wholecalltest.Upstream{Faults: wholecalltest.Repeat("tpyo")}), client.Request{Dialect: "chat"})
	if reply.Status != 500 || !strings.Contains(reply.Error, `"tpyo"`) {
		t.Errorf("status %d, error %q", reply.Status, reply.Error)
	}
}

func TestEveryFaultHasAConstant(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "fault.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var declared []wholecalltest.Fault
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name != "Healthy" {
			declared = append(declared, wholecalltest.Fault(strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`)))
		}
	}
	faults := wholecalltest.Faults()
	for _, f := range catalogue.Silent {
		faults = append(faults, wholecalltest.Fault(f.Name))
	}
	if !slices.Equal(declared, faults) {
		t.Errorf("the constants are\n%v\nbut the faults are\n%v", declared, faults)
	}
}
