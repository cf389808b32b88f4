package launch

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

func TestLastLines(t *testing.T) {
	var tally Tally
	check := func(want ...string) {
		t.Helper()
		if got := tally.Lines(pairs{"own.test:443": "", "gpu:8000": "", "api.test:443": "it is shy"}, "run.log"); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
	tally.Unguarded(httptest.NewRequest(http.MethodGet, "/v1/models", nil), "")
	tally.Unguarded(httptest.NewRequest(http.MethodPost, "/origin-0/v9/talk?key=secret", nil), "")
	check("not guarded: api.test, since it is shy",
		"not guarded: 1 request (no turn of a known API): POST /v9/talk",
		"no turn came through, so nothing was guarded. These hosts went by unread: gpu:8000, own.test. If one serves the model, add it, as in --guard gpu:8000")

	socket := httptest.NewRequest(http.MethodGet, "/v1/responses", nil)
	socket.Header.Set("Upgrade", "websocket")
	tally.Unguarded(socket, "steering")
	tally.Observe(&wholecall.Report{Outcome: wholecall.Clean})
	tally.Observe(&wholecall.Report{Outcome: wholecall.Failed})
	tally.Observe(&wholecall.Report{
		Outcome: wholecall.Retried, Calls: make([]wholecall.Call, 2),
		Attempts: []wholecall.Attempt{{InputTokens: 100, OutputTokens: 20, Discarded: true}, {InputTokens: 100, OutputTokens: 50}},
	})
	check("not guarded: api.test, since it is shy",
		"not guarded: 1 request (steering): WebSocket /v1/responses",
		"3 turns (1 clean, 1 retried, 1 failed), 2 calls delivered; 1 turn saved, 120 tokens spent on discarded attempts; log: run.log")
}

func TestTitleLastsUntilTheTurnEnds(t *testing.T) {
	var h holding
	check := func(want string, calls ...wholecall.HeldCall) {
		t.Helper()
		got := h.title(func() []wholecall.HeldCall { return calls })
		if !strings.HasSuffix(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	call := wholecall.HeldCall{Turn: "a", Start: time.Now().Add(-time.Minute), Attempt: 1, Tool: "Write", Bytes: 12000}
	check("s 12 kB of Write (wholecall)", call)
	check("s asking again for Write (wholecall)")
	call.Attempt++
	check("s 12 kB of Write, attempt 2 (wholecall)", call)
	h.Observe(&wholecall.Report{ID: "a"})
	check("")
}
