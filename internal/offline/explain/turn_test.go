package explain

import (
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var write = wholecalltest.Call{Name: "write", Args: `{"path":"a.txt","content":"one, two\nand some more","tags":["x"],"mode":420}`}

// play takes a turn through a proxy.
func play(t *testing.T, dialect string, turn wholecalltest.Turn, fault wholecalltest.Fault) *wholecall.Report {
	t.Helper()
	upstream := (&wholecalltest.Upstream{
		Faults: wholecalltest.Sequence(fault), Model: func(*wholecalltest.Request) wholecalltest.Turn { return turn },
	}).Start()
	defer upstream.Close()
	base, _ := url.Parse(upstream.URL)
	proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: base}}})
	if err != nil {
		t.Fatal(err)
	}
	reports := make(chan *wholecall.Report, 1)
	proxy.Capture, proxy.Observer = wholecall.Capture{All: true}, wholecall.ObserverFunc(func(r *wholecall.Report) { reports <- r })
	front := httptest.NewServer(proxy)
	defer front.Close()
	schema := `{"type":"object","required":["path","content"],"properties":` +
		`{"path":{"type":"string"},"content":{"type":"string"},"tags":{"type":"array"},"mode":{"type":"integer"}}}`
	request := client.Request{Dialect: dialect, Stream: true, Tools: []client.Tool{{Name: "write", Schema: []byte(schema)}}}
	if _, err := request.Do(t.Context(), nil, front.URL); err != nil {
		t.Fatal(err)
	}
	return <-reports
}

// marked describes the place of a turn's first fault.
func marked(r *wholecall.Report) string {
	f := r.Faults[0]
	response, _ := inspect.Attempt(r, f.Attempt-1)
	switch m := Place(r, f, response); {
	case m.Cut:
		return "cut"
	case m.Area == InArguments:
		return "arguments " + string(response.Calls[f.Call-1].Raw[m.From:m.To])
	case m.Area == InText:
		return "text " + response.Text[m.From:m.To]
	default:
		return map[Area]string{Nowhere: "nowhere", AtEnd: "end", InCall: "call", InID: "id", InName: "name"}[m.Area]
	}
}

func TestFaultsAreMarkedAtTheirPlace(t *testing.T) {
	for fault, want := range map[wholecalltest.Fault]string{
		wholecalltest.CutStream: "cut", wholecalltest.Truncated: "cut", wholecalltest.Capped: "cut", wholecalltest.Runaway: "cut",
		wholecalltest.CutInText: "end", wholecalltest.CappedValid: "end", wholecalltest.FinishMismatch: "end",
		wholecalltest.UnknownTool: "name", wholecalltest.NameCase: "name", wholecalltest.MarkupInName: "name",
		wholecalltest.IDMissing: "id", wholecalltest.CallRepeated: "call", wholecalltest.HTTPError: "nowhere",
		wholecalltest.TrailingComma: "arguments ,", wholecalltest.EmptyObjectPrefix: "arguments {}",
		wholecalltest.CodeFence: "arguments ```json\n", wholecalltest.SchemaViolation: "arguments 12345",
		wholecalltest.ScalarAsString: `arguments "420"`, wholecalltest.StringifiedNested: `arguments "[\"x\"]"`,
		wholecalltest.ArgsDoubleEncoded: `arguments "{…`, wholecalltest.ArgumentsWrapped: "arguments " + write.Args,
		wholecalltest.ParameterSwallowed: `arguments "a.txt…`, wholecalltest.TokenEndsValue: `arguments "…`,
		wholecalltest.FullReplay: "arguments " + write.Args, wholecalltest.ControlChars: "arguments \n", wholecalltest.ArgsObject: "call",
		wholecalltest.TextLeak: "text <tool_call>…",
	} {
		got := marked(play(t, "chat", wholecalltest.Turn{Text: "I will write it.", Calls: []wholecalltest.Call{write}}, fault))
		if start, isStart := strings.CutSuffix(want, "…"); got != want && (!isStart || !strings.HasPrefix(got, start)) {
			t.Errorf("%s is marked at %q, want %q", fault, got, want)
		}
	}
}

func TestAValueIsFoundByItsPointer(t *testing.T) {
	const arguments = ` {"é":[1, {"a/b": "x"}],"0":null}`
	for pointer, want := range map[string]string{"/é/1/a~1b": `"x"`, "/é/0": "1", "/0": "null", "/é/1/missing": `{"a/b": "x"}`} {
		for _, raw := range []string{arguments, "```" + arguments + "```"} {
			if m := placeValue(inspect.Call{Raw: []byte(raw), Args: []byte(arguments)}, pointer); raw[m.From:m.To] != want {
				t.Errorf("%s in %s marks %q, want %q", pointer, raw, raw[m.From:m.To], want)
			}
		}
	}
}

func tells(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, line) {
			t.Errorf("%q is not in\n%s", line, text)
		}
	}
}

func TestStoryOfAContinuedTurn(t *testing.T) {
	turn := wholecalltest.Turn{Reasoning: "A file is wanted.", Text: "I will write it.", Calls: []wholecalltest.Call{write}}
	tells(t, Read(play(t, "anthropic", turn, wholecalltest.CutStream)).Text(),
		"retried (what had been shown was kept", "\n  The model was asked to go on from the blocks")
}

func TestStoryOfACuredTurn(t *testing.T) {
	tells(t, Read(&wholecall.Report{
		Outcome:  wholecall.Retried,
		Attempts: []wholecall.Attempt{{Status: 400, Discarded: true}, {Status: 200, Change: "cure"}},
		Faults:   []wholecall.Fault{{Kind: "http-error", Origin: wholecall.FromProvider, Attempt: 1}},
	}).Text(), "took it once it was cured", "\n  The request was sent again with a cure", "Whose fault: the client\n")
}

func TestStoryOfAResumedTurn(t *testing.T) {
	tells(t, Read(&wholecall.Report{
		Outcome:  wholecall.Retried,
		Attempts: []wholecall.Attempt{{}, {Change: "resume", SavedTokens: 1000}, {Change: "resume", SavedTokens: 200}},
	}).Text(), "went on from the exact place", "Cost: no attempt was discarded", "Resuming saved 1,200 tokens")
	tells(t, Stats(journal.Stats{Counts: journal.Counts{SavedTokens: 1200}}, 10), "Resuming saved 1,200 tokens")
}
