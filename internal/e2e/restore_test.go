package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
)

// A client also sends its conversation to be compacted or counted, and the provider would refuse our marks there too.
func TestMarksAreRestoredBesideTurns(t *testing.T) {
	const (
		plain  = `{"model":"m", "input":[{"role":"user","content":"Go."}]}`
		marked = `{"model":"m", "input":[{"role":"user","content":"Go."},{"type":"reasoning","summary":[{"text":"` + core.InterruptedLine + `"}]}]}`
	)
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the check shows a loss
		_, _ = w.Write(body)
	}))
	defer echo.Close()
	g := startProxy(t, wholecall.Route{Upstreams: []wholecall.Upstream{upstreamAt(t, echo.URL)}})
	for base, client := range map[string]*http.Client{g.url: g.client, echo.URL: {Transport: &wholecall.Transport{}}} {
		for _, c := range []struct{ path, sent, want string }{
			{"/v1/responses/compact", marked, plain},
			{"/v1/responses/input_tokens", plain, plain},
			{"/v1/responses/compact", "no JSON", "no JSON"},
			{"/v1/files/compact", marked, marked},
		} {
			resp, err := client.Post(base+c.path, "application/json", strings.NewReader(c.sent))
			if err != nil {
				t.Fatal(err)
			}
			got, _ := io.ReadAll(resp.Body) // the check shows a loss
			resp.Body.Close()
			if string(got) != c.want {
				t.Errorf("%s: the upstream got %s, want %s", c.path, got, c.want)
			}
		}
	}
}
