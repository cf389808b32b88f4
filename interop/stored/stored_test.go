// Package stored_test plays conversations that the provider keeps. Each turn goes
// through a new proxy process, so nothing that a proxy remembers can help.
package stored_test

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var conversations = flag.Int("conversations", 200, "how many conversations to play in each dialect")

const (
	turns  = 5 // all but the last have calls
	answer = "Every part is written."
)

var writeTool = client.Tool{Name: "write", Schema: []byte(
	`{"type":"object","required":["path","content"],"properties":{"path":{"type":"string"},"content":{"type":"string"}}}`)}

// faults has the cut at a random point several times, so that it is the most likely.
var faults = []wholecalltest.Fault{
	wholecalltest.CutAnywhere, wholecalltest.CutAnywhere, wholecalltest.CutAnywhere, wholecalltest.CutAnywhere,
	wholecalltest.CutInReasoning, wholecalltest.CutStream, wholecalltest.CleanEOF, wholecalltest.InBandError,
	wholecalltest.Truncated, wholecalltest.SchemaViolation, wholecalltest.Capped,
}

// calls returns what the model means to call in a turn. Every second turn has two calls.
func calls(turn int) (all []wholecalltest.Call) {
	for i := 0; i <= turn%2 && turn < turns-1; i++ {
		all = append(all, wholecalltest.Call{Name: writeTool.Name,
			Args: fmt.Sprintf(`{"path":"part-%d-%d.md","content":"A line that is long enough for several fragments 🙂\n"}`, turn, i)})
	}
	return all
}

// A conversation is one client and its provider.
type conversation struct {
	request  client.Request
	upstream *wholecalltest.Upstream
	url      string
	paused   int

	turn  atomic.Int64
	fault atomic.Value // the Fault for the next request alone
}

// model words each attempt differently, as a real one does.
func (c *conversation) model(r *wholecalltest.Request) wholecalltest.Turn {
	turn := wholecalltest.Turn{Text: fmt.Sprintf("In request %d, I will write the next part.", r.Number), Calls: calls(int(c.turn.Load()))}
	if turn.Calls == nil {
		turn.Text = answer
	}
	if c.request.Thinking {
		turn.Reasoning = fmt.Sprintf("Request %d has come. Let me see which part is next.", r.Number)
	}
	return turn
}

func (c *conversation) schedule(*wholecalltest.Request, wholecalltest.Turn) wholecalltest.Fault {
	return c.fault.Swap(wholecalltest.Healthy).(wholecalltest.Fault)
}

func TestConversationsSurviveFaultsAndRestarts(t *testing.T) {
	binary := rig.Binary(t)
	for _, dialect := range []string{"responses", "anthropic", "interactions"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			var injected, rejected, paused int
			for n := range *conversations {
				random := rand.New(rand.NewPCG(uint64(n), uint64(len(dialect))))
				c := &conversation{request: client.Request{
					Dialect: dialect, Variant: client.Chained, Stream: random.IntN(4) > 0, Thinking: random.IntN(2) == 0,
					Cap: 1000, Prompt: fmt.Sprint("Write report ", n), Tools: []client.Tool{writeTool},
				}}
				if dialect == "responses" && random.IntN(3) == 0 {
					c.request.Variant = client.ByReference
				}
				c.upstream = &wholecalltest.Upstream{Model: c.model, Faults: c.schedule, Tag: fmt.Sprint(n), StoreDropped: n%2 == 0}
				t.Run(fmt.Sprint(n), func(t *testing.T) { c.play(t, binary, random) })
				for _, x := range c.upstream.Exchanges() {
					if x.Fault != wholecalltest.Healthy {
						injected++
					}
					if x.Refusal != "" {
						rejected++
					}
				}
				paused += c.paused
			}
			t.Logf("%d turns, %d faults, %d pauses, and %d rejections that were recovered from", *conversations*turns, injected, paused, rejected)
			if injected < *conversations {
				t.Error("too few faults were injected")
			}
		})
	}
}

// play plays every turn. The provider may reject a request on the way, but the client must never have to handle that.
func (c *conversation) play(t *testing.T, binary string, random *rand.Rand) {
	server := c.upstream.Start()
	defer server.Close()
	c.url = server.URL
	var given []string // the results so far
	for turn := range turns {
		c.turn.Store(int64(turn))
		c.fault.Store(c.pickFault(random))
		reply := c.ask(t, binary)
		if reply.Reason == "pause_turn" { // Anthropic's tool runner goes on from this by itself
			c.request, c.paused = c.request.Next(reply), c.paused+1
			reply = c.ask(t, binary)
		}
		if turn == turns-1 && reply.Error != "" { // a retry without calls has nowhere to carry its id
			reply = c.ask(t, binary)
		}
		if problem := c.problem(reply, calls(turn), given); problem != "" {
			t.Fatalf("turn %d: %s\n%s", turn+1, problem, c.story())
		}
		var results []string
		for i := range reply.Calls {
			results = append(results, fmt.Sprintf("wrote %d-%d", turn, i))
		}
		c.request, given = c.request.Next(reply, results...), append(given, results...)
	}
}

// pickFault gives one turn in three a fault.
func (c *conversation) pickFault(random *rand.Rand) wholecalltest.Fault {
	if random.IntN(3) > 0 {
		return wholecalltest.Healthy
	}
	possible := slices.DeleteFunc(slices.Clone(faults), func(f wholecalltest.Fault) bool {
		if f == wholecalltest.SchemaViolation && c.request.Dialect == "anthropic" && len(c.request.Steps) > 0 {
			return true // only a thread's first request has the tools, and a new proxy has not seen that one
		}
		return !slices.Contains(f.Dialects(c.request.Stream), c.request.Dialect)
	})
	return possible[random.IntN(len(possible))]
}

// problem says what is wrong with a turn, as the client and as the model saw it.
func (c *conversation) problem(reply *client.Reply, meant []wholecalltest.Call, given []string) string {
	exchanges := c.upstream.Exchanges()
	var known []string
	for _, result := range exchanges[len(exchanges)-1].Request.Results {
		if !result.Feedback {
			known = append(known, result.Text)
		}
	}
	same := func(got client.Call, want wholecalltest.Call) bool {
		return got.Name == want.Name && args.Equal([]byte(got.Args), []byte(want.Args))
	}
	switch {
	case !reply.Finished || reply.Flaws != nil:
		return fmt.Sprintf("HTTP %d, error %q, flaws %q", reply.Status, reply.Error, reply.Flaws)
	case !slices.EqualFunc(reply.Calls, meant, same):
		return fmt.Sprintf("the calls are %+v, after the text %q", reply.Calls, reply.Text)
	case meant == nil && !strings.HasSuffix(reply.Text, answer):
		return fmt.Sprintf("the answer is %q", reply.Text)
	case !slices.Equal(known, given):
		return fmt.Sprintf("the model saw the results %q, but the client gave %q", known, given)
	}
	return ""
}

func (c *conversation) story() string {
	r := c.request
	var story strings.Builder
	fmt.Fprintf(&story, "%s, %s, stream %t, thinking %t, dropped replies stored %t",
		r.Dialect, r.Variant, r.Stream, r.Thinking, c.upstream.StoreDropped)
	for _, x := range c.upstream.Exchanges() {
		fmt.Fprintf(&story, "\nrequest %d: %d calls, continued %t, fault %q, refusal %q",
			x.Request.Number, len(x.Turn.Calls), x.Request.Continued, x.Fault, x.Refusal)
	}
	return story.String()
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// ask sends the next turn through a proxy that has just started, and then kills that.
func (c *conversation) ask(t *testing.T, binary string) *client.Reply {
	proxy := exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--upstream", c.url, "--journal", "off")
	proxy.Env = rig.Env(t)
	out, err := proxy.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = proxy.Process.Kill() // it may have gone already
		_ = proxy.Wait()         // it was killed
	}()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if url := loopbackURL.FindString(lines.Text()); url != "" {
			reply, err := c.request.Do(t.Context(), &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, url)
			if err != nil {
				t.Fatal(err)
			}
			return reply
		}
	}
	t.Fatal("the proxy never said where it listens")
	return nil
}
