package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/mock"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/offline/explain"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/offline/report"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/wire/frame"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Each canary is made of characters that a masked report has no other cause to hold, so that one split over frames is found too.
const (
	canary       = "QJQJQJQJЖЖ"
	canaryNumber = "97979797979797"
)

var canaries = regexp.MustCompile(`QJ|JQ|Ж|(?i)\\u0416|9797979`)

var privateTool = client.Tool{Name: "write", Schema: []byte(`{"type":"object","description":"` + canary + `","properties":{` +
	`"path":{"type":"string","default":"` + canary + `"},"content":{"type":"string"},"size":{"type":"integer"},"mode":{"enum":["` + canary + `"]},` +
	`"tags":{"type":"array"}},"required":["path","content"]}`)}

var privateTurn = wholecalltest.Turn{Text: "I will write " + canary + " twice.", Calls: []wholecalltest.Call{
	{Name: "write", Args: `{"path":"` + canary + `.txt","content":"one","mode":"` + canary + `"}`},
	{Name: "write", Args: `{"path":"b.txt","tags":[{"` + canary + `":1.10}],"size":` + canaryNumber + `,"content":"line one\n` + canary + ` 🙂 two"}`},
}}

// withKey sends a credential.
type withKey struct{ http.RoundTripper }

func (k withKey) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer sk-"+canaryNumber)
	return k.RoundTripper.RoundTrip(r)
}

// faultyTurn returns the record of a turn in which the first attempt has a fault.
func faultyTurn(t *testing.T, form client.Request, f fault.Fault) *wholecall.Report {
	s, said := settings()[f.Name], privateTurn
	if f.Needs == "" {
		form.Tools = []client.Tool{privateTool}
	} else {
		said = wholecalltest.Turn{Calls: slices.Clone(s.calls)}
		for i, c := range said.Calls {
			said.Calls[i].Args = strings.NewReplacer("one", canary, "build", canary).Replace(c.Args)
		}
		if s.calls == nil {
			said.Text = "No call, " + canary
		}
	}
	s.request.Prompt, s.request.Cap = "Write "+canary, form.Cap
	if f.Name != "history-no-reasoning" && form.Dialect == "chat" {
		said.Reasoning = "I think of " + canary
	}
	upstream := &wholecalltest.Upstream{
		Tag: "t", Faults: wholecalltest.Sequence(wholecalltest.Fault(f.Name)), Model: func(*wholecalltest.Request) wholecalltest.Turn { return said },
	}
	server := upstream.Start()
	defer server.Close()
	turns := make(chan *wholecall.Report, 1)
	guard := &wholecall.Transport{Capture: wholecall.Capture{All: true, Prompts: true}, Observer: wholecall.ObserverFunc(func(r *wholecall.Report) { turns <- r })}
	if f.Delivery.Mishap == fault.Stall {
		guard.Policy.Limits.Silence = time.Second
	}
	s.ask(t, withKey{guard}, server.URL, form)
	if upstream.Exchanges()[0].Fault == wholecalltest.Healthy {
		t.Fatalf("the fault did not fit: %s", upstream.Exchanges()[0].Refusal)
	}
	return <-turns
}

// written returns a turn's report, its recording, and all the bytes that the two hold in any encoding.
func written(t *testing.T, turn *wholecall.Report, keepValues bool) (markdown []byte, rec *report.Recording, all []byte) {
	t.Helper()
	masked, err := report.New(turn, keepValues)
	if err != nil {
		t.Fatal(err)
	}
	if markdown, err = masked.Markdown("test"); err != nil || !masked.Faithful {
		t.Fatalf("%v; faithful: %t\n%s", err, masked.Faithful, markdown)
	}
	if rec, err = report.Read(bytes.ReplaceAll(markdown, []byte("\n"), []byte("\r\n"))); err != nil {
		t.Fatal(err)
	}
	all = regexp.MustCompile(`"base64": ".*"|as turn \w+`).ReplaceAll(markdown, nil)
	for _, response := range rec.Responses {
		rest := response.Body()
		for f := range frame.All(new(frame.AWS), rest) { // without its checksum, which may spell anything
			event, _ := base64.StdEncoding.DecodeString(f.Data.Get("bytes").Text())
			all, rest = slices.Concat(all, f.Data.Without("bytes"), event), rest[len(f.Raw):]
		}
		all = append(all, rest...)
	}
	return markdown, rec, all
}

func TestAReportOfEachFaultPlaysAlikeAndHoldsNoCanary(t *testing.T) {
	for _, f := range fault.All {
		for _, form := range forms() {
			if !slices.Contains(f.Dialects(form.Stream), form.Dialect) || form.Variant == client.Azure || form.Variant == client.Vertex {
				continue
			}
			if f.Delivery.Mishap == fault.Stall && form.Dialect != "chat" { // each takes two seconds, and has the bytes of a cut
				continue
			}
			t.Run(f.Name+"/"+formName(form), func(t *testing.T) {
				t.Parallel()
				turn := faultyTurn(t, form, f)
				markdown, rec, all := written(t, turn, false)
				if at := canaries.FindIndex(all); at != nil {
					t.Errorf("a canary is in %q", all[max(0, at[0]-100):min(len(all), at[1]+50)])
				}
				played, err := (&mock.Player{Recording: rec}).Judge(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				got, want := report.Verdict(played), report.Verdict(turn)
				if rec.Cured { // without the request, there is nothing to cure
					got, want = fmt.Sprint(played.Attempts[0].Status, played.Attempts[0].Ending), fmt.Sprint(turn.Attempts[0].Status, turn.Attempts[0].Ending)
				}
				if got != want {
					t.Errorf("played: %s; want %s\n%s", got, want, markdown)
				}
			})
		}
	}
}

// answering is a provider with one response.
type answering struct {
	status int
	body   string
}

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: a.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(a.body)), Request: r}, nil
}

func answeredTurn(t *testing.T, r client.Request, status int, body string) *wholecall.Report {
	t.Helper()
	ctx, tracker := wholecall.Track(t.Context())
	guard := &wholecall.Transport{Base: answering{status, body}, Policy: wholecall.Policy{Attempts: 1}, Capture: wholecall.Capture{All: true}}
	if _, err := r.Do(ctx, &http.Client{Transport: guard}, "http://provider.test"); err != nil {
		t.Fatal(err)
	}
	return tracker.Report()
}

// byCharacter sends arguments a character at a time, with more fields in each choice.
func byCharacter(arguments, more string) string {
	stream := []byte(`data: {"choices":[{"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"c","function":{"name":"write"}}]}}]}` + "\n\n")
	for _, c := range arguments {
		piece, _ := json.Marshal(string(c))
		stream = fmt.Appendf(stream, `data: {"choices":[{%s"delta":{"tool_calls":[{"index":0,"function":{"arguments":%s}}]}}]}`+"\n\n", more, piece)
	}
	return string(stream) + `data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}]}` + "\n\ndata: [DONE]\n\n"
}

func TestAReportMasksWhatTheMockNeverSends(t *testing.T) {
	chat := client.Request{Dialect: "chat", Stream: true, Tools: []client.Tool{privateTool}}
	bounded, far := chat, chat
	far.Tools = []client.Tool{{Name: "write", Schema: []byte(`{"$ref":"https://QJ.example"}`)}}
	bounded.Tools = []client.Tool{{Name: "write", Schema: []byte(`{"properties":{"path":{"pattern":"^/QJ[a-z]{2}\\d"},` +
		`"size":{"minimum":10},"other":{"maximum":9797979,"pattern":"QJ"}},"patternProperties":{"^QJ":{}}}`)}}
	for name, c := range map[string]struct {
		request client.Request
		status  int
		body    string
		shows   string
	}{
		"escapes across frames": {chat, 200, byCharacter(`{"path":"\u0416\ud83d\ude00 QJ","content":"a`, ""), `{"path":"\u00e9\ud83d\ude42 XX","content":"x`},
		"a cut literal":         {chat, 200, byCharacter(`{"path":"QJ","tags":[0.25,1e9,tru`, ""), `[0.11,1e1,tru`},
		"a key given twice":     {chat, 200, byCharacter(`{"path":"QJ","path":"JQ"}`, ""), "malformed"},
		"a value not in enum":   {chat, 200, byCharacter(`{"path":"","content":"","mode":"JQJQJQJQЖЖ"}`, ""), "schema"},
		"a broken pattern":      {bounded, 200, byCharacter(`{"path":"QJ"}`, ""), `"pattern": "^/XX[a-z]{2}`},
		"a broken bound":        {bounded, 200, byCharacter(`{"size":5}`, ""), `"minimum": 10`},
		"fields that look like protocol": {chat, 200, byCharacter(`{`, `"name":"QJ","status":"QJ","code":9797979,"row_count":9797979,`+
			`"sources":[{"QJ":{"name":"QJ","id":"QJ","type":"QJ","index":9797979}}],`), "truncated"},
		"a far schema":          {far, 200, byCharacter(`{`, ""), "truncated"},
		"tokens and new fields": {chat, 200, byCharacter(`{`, `"logprobs":{"content":[{"bytes":[9797979]}]},"new":{"QJ 1":["QJ",9797979]},`), `"logprobs":{}`},
		"arguments in the name": {chat, 200, strings.Replace(byCharacter(`{}`, ""), `"write"`, `"write(path='QJ')"`, 1), "write("},
		"a quoting error": {chat, 500, `{"error":{"message":"error parsing tool call: raw='{\"path\":\"QJ Ж', key sk-9797979"}}`,
			"error parsing tool call"},
		"an error page": {chat, 502, "<html><body>Bad gateway for QJ.example</body></html>", "Bad gateway"},
		"an echo of the request": {client.Request{Dialect: "responses", Stream: true, Tools: chat.Tools}, 200, "event: response.created\ndata: " +
			`{"type":"response.created","response":{"id":"r","instructions":"QJ","user":"QJ","metadata":{"id":"QJ"},"tools":[{"name":"QJ"}]}}` + "\n\n", `"instructions":""`},
	} {
		markdown, _, all := written(t, answeredTurn(t, c.request, c.status, c.body), false)
		if found := canaries.Find(all); found != nil || !bytes.Contains(markdown, []byte(c.shows)) || bytes.Contains(all, []byte(`\"Q\"`)) {
			t.Errorf("%s: found %q, want %q in:\n%s", name, found, c.shows, markdown)
		}
	}
}

func TestAReportKeepsValuesOnRequest(t *testing.T) {
	for _, form := range forms() {
		turn := faultyTurn(t, form, *fault.Named("unknown-tool"))
		_, rec, _ := written(t, turn, true)
		reply := client.Read(form.Dialect, form.Stream, rec.Responses[0].ContentType, rec.Responses[0].Body())
		if len(reply.Calls) != 2 || reply.Calls[1].Args != privateTurn.Calls[1].Args || canaries.MatchString(reply.Text+reply.Reasoning) {
			t.Errorf("%s: text %q, calls %+v", formName(form), reply.Text, reply.Calls)
		}
	}
}

func TestAGrammarIsKeptForTheAuditAndMaskedInAReport(t *testing.T) {
	const grammar = `start: \"QJ \" NAME \" JQJ \" /[0-9]+/ // QJ\nNAME: /QJ[a-z]+/`
	request := `{"model":"m","input":"Go.","tools":[{"type":"custom","name":"run","format":{"type":"grammar","syntax":"lark","definition":"` + grammar + `"}}]}`
	reply := `{"object":"response","status":"completed","output":[{"type":"custom_tool_call","call_id":"c","name":"run","input":"QJ QJabc"}]}`
	ctx, tracker := wholecall.Track(t.Context())
	guard := &wholecall.Transport{Base: answering{200, reply}, Policy: wholecall.Policy{Attempts: 1}, Capture: wholecall.Capture{All: true}}
	out, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://provider.test/v1/responses", strings.NewReader(request))
	response, err := guard.RoundTrip(out)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	turn := tracker.Report()
	if findings := audit.Turn(turn).Findings; report.Verdict(turn) != "refused (truncated)" || findings != nil {
		t.Fatalf("the turn is %s, and the audit finds %+v", report.Verdict(turn), findings)
	}

	exported, _ := explain.Export(turn, explain.Part{Tools: true})
	if tools, err := inspect.Tools(exported.Bytes); err != nil || tools[0].Grammar != turn.Wire.Tools[0].Grammar {
		t.Errorf("check reads the tools as %+v, %v", tools, err)
	}
	if markdown, _, all := written(t, turn, false); canaries.Match(all) {
		t.Errorf("a canary is in:\n%s", markdown)
	}
}
