package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

func tried(r *wholecall.Report) string {
	var names []string
	for _, a := range r.Attempts {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(a.Upstream, "upstream-"), ".test"))
	}
	return strings.Join(names, " ")
}

func TestFailover(t *testing.T) {
	for fault, want := range map[wholecalltest.Fault]string{
		wholecalltest.CutStream: "a a b", wholecalltest.Truncated: "a a b",
		wholecalltest.RateLimited: "a b", wholecalltest.HTTPError: "a b", wholecalltest.ConnectFailed: "a b",
	} {
		for _, request := range forms() {
			if !slices.Contains(fault.Dialects(request.Stream), request.Dialect) {
				continue
			}
			inBubble(t, fmt.Sprint(fault, "/", formName(request)), func(t *testing.T) {
				first := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(fault), Tag: "first"}
				reply, report := guardInMemory(t, wholecall.Policy{}, first, &wholecalltest.Upstream{Model: scripted}).ask(t, request)
				if tried(report) != want || !isMeant(reply.Calls) || reply.Text != meant.Text || strings.Contains(reply.Calls[0].ID, "first") {
					t.Errorf("tried %s: text %q, calls %+v, error %q", tried(report), reply.Text, reply.Calls, reply.Error)
				}
			})
		}
	}
}

func TestAFailingUpstreamIsRested(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := wholecalltest.Sequence(slices.Repeat([]wholecalltest.Fault{wholecalltest.HTTPError}, 4)...)
		g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: scripted, Faults: down}, &wholecalltest.Upstream{Model: scripted})
		var got []string
		for _, wait := range []time.Duration{0, 0, 0, 0, 29, 2, 0, 31, 0} {
			time.Sleep(wait * time.Second)
			_, report := g.ask(t, chatRequest)
			got = append(got, tried(report))
		}
		if want := []string{"a b", "a b", "a b", "b", "b", "a b", "b", "a", "a"}; !slices.Equal(got, want) {
			t.Errorf("tried %q, want %q", got, want)
		}
	})
}

func TestTheOnlyUpstreamIsNeverRested(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := wholecalltest.Sequence(slices.Repeat([]wholecalltest.Fault{wholecalltest.RateLimited}, 5)...)
		g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: scripted, Faults: down})
		for range 5 {
			g.ask(t, chatRequest)
		}
		if reply, _ := g.ask(t, chatRequest); !isMeant(reply.Calls) {
			t.Errorf("got %q", reply.Error)
		}
	})
}

func TestKeysNeverCrossUpstreamsOrReachAReport(t *testing.T) {
	const clientKey, fallbackKey = "canary-of-the-client", "canary-of-the-fallback"
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			seen := map[string]string{}
			echo := func(name string) http.RoundTripper {
				return serveInMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					var body bytes.Buffer
					_, _ = body.ReadFrom(r.Body)
					seen[name] = fmt.Sprint(r.URL, r.Header, body.String())
					http.Error(w, fmt.Sprint("I dislike ", r.URL, r.Header), http.StatusServiceUnavailable)
				}))
			}
			first, second := upstreamAt(t, "http://a.test"), upstreamAt(t, "http://b.test")
			first.Transport, second.Transport, second.Key, second.Model = echo("first"), echo("second"), fallbackKey, "other-model"
			g := newProxyGuard(t, wholecall.Route{Upstreams: []wholecall.Upstream{first, second}, Policy: wholecall.Policy{Attempts: 2}})
			g.proxy.Capture.Prompts = true
			toProxy := serveInMemory(t, g.proxy)
			g.url, g.client = "http://proxy.test", &http.Client{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
				for _, name := range []string{"X-Api-Key", "Api-Key", "X-Goog-Api-Key", "Helicone-Auth", "X-Amz-Security-Token"} {
					r.Header.Set(name, clientKey+name)
				}
				r.Header.Set("Authorization", "Bearer "+clientKey)
				r.Header.Set("Cookie", "a=b; session="+clientKey+"-cookie")
				r.URL.RawQuery += "&key=" + clientKey + "-query"
				return toProxy.RoundTrip(r)
			})}
			_, report := g.ask(t, request)

			if strings.Count(seen["first"], clientKey) != 8 || strings.Contains(seen["first"], fallbackKey) {
				t.Errorf("the first upstream saw %s", seen["first"])
			}
			if strings.Contains(seen["second"], clientKey) || !strings.Contains(seen["second"], fallbackKey) || !strings.Contains(seen["second"], "other-model") {
				t.Errorf("the fallback saw %s", seen["second"])
			}
			summary, _ := json.Marshal(report)
			all := string(slices.Concat(summary, report.Wire.Sent.Bytes, report.Wire.Responses[0].Bytes, report.Wire.Responses[1].Bytes))
			if strings.Contains(all, "canary") || !strings.Contains(all, "I dislike") || !report.Wire.Redacted {
				t.Errorf("the report holds %s", all)
			}
		})
	}
}
