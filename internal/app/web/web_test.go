package web

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
)

const cutBody = `data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"write","arguments":"{\"a\":\"<b>"}}]}}]}` + "\n\n"

func cutTurn(id string, age time.Duration) *wholecall.Report {
	return &wholecall.Report{
		ID: id, Start: time.Now().Add(-age), Dialect: "chat", Model: "small", Upstream: "main", Outcome: wholecall.Refused, Status: 502,
		Faults:   []wholecall.Fault{{Kind: "cut-stream", Origin: wholecall.FromProvider, Attempt: 1, Call: 1, Tool: "write"}},
		Attempts: []wholecall.Attempt{{Upstream: "main", Status: 200, Ending: "cut", OutputTokens: 9, Discarded: true}},
		Wire: &wholecall.Wire{
			Request:   []byte("the prompt"),
			Responses: []wholecall.Body{{ContentType: "text/event-stream", Bytes: []byte(cutBody), Broken: true}},
			Sent:      wholecall.Body{ContentType: "text/html", Bytes: []byte("<h1>Bad Gateway</h1>")},
		},
	}
}

func journalOf(t *testing.T, reports ...*wholecall.Report) *journal.Journal {
	t.Helper()
	j, err := journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db"), journal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	for _, r := range reports {
		j.Observe(r)
	}
	if err := j.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return j
}

func ask(s Sources, method, path string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	New(s).ServeHTTP(recorder, httptest.NewRequest(method, "/_wholecall"+path, nil))
	return recorder
}

func get[T any](t *testing.T, s Sources, path string) (value T) {
	t.Helper()
	response := ask(s, http.MethodGet, path)
	if err := json.Unmarshal(response.Body.Bytes(), &value); err != nil || response.Code != http.StatusOK {
		t.Fatalf("%s: status %d, %v: %s", path, response.Code, err, response.Body)
	}
	return value
}

func TestRoutes(t *testing.T) {
	on := Sources{Journal: journalOf(t, cutTurn("aaab", 0), cutTurn("aaac", 0))}
	closed := Sources{Journal: journalOf(t)}
	closed.Journal.Close()
	for _, test := range []struct {
		sources Sources
		request string
		status  int
		holds   string
	}{
		{on, "GET /", 200, "<title>wholecall"},
		{on, "GET ", 307, "/_wholecall/"},
		{on, "POST /api/turns", 405, "Not Allowed"},
		{on, "GET /missing.js", 404, "nothing at this path"},
		{on, "GET /api/overview?range=1y", 400, "Use 15m"},
		{on, "GET /api/turns?before=!", 400, "names no page"},
		{on, "GET /api/turns?model=%00%ff", 200, `"turns":[]`},
		{on, "GET /api/turns/zzzz", 404, "no such turn"},
		{on, "GET /api/turns/aaa", 400, "More than one"},
		{on, "GET /api/turns/aaab/raw/1", 200, cutBody},
		{on, "GET /api/turns/aaab/raw/0", 404, "no such bytes"},
		{on, "GET /api/turns/aaab/raw/2", 404, "no such bytes"},
		{closed, "GET /api/overview", 503, "journal cannot be read"},
		{Sources{}, "GET /api/overview", 200, `"journal":false`},
		{Sources{}, "GET /api/turns", 200, `"turns":[]`},
		{Sources{}, "GET /api/turns/aaab", 404, "journal is off"},
		{Sources{}, "GET /api/held", 200, `"calls":[]`},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		got := ask(test.sources, method, path)
		if got.Code != test.status || !strings.Contains(got.Body.String(), test.holds) {
			t.Errorf("%s: got %d %.200q, want %d with %q", test.request, got.Code, got.Body, test.status, test.holds)
		}
		if policy := got.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: content security policy %q", test.request, policy)
		}
	}
}

func TestEveryAssetHasAType(t *testing.T) {
	files, _ := fs.ReadDir(assets, "assets")
	for _, file := range files {
		if got := ask(Sources{}, http.MethodGet, "/"+file.Name()); got.Code != http.StatusOK || got.Header().Get("Content-Type") == "" {
			t.Errorf("%s: status %d, header %v", file.Name(), got.Code, got.Header())
		}
	}
}

func TestRawBytesAreNeverAPage(t *testing.T) {
	header := ask(Sources{Journal: journalOf(t, cutTurn("aaab", 0))}, http.MethodGet, "/api/turns/aaab/raw/sent").Header()
	if !strings.HasPrefix(header.Get("Content-Type"), "text/plain") || header.Get("X-Content-Type-Options") != "nosniff" ||
		header.Get("Content-Disposition") != `attachment; filename="aaab-sent.txt"` {
		t.Errorf("header %v", header)
	}
}

func TestFiguresChartAndListAgree(t *testing.T) {
	s := Sources{Journal: journalOf(t, cutTurn("aaab", 3*day), cutTurn("aaac", 2*time.Hour), cutTurn("aaad", 30*time.Minute))}
	for name, want := range map[string]int64{"15m": 0, "1h": 1, "24h": 2, "7d": 3, "30d": 3} {
		o := get[overview](t, s, "/api/overview?range="+name)
		var charted int64
		for _, bucket := range o.Buckets {
			charted += bucket.Outcomes[wholecall.Refused]
		}
		listed := int64(len(get[page](t, s, "/api/turns?range="+name).Turns))
		if o.Empty || o.Stats.Turns != want || charted != want || listed != want {
			t.Errorf("%s: empty %v, %d counted, %d charted, %d listed; want %d", name, o.Empty, o.Stats.Turns, charted, listed, want)
		}
	}
	if !get[overview](t, Sources{Journal: journalOf(t)}, "/api/overview").Empty {
		t.Error("a new journal is not empty")
	}
}

func TestDetailDecodesBodiesAndLeavesOutThePrompt(t *testing.T) {
	d := get[explain.Telling](t, Sources{Journal: journalOf(t, cutTurn("aaab", 0))}, "/api/turns/aaab")
	if got := fmt.Sprint(d.Attempts[0].Calls[0].Arguments); got != `[{cut {"a":"<b> 0 cut-stream}]` || strings.Contains(fmt.Sprint(d), "the prompt") {
		t.Errorf("calls %s in %+v", got, d)
	}
}

func TestPagesAreCounted(t *testing.T) {
	var turns []*wholecall.Report
	for n := range 30 {
		turns = append(turns, cutTurn(fmt.Sprint("turn", n), time.Minute))
	}
	s := Sources{Journal: journalOf(t, turns...)}
	for query, want := range map[string]count{
		"": {1, 25, 30}, "before=" + get[page](t, s, "/api/turns").Next: {26, 30, 30},
		"model=MAL&partial=1": {1, 25, 30}, "model=mal": {1, 0, 0}, "model=mal&fault=cut&partial=1&exact=model": {1, 0, 0},
	} {
		if got := get[count](t, s, "/api/count?"+query); got != want {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
}

func TestATurnWaitsOnlyUntilItHoldsACall(t *testing.T) {
	got := get[heldCalls](t, Sources{
		Held: func() []wholecall.HeldCall { return []wholecall.HeldCall{{Turn: "a"}} },
		Open: func() []wholecall.OpenTurn { return []wholecall.OpenTurn{{ID: "b"}, {ID: "a"}} },
	}, "/api/held")
	if got.Total != 1 || got.WaitingTotal != 1 || got.Waiting[0].ID != "b" {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyTheOldestHeldCallsAreSent(t *testing.T) {
	var calls []wholecall.HeldCall
	for c := 'z'; c >= 'a'; c-- {
		calls = append(calls, wholecall.HeldCall{Turn: string(c)})
	}
	got := get[heldCalls](t, Sources{Held: func() []wholecall.HeldCall { return calls }}, "/api/held")
	if got.Total != 26 || len(got.Calls) != maxHeld || got.Calls[0].Turn != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestAPastedTextLeadsToItsTurn(t *testing.T) {
	const id, other = "ipxzvquwguvzaoay", "ipyaaaaaaaaaaaaa"
	filtered := cutTurn(other, 0)
	filtered.Wire.Sent.Bytes = []byte(`{"responseId":"Zm9vYmFy-1","usageMetadata":{"promptTokenCount":9}}`)
	handler := New(Sources{Journal: journalOf(t, cutTurn(id, 0), filtered)})
	for text, want := range map[string]string{
		"ipx":                "ipx",
		" IPXZVQUW GUVZAOAY": id,
		"raise attempts. Turn ipxzv │\n│ quwguvzaoay. Retrying in 2 s": id,
		`attempts. Turn\nipxzvquwguvzaoay."}`:                          id,
		"raise attempts. Turn ipxzvquwg… (ctrl+o to expand)":           "ipxzvquwg",
		"level=WARN msg=turn turn=" + id + " outcome=refused":          id,
		"see " + id + ", a misconfiguration":                           id,
		"Turn ipzzzzzzzzzzzzzz.":                                       "ipzzzzzzzzzzzzzz",
		string(filtered.Wire.Sent.Bytes):                               other,
		`{"responseId":"another-reply","promptTokenCount":9}`:          "",
	} {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/_wholecall/api/find", strings.NewReader(text)))
		if got := strings.Trim(recorder.Body.String(), "\"\n"); got != want && (want != "" || recorder.Code != http.StatusNotFound) {
			t.Errorf("%q leads to %q, want %q", text, got, want)
		}
	}
}
