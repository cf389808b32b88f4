package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func TestAKeyThatTheModelRepeatsIsNotCaptured(t *testing.T) {
	const key = "sk-proj-canary0123456789abcdef"
	turn := wholecalltest.Turn{Text: "Your key is " + key + ".", Calls: []wholecalltest.Call{{Name: "write", Args: `{"path":".env","content":"KEY=` + key + `\n"}`}}}
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return turn }, Fragment: 3})
			toProxy := g.client.Transport
			g.client.Transport = roundTripFunc(func(r *http.Request) (*http.Response, error) {
				r.Header.Set("Authorization", "Bearer "+key)
				return toProxy.RoundTrip(r)
			})
			reply, report := g.ask(t, request)
			if reply.Text != turn.Text || len(reply.Calls) != 1 || reply.Calls[0].Args != turn.Calls[0].Args {
				t.Fatalf("the client got %q and %+v", reply.Text, reply.Calls)
			}

			hide := strings.NewReplacer(key, strings.Repeat("*", len(key))).Replace
			for _, body := range append(report.Wire.Responses, report.Wire.Sent) {
				kept := client.Read(request.Dialect, request.Stream, body.ContentType, body.Bytes)
				if len(kept.Flaws) > 0 || kept.Text != hide(turn.Text) || len(kept.Calls) != 1 || kept.Calls[0].Args != hide(turn.Calls[0].Args) {
					t.Errorf("captured %q and %+v, with flaws %q", kept.Text, kept.Calls, kept.Flaws)
				}
			}
			if result := audit.Turn(report); !report.Wire.Redacted || len(result.Findings) > 0 {
				t.Errorf("redacted is %t, and the audit finds %+v", report.Wire.Redacted, result.Findings)
			}
		})
	}
}

func TestOurOwnErrorNeverQuotesACredential(t *testing.T) {
	const user, password = "ann", "canary/of+the-upstream"
	token := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			cut := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(wholecalltest.CutStream)}
			up := upstreamAt(t, "http://a.test")
			up.URL.User = url.UserPassword(user, password)
			first := serveInMemory(t, cut)
			up.Transport = roundTripFunc(func(r *http.Request) (*http.Response, error) {
				if cut.Count() == 0 {
					return first.RoundTrip(r)
				}
				return nil, errors.New("no room for " + r.Header.Get("Authorization") + " or " + url.QueryEscape(password))
			})
			g := newProxyGuard(t, wholecall.Route{Upstreams: []wholecall.Upstream{up}})
			g.client, g.url = &http.Client{Transport: serveInMemory(t, g.proxy)}, "http://proxy.test"
			reply, report := g.ask(t, request)
			summary, _ := json.Marshal(report)
			if all := reply.Error + string(summary); !strings.Contains(reply.Error, "no room for") || strings.Contains(all, "canary") || strings.Contains(all, token) {
				t.Errorf("the client was told %q", reply.Error)
			}
		})
	}
}

// kept returns all the text that a report holds.
func kept(r *wholecall.Report) string {
	summary, _ := json.Marshal(r)
	all := slices.Concat(summary, r.Wire.Sent.Bytes)
	for _, body := range r.Wire.Responses {
		all = append(all, body.Bytes...)
	}
	return string(all)
}

func TestAnEchoOfThePromptIsNotKept(t *testing.T) {
	const prompt = "QJ's \"QJQJ\" is\nQJQJ@QJQJ.example; ЖЖЖЖ ЖЖЖЖ 字字字字字 QJQJQJQJQJQJQJ"
	quote := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	ascii := strings.NewReplacer("Ж", `\u0416`, "字", `\u5b57`).Replace
	for name, c := range map[string]struct {
		status      int
		body, stays string
	}{
		"in a field":        {422, `{"detail":[{"msg":"Field required","input":{"content":` + quote(prompt) + `}}]}`, "Field required"},
		"with escapes":      {422, `{"detail":[{"msg":"Field required","input":` + ascii(quote(prompt)) + `}]}`, "Field required"},
		"wrapped twice":     {400, `{"error":{"message":` + quote(`Gateway: {"message":`+ascii(quote("Bad text "+prompt))+`}`) + `}}`, "Bad text"},
		"in Python's words": {400, `Invalid body {'content': 'QJ\'s "QJQJ" is\nQJQJ@QJQJ.example'}`, "Invalid body"},
		"in part":           {400, `{"error":{"message":"Strange text near 'QJQJ@QJQJ.example'"}}`, "Strange text near"},
		"past the clip":     {400, `{"error":{"message":` + quote(strings.Repeat("Oh no. ", 60)+prompt+prompt) + `}}`, "Oh no."},
		"in a stream":       {200, `data: {"error":{"code":503,"message":` + quote("Choked on "+prompt) + "}}\n\n", "Choked on"},
		"in a torn frame":   {200, `data: {"novelty":` + strings.TrimSuffix(quote(prompt), `"`), "novelty"},
	} {
		for _, form := range forms() {
			form.Prompt = prompt
			r := answeredTurn(t, form, c.status, c.body)
			if all := kept(r); regexp.MustCompile(`QJ|Ж|字|u0416|u5b57`).MatchString(all) || !strings.Contains(all, c.stays) {
				t.Errorf("%s, %s: kept %s", name, formName(form), all)
			}
			if findings := audit.Turn(r).Findings; len(findings) > 0 {
				t.Errorf("%s, %s: the audit finds %+v", name, formName(form), findings)
			}
		}
	}
}

func TestAPromptInOtherWordsIsNotKept(t *testing.T) {
	for dialect, body := range map[string]string{
		"responses": `{"object":"response","status":"completed","instructions":[{"content":"QJ"}],"output":[]}`,
		"chat":      `{"prompt_token_ids":[9797979],"choices":[{"finish_reason":"stop","message":{"content":"Yes."}}]}`,
	} {
		r := answeredTurn(t, client.Request{Dialect: dialect}, 200, body)
		if came := r.Wire.Responses[0].Bytes; canaries.MatchString(kept(r)) || !json.Valid(came) || len(came) != len(body) {
			t.Errorf("%s: kept %s", dialect, came)
		}
	}
}

func TestWhatTheModelRepeatsOfThePromptIsKept(t *testing.T) {
	const text = "Dear Ann, \"the parcel\"\nis late: response.output_text.delta tool_calls content_block_delta 12345678"
	quoted, _ := json.Marshal(text)
	turn := wholecalltest.Turn{Text: text, Calls: []wholecalltest.Call{{Name: "write", Args: `{"path":"a","content":` + string(quoted) + `}`}}}
	for _, request := range forms() {
		for _, fragment := range []int{3, 17} {
			inBubble(t, formName(request), func(t *testing.T) {
				g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return turn }, Fragment: fragment})
				request.Prompt = text
				_, r := g.ask(t, request)
				if result := audit.Turn(r); strings.Contains(kept(r), "***") || len(result.Findings)+len(result.Gaps) > 0 {
					t.Errorf("the audit gives %+v of %s", result, r.Wire.Responses[0].Bytes)
				}
			})
		}
	}
}
