package e2e

import (
	"bufio"
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

// forgiving answers any request as if it were chatRequest.
func forgiving() http.Handler {
	path, body, _ := chatRequest.Build()
	upstream := &wholecalltest.Upstream{Model: scripted}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		upstream.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
	})
}

func TestNoSpellingOfARequestGetsRoundADenial(t *testing.T) {
	path, plain, _ := chatRequest.Build()
	body, deny := string(plain), []wholecall.ToolRule{{Match: "write", Deny: true}}
	upstream := httptest.NewServer(forgiving())
	defer upstream.Close()
	for name, c := range map[string]struct{ path, body, encoding string }{
		"NaN":            {path, `{"temperature":NaN,` + body[1:], ""},
		"UTF-16":         {path, "\x00" + strings.Join(strings.Split(body, ""), "\x00"), ""},
		"capital key":    {path, strings.Replace(body, `"messages"`, `"Messages"`, 1), ""},
		"encoding":       {path, body, "utf-8"},
		"trailing slash": {path + "/", body, ""},
		"doubled slash":  {"/v1/chat//completions", body, ""},
		"escape":         {"/v1/chat/%63ompletions", body, ""},
		"parameter":      {path + ";a=b", body, ""},
		"capital path":   {"/v1/Chat/Completions", body, ""},
	} {
		t.Run(name, func(t *testing.T) {
			delivered := func(g *guard) bool {
				_, text := g.send(t, http.MethodPost, c.path, strings.NewReader(c.body), "Content-Encoding", c.encoding)
				return strings.Contains(text, "tool_calls")
			}
			if !delivered(guardOver(t, wholecall.Policy{}, forgiving())) {
				t.Error("without a rule, the request did not work")
			}
			for _, g := range []*guard{
				guardOver(t, wholecall.Policy{Tools: deny}, forgiving()),
				guardOver(t, wholecall.Policy{Tools: deny, Hold: wholecall.HoldNone}, forgiving()),
				startTransport(&wholecall.Transport{Policy: wholecall.Policy{Tools: deny}}, upstream.URL),
			} {
				if delivered(g) || (<-g.reports).Outcome != wholecall.Refused {
					t.Error("the turn was not refused")
				}
			}
		})
	}
}

func TestADenialLeavesOtherAPIsAlone(t *testing.T) {
	g := guardOver(t, wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "*", Deny: true}}}, mirror)
	for _, body := range []string{`{"text":"hello"}`, "To=ann&Body=hello"} {
		if _, got := g.send(t, http.MethodPost, "/rooms/7/messages/", strings.NewReader(body)); got != "POST /rooms/7/messages/ "+body {
			t.Errorf("got %s", got)
		}
	}
}

func TestAClientThatWritesBeforeItReadsSeesTheRefusal(t *testing.T) {
	g := guardOver(t, wholecall.Policy{Limits: wholecall.Limits{Request: 1 << 10}}, mirror)
	request, _ := http.NewRequest(http.MethodPost, g.url+"/v1/chat/completions", bytes.NewReader(make([]byte, 16<<20)))
	conn, err := net.Dial("tcp", request.URL.Host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := request.Write(conn); err != nil {
		t.Fatal(err)
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("HTTP %d", resp.StatusCode)
	}
}

func TestAnUnreadableRequestMeetsTheRulesOfEveryRouteThatItCouldTake(t *testing.T) {
	server := httptest.NewServer(forgiving())
	defer server.Close()
	upstreams := []wholecall.Upstream{upstreamAt(t, server.URL)}
	g := startProxy(t, wholecall.Route{Model: "other", Upstreams: upstreams},
		wholecall.Route{Model: "m", Upstreams: upstreams, Policy: wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "write", Deny: true}}}})
	path, body, _ := chatRequest.Build()
	if status, text := g.send(t, http.MethodPost, path, strings.NewReader(`{"temperature":NaN,`+string(body[1:]))); status != http.StatusBadRequest {
		t.Errorf("HTTP %d: %s", status, text)
	}
}
