package wholecalltest_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func drawn(schedule wholecalltest.Schedule, dialect string, n int) (faults []wholecalltest.Fault) {
	for i := range n {
		faults = append(faults, schedule(&wholecalltest.Request{Number: i + 1, Dialect: dialect, Stream: true}, twoCalls))
	}
	return faults
}

func TestSchedules(t *testing.T) {
	const a, b, none = wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.Healthy
	for name, c := range map[string]struct{ got, want []wholecalltest.Fault }{
		"Sequence":              {drawn(wholecalltest.Sequence(a, b), "chat", 4), []wholecalltest.Fault{a, b, none, none}},
		"Repeat":                {drawn(wholecalltest.Repeat(a, none, b), "chat", 4), []wholecalltest.Fault{a, none, b, a}},
		"Every":                 {drawn(wholecalltest.Every(2, a, b), "chat", 4), []wholecalltest.Fault{none, a, none, b}},
		"Every, lacking one":    {drawn(wholecalltest.Every(1, a, b), "ollama", 2), []wholecalltest.Fault{a, a}},
		"Rate with a same seed": {drawn(wholecalltest.Rate(0.5, 7, a, b), "chat", 50), drawn(wholecalltest.Rate(0.5, 7, a, b), "chat", 50)},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}

	sample := drawn(wholecalltest.Rate(0.3, 1, a, b), "chat", 3000)
	if slices.Equal(sample, drawn(wholecalltest.Rate(0.3, 2, a, b), "chat", 3000)) {
		t.Error("the seed has no effect")
	}
	counts := map[wholecalltest.Fault]int{}
	for _, f := range sample {
		counts[f]++
	}
	if min(counts[a], counts[b]) < 380 || max(counts[a], counts[b]) > 520 {
		t.Errorf("3000 draws at 0.3 gave %v", counts)
	}
}

// A sharedRecorder can be read while a handler writes to it.
type sharedRecorder struct {
	http.ResponseWriter

	mu   sync.Mutex // guards body
	body []byte
}

func (w *sharedRecorder) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.body = append(w.body, p...)
	return len(p), nil
}

func (w *sharedRecorder) soFar() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.body)
}

func TestPauseAndPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resume := make(chan struct{})
		u := &wholecalltest.Upstream{Fragment: 4, Pace: time.Second, Model: func(*wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "f", Args: `{"key":"abcdef"}`}}, Pause: time.Hour, Resume: resume}
		}}
		path, body, _ := client.Request{Dialect: "chat", Stream: true}.Build()
		w := &sharedRecorder{ResponseWriter: httptest.NewRecorder()}
		go u.ServeHTTP(w, httptest.NewRequest("POST", path, bytes.NewReader(body)))
		expect := func(wait time.Duration, args string, finished bool) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if got := client.Read("chat", true, "text/event-stream", w.soFar()); got.Calls[0].Args != args || got.Finished != finished {
				t.Fatalf("got %s, finished %t; want %s, %t", got.Calls[0].Args, got.Finished, args, finished)
			}
		}
		expect(3*time.Second, `{"ke`, false)
		expect(2*time.Hour, `{"key":"`, false)
		close(resume)
		expect(time.Minute, `{"key":"abcdef"}`, true)
	})
}

func TestKeepBoundsTheRecord(t *testing.T) {
	for keep, want := range map[int][]int{0: {1, 2, 3}, 2: {2, 3}, -1: nil} {
		u := &wholecalltest.Upstream{Keep: keep}
		base := start(t, u)
		for range 3 {
			mustFinish(t, base, client.Request{Dialect: "chat"})
		}
		var got []int
		for _, x := range u.Exchanges() {
			got = append(got, x.Request.Number)
		}
		if !slices.Equal(got, want) || u.Count() != 3 {
			t.Errorf("Keep %d: kept %v of %d, want %v of 3", keep, got, u.Count(), want)
		}
	}
}

func TestFromSchemasChoosesItsTool(t *testing.T) {
	base := start(t, &wholecalltest.Upstream{})
	eachForm(t, func(t *testing.T, r client.Request) {
		r.Tools = append([]client.Tool{{Name: "read", Schema: json.RawMessage(`{"type":"object"}`)}}, tools...)
		expect := func(r client.Request, want string) *client.Reply {
			t.Helper()
			reply, got := mustFinish(t, base, r), ""
			for _, c := range reply.Calls {
				got += c.Name
			}
			if got != want {
				t.Errorf("prompt %q, choice %q, %d steps: called %q, want %q", r.Prompt, r.Choice, len(r.Steps), got, want)
			}
			return reply
		}
		expect(r, "read")
		r.Prompt = "Please write a file."
		first := expect(r, "write")
		expect(r.Next(first, "fine"), "")
		if r.Dialect != "gemini" { // where feedback is an error, which this client cannot send
			expect(r.Next(first, "[wholecall] The arguments were cut off."), "write")
		}
		if r.Dialect == "ollama" || r.Dialect == "anthropic" && r.Variant == client.Chained { // a thread's tool_choice is fixed
			return
		}
		r.Choice = "required"
		expect(r.Next(first, "fine"), "write")
		r.Choice = "read"
		expect(r, "read")
		r.Choice = "none"
		expect(r, "")
	})
}

func TestRelay(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		direct := mustFinish(t, start(t, &wholecalltest.Upstream{Model: writer, Tag: "t", Fragment: 5}), r)
		provider, err := url.Parse(start(t, &wholecalltest.Upstream{Model: writer, Tag: "t", Fragment: 5}))
		if err != nil {
			t.Fatal(err)
		}
		base := start(t, &wholecalltest.Upstream{Relay: provider,
			Faults: wholecalltest.Sequence(wholecalltest.Healthy, wholecalltest.CutStream, wholecalltest.StringifiedNested)})
		if relayed := mustFinish(t, base, r); !bytes.Equal(relayed.Raw, direct.Raw) {
			t.Errorf("a healthy reply was changed from\n%q\nto\n%q", direct.Raw, relayed.Raw)
		}
		if cut := do(t, base, r); cut.Finished || cut.Broken == nil {
			t.Errorf("the reply was not cut:\n%s", cut.Raw)
		}

		// Once the damage is undone, the provider must accept its own ids and signature back.
		rebuilt := mustFinish(t, base, r)
		if !strings.Contains(rebuilt.Calls[1].Args, `"tags":"[`) {
			t.Fatalf("the arguments were not damaged: %s", rebuilt.Calls[1].Args)
		}
		rebuilt.Blocks[3].Call.Args = twoCalls.Calls[1].Args
		mustFinish(t, base, r.Next(rebuilt, "ok", "ok"))
		mustRefuse(t, base, r.Next(rebuilt), "the provider's own error", "")
	})
}
