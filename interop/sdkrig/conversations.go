package sdkrig

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

const (
	conversations = 200
	turnsWithCall = 5
	faultOdds     = 3
	atOnce        = 10
)

// An Agent takes the next turn of a streamed conversation with reasoning. It runs each
// call as soon as it has it, and keeps the turn and its results unless that failed.
type Agent func(context.Context) Run

// reasoningEnds holds what marks the end of signed reasoning, where a cut before that end cannot be recovered.
var reasoningEnds = map[string]string{"anthropic": "content_block_stop", "bedrock": "contentBlockStop", "responses": "response.output_item.done"}

// Converse plays 200 conversations, each of five turns that think, speak and call, and a last
// one that answers. One turn in three has a named fault or is cut at a random byte. Every call
// must run once and whole, and the upstream, which verifies signatures, must refuse nothing.
func Converse(t *testing.T, dialect string, newAgent func(e Endpoint, prompt string) Agent) {
	var players sync.WaitGroup
	var totals totals
	for first := range atOnce {
		p := &player{t: t, dialect: dialect, totals: &totals}
		p.mock = wholecalltest.Upstream{Model: diarist, Faults: p.due, Observe: p.observe, Keep: -1, Fragment: 48}
		e := Connect(t, []Way{Proxy, Transport}[first%2], p, wholecall.Policy{})
		players.Go(func() {
			for n := first; n < conversations; n += atOnce {
				prompt := fmt.Sprintf("Keep diary %d.", n)
				p.play(rand.New(rand.NewPCG(1, uint64(n))), prompt, newAgent(e, prompt))
			}
		})
	}
	players.Wait()
	t.Logf("%d calls ran whole and once, after %d named faults and %d cuts; the client retried %d cuts inside signed reasoning",
		totals.calls.Load(), totals.faults.Load(), totals.cuts.Load(), totals.retries.Load())
	if faulty := totals.faults.Load() + totals.cuts.Load(); faulty < conversations*turnsWithCall/(faultOdds+1) {
		t.Errorf("only %d turns had a fault", faulty)
	}
}

type totals struct{ calls, faults, cuts, retries atomic.Int64 }

func entry(prompt string, day int) File {
	return File{"path": fmt.Sprintf("day%d.md", day), "content": prompt + "\nIt was \"fine\" 🙂, and long enough for many fragments.", "tags": []any{"diary"}}
}

// diarist thinks and speaks anew each time that it is asked.
func diarist(r *wholecalltest.Request) wholecalltest.Turn {
	turn := wholecalltest.Turn{Reasoning: fmt.Sprintf("Request %d. What comes next in the diary?", r.Number), Text: Answer}
	if day := step(r); day < turnsWithCall {
		args, _ := json.Marshal(entry(r.Prompt, day)) // it holds only strings
		turn.Text, turn.Calls = fmt.Sprintf("%d: I will write the next day.", r.Number), []wholecalltest.Call{{Name: Tool, Args: string(args)}}
	}
	return turn
}

// A player plays conversations one after another, and is their upstream.
type player struct {
	t       *testing.T
	dialect string
	totals  *totals
	mock    wholecalltest.Upstream

	mu          sync.Mutex          // guards the fields below
	fault       wholecalltest.Fault // for the next request
	cutAt       float64             // the share of the next reply that is sent, or 0 for all
	inReasoning bool                // the last cut came before the reasoning had ended
}

func (p *player) play(random *rand.Rand, prompt string, agent Agent) {
	faults := Survivable(p.dialect, true)
	for day := range turnsWithCall {
		fault, cutAt := wholecalltest.Healthy, 0.0
		switch random.IntN(2 * faultOdds) {
		case 0:
			fault = faults[random.IntN(len(faults))]
		case 1:
			cutAt = random.Float64()
		}
		p.mu.Lock()
		p.fault, p.cutAt, p.inReasoning = fault, cutAt, false
		p.mu.Unlock()

		run := agent(p.t.Context())
		if run.Err != nil && len(run.Written) == 0 && p.cutInReasoning() {
			p.totals.retries.Add(1)
			run = agent(p.t.Context())
		}
		if run.Err != nil || !reflect.DeepEqual(run.Written, []File{entry(prompt, day)}) {
			p.t.Errorf("%s Day %d, with fault %q and cut at %.3f: wrote %q, with error %v", prompt, day, fault, cutAt, run.Written, run.Err)
			return
		}
		p.totals.calls.Add(1)
	}
	if run := agent(p.t.Context()); run.Err != nil || run.Answer != Answer || len(run.Written) > 0 {
		p.t.Errorf("%s At the end: %+v", prompt, run)
	}
}

func (p *player) cutInReasoning() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inReasoning
}

func (p *player) due(*wholecalltest.Request, wholecalltest.Turn) wholecalltest.Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := p.fault
	p.fault = wholecalltest.Healthy
	return fault
}

func (p *player) observe(x wholecalltest.Exchange) {
	if x.Refusal != "" {
		p.t.Errorf("%s A request was refused: %s", x.Request.Prompt, x.Refusal)
	}
	if x.Fault != wholecalltest.Healthy {
		p.totals.faults.Add(1)
	}
}

func (p *player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	share := p.cutAt
	p.cutAt = 0
	p.mu.Unlock()
	if share == 0 {
		p.mock.ServeHTTP(w, r)
		return
	}
	whole := &eventRecorder{ResponseRecorder: httptest.NewRecorder()}
	p.mock.ServeHTTP(whole, r)
	body := strings.Join(whole.events, "")
	sent := body[:int(share*float64(len(body)))]
	if marker, ok := reasoningEnds[p.dialect]; ok {
		end := slices.IndexFunc(whole.events, func(event string) bool { return strings.Contains(event, marker) })
		p.mu.Lock()
		p.inReasoning = len(sent) < len(strings.Join(whole.events[:end+1], ""))
		p.mu.Unlock()
	}
	p.totals.cuts.Add(1)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	fmt.Fprint(w, sent)
	_ = http.NewResponseController(w).Flush() // the socket is dropped in any case
	panic(http.ErrAbortHandler)
}

// An eventRecorder relies on the upstream writing one event at a time.
type eventRecorder struct {
	*httptest.ResponseRecorder
	events []string
}

func (w *eventRecorder) WriteString(event string) (int, error) {
	w.events = append(w.events, event)
	return len(event), nil
}
