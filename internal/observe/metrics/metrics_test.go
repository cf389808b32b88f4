package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/wholecall/wholecall"
)

// failedOver is a turn that was cut by one upstream and delivered by the next.
func failedOver() *wholecall.Report {
	return &wholecall.Report{
		Dialect: "chat", Model: "small", Upstream: "spare", Outcome: wholecall.Retried, Duration: 3 * time.Second,
		Calls:  []wholecall.Call{{Name: "write"}},
		Faults: []wholecall.Fault{{Kind: "cut-stream", Origin: wholecall.FromProvider, Attempt: 1, Tool: "write"}},
		Attempts: []wholecall.Attempt{
			{Upstream: "main", Ending: "cut", Discarded: true, InputTokens: 100, OutputTokens: 20, Duration: 1500 * time.Millisecond},
			{Upstream: "spare", Ending: "clean", InputTokens: 100, OutputTokens: 50},
		},
	}
}

func scrape(t *testing.T, m *Metrics) string {
	t.Helper()
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/_wholecall/metrics", nil))
	if recorder.Code != http.StatusOK {
		t.Fatalf("scrape: status %d: %s", recorder.Code, recorder.Body)
	}
	return recorder.Body.String()
}

func wantLines(t *testing.T, text string, want ...string) {
	t.Helper()
	lines := strings.Split(text, "\n")
	for _, line := range want {
		if !slices.Contains(lines, line) {
			t.Errorf("no line %s", line)
		}
	}
}

func TestTurnIsCounted(t *testing.T) {
	m := New(Sources{
		JournalDropped: func() uint64 { return 7 },
		Held:           func() []wholecall.HeldCall { return []wholecall.HeldCall{{Bytes: 30}, {Bytes: 12}} },
	})
	m.Observe(failedOver())
	text := scrape(t, m)
	wantLines(t, text,
		`wholecall_turns_total{dialect="chat",outcome="retried",upstream="spare"} 1`,
		`wholecall_model_turns_total{model="small",outcome="retried"} 1`,
		`wholecall_faults_total{kind="cut-stream",origin="provider",upstream="main"} 1`,
		`wholecall_tool_faults_total{origin="provider",tool="write"} 1`,
		`wholecall_attempts_total{ending="cut",upstream="main"} 1`,
		`wholecall_attempts_total{ending="clean",upstream="spare"} 1`,
		`wholecall_calls_total{tool="write"} 1`,
		`wholecall_wasted_tokens_total{type="input",upstream="main"} 100`,
		`wholecall_wasted_tokens_total{type="output",upstream="main"} 20`,
		`wholecall_wasted_seconds_total{upstream="main"} 1.5`,
		`wholecall_turn_duration_seconds_sum{dialect="chat",outcome="retried"} 3`,
		`wholecall_held_calls 2`,
		`wholecall_held_bytes 42`,
		`wholecall_journal_dropped_total 7`,
	)
	if strings.Contains(text, `wholecall_wasted_seconds_total{upstream="spare"}`) {
		t.Error("the delivered attempt was counted as waste")
	}
	if !strings.Contains(text, "\ngo_goroutines ") {
		t.Error("no Go runtime metrics")
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
}

func TestMissingSourcesReadAsZero(t *testing.T) {
	wantLines(t, scrape(t, New(Sources{})), "wholecall_held_calls 0", "wholecall_journal_dropped_total 0")
}

func TestLabelsAreBounded(t *testing.T) {
	const writers, each = 4, 500
	m := New(Sources{})
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for i := range each {
				r := failedOver()
				name := fmt.Sprintf("%d-%d\xff\"\n%s", w, i, strings.Repeat("語", 1000))
				r.Model, r.Calls[0].Name, r.Faults[0].Tool = name, name, name
				m.Observe(r)
			}
		})
	}
	group.Wait()

	text := scrape(t, m)
	wantLines(t, text,
		fmt.Sprintf(`wholecall_model_turns_total{model="(other)",outcome="retried"} %d`, writers*each-maxModels),
		fmt.Sprintf(`wholecall_calls_total{tool="(other)"} %d`, writers*each-maxTools),
	)
	if got := strings.Count(text, "\nwholecall_tool_faults_total{"); got != maxTools+1 {
		t.Errorf("%d series of tool faults, want %d", got, maxTools+1)
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "wholecall_") && (len(line) > 100+maxLabelBytes || !utf8.ValidString(line)) {
			t.Fatalf("unbounded or invalid line %q", line)
		}
	}
}

func TestNegativeUsageCountsAsNone(t *testing.T) {
	m, r := New(Sources{}), failedOver()
	r.Attempts[0].OutputTokens = -5
	m.Observe(r)
	wantLines(t, scrape(t, m), `wholecall_wasted_tokens_total{type="output",upstream="main"} 0`)
}

func BenchmarkObserve(b *testing.B) {
	m, r := New(Sources{}), failedOver()
	b.ReportAllocs()
	for b.Loop() {
		m.Observe(r)
	}
}
