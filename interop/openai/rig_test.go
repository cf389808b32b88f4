package openai

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The task has two steps: one call, and then two in one turn.
var steps = [][]wholecalltest.Call{
	{{Name: "write", Args: `{"path":"a.txt","content":"first line\nsecond line, with \"quotes\" and 😀"}`}},
	{
		{Name: "write", Args: `{"path":"b.txt","content":"a shorter file"}`},
		{Name: "write", Args: `{"path":"c.txt","content":"the last of the three files"}`},
	},
}

const (
	prompt   = "Write the files."
	lastWord = "All written."
	result   = "written"
)

var writeSchema = map[string]any{
	"type":       "object",
	"properties": map[string]any{"path": map[string]any{"type": "string"}, "content": map[string]any{"type": "string"}},
	"required":   []string{"path", "content"},
}

// plan is the model. It says what comes before each step's calls.
func plan(before wholecalltest.Turn) func(*wholecalltest.Request) wholecalltest.Turn {
	return func(r *wholecalltest.Request) wholecalltest.Turn {
		turn, results := before, 0
		for _, answer := range r.Results {
			if answer.Text == result {
				results++
			}
		}
		switch results {
		case 0:
			turn.Calls = steps[0]
		case 1:
			turn.Calls = steps[1]
		default:
			return wholecalltest.Turn{Text: lastWord}
		}
		return turn
	}
}

// firstTry gives the first attempt at each step a fault.
func firstTry(fault wholecalltest.Fault) wholecalltest.Schedule {
	var seen sync.Map
	return func(_ *wholecalltest.Request, turn wholecalltest.Turn) wholecalltest.Fault {
		if _, again := seen.LoadOrStore(len(turn.Calls), true); again || len(turn.Calls) == 0 {
			return wholecalltest.Healthy
		}
		return fault
	}
}

// A front puts a guard between the SDK and an upstream.
type front func(t *testing.T, upstream string, p wholecall.Policy) []option.RequestOption

var fronts = map[string]front{
	"proxy": func(t *testing.T, upstream string, p wholecall.Policy) []option.RequestOption {
		target, err := url.Parse(upstream)
		if err != nil {
			t.Fatal(err)
		}
		proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: target}}, Policy: p})
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(proxy)
		t.Cleanup(server.Close)
		return []option.RequestOption{option.WithBaseURL(server.URL + "/v1")}
	},
	"transport": func(_ *testing.T, upstream string, p wholecall.Policy) []option.RequestOption {
		client := &http.Client{Transport: &wholecall.Transport{Policy: p}}
		return []option.RequestOption{option.WithBaseURL(upstream + "/v1"), option.WithHTTPClient(client)}
	},
}

// An agent is a tool loop over the SDK.
type agent struct {
	client openai.Client
	stream bool

	ran        []string // the arguments of each call that was run
	keepAlives int
}

// A loop runs an agent to its end, and returns the last turn's text.
type loop func(*testing.T, *agent) (string, error)

// A setting is one way of calling the SDK through a guard.
type setting struct {
	front  front
	stream bool
}

// eachSetting runs a test through both fronts, streamed and not.
func eachSetting(t *testing.T, test func(*testing.T, setting)) {
	for name, f := range fronts {
		for _, stream := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/stream=%v", name, stream), func(t *testing.T) {
				t.Parallel()
				test(t, setting{f, stream})
			})
		}
	}
}

// start returns an agent whose SDK does not retry, unless more says so.
func (s setting) start(t *testing.T, u *wholecalltest.Upstream, p wholecall.Policy, more ...option.RequestOption) *agent {
	server := u.Start()
	t.Cleanup(server.Close)
	options := slices.Concat(s.front(t, server.URL, p), []option.RequestOption{option.WithAPIKey("dummy"), option.WithMaxRetries(0)}, more)
	return &agent{client: openai.NewClient(options...), stream: s.stream}
}

// checkDone fails unless every call of the task ran once, in order and as it was meant, and no request was refused.
func (a *agent) checkDone(t *testing.T, u *wholecalltest.Upstream, text string, err error) {
	t.Helper()
	var want []string
	for _, call := range slices.Concat(steps...) {
		want = append(want, call.Args)
	}
	if err != nil || text != lastWord || !slices.EqualFunc(a.ran, want, sameObject) {
		t.Errorf("the loop ended with %q and error %v, having run:\n%s", text, err, strings.Join(a.ran, "\n"))
	}
	for _, x := range u.Exchanges() {
		if x.Refusal != "" {
			t.Errorf("request %d was refused: %s", x.Request.Number, x.Refusal)
		}
	}
}

// sameObject ignores the order of keys, which a model that starts over may change.
func sameObject(a, b string) bool {
	var one, other map[string]string
	return json.Unmarshal([]byte(a), &one) == nil && json.Unmarshal([]byte(b), &other) == nil && maps.Equal(one, other)
}

func injected(u *wholecalltest.Upstream) bool {
	return slices.ContainsFunc(u.Exchanges(), func(x wholecalltest.Exchange) bool { return x.Fault != wholecalltest.Healthy })
}
