package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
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
