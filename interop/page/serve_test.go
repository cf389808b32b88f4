package page

import (
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// TestServe opens the page of the built command, where a browser must pass its
// Host, Origin and token checks, and keeps the token that it was given once.
func TestServe(t *testing.T) {
	const token = "a-token/for+this%41:test@"
	browser := startBrowser(t)
	upstream := (&wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.CutStream)}).Start()
	defer upstream.Close()
	addr := rig.FreeAddr(t)
	journal := filepath.Join(t.TempDir(), "journal.db")
	start := func(token string) (stop func()) {
		serve := exec.Command(rig.Binary(t), "serve", "--listen", addr, "--upstream", upstream.URL, "--journal", journal)
		serve.Env = rig.Env(t, "WHOLECALL_TOKEN="+token)
		exited := rig.Serve(t, serve, addr)
		return func() {
			_ = serve.Process.Kill() // it fails only if the process has ended
			<-exited
		}
	}
	stop := start(token)

	request, _ := http.NewRequest(http.MethodPost, "http://"+addr+"/v1/chat/completions", strings.NewReader(
		`{"model":"small","stream":true,"messages":[{"role":"user","content":"Test it."}],`+
			`"tools":[{"type":"function","function":{"name":"shell","parameters":`+string(schemas["shell"])+`}}]}`))
	request.Header.Set("Wholecall-Token", token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()

	p := newTab(browser, t, addr)
	p.visit("?range=1h")
	p.shows("form", "WHOLECALL_TOKEN")
	p.paste("#token", "a-guess")
	p.press(kb.Enter)
	p.shows("[role=alert]", "not this proxy's token")
	p.paste("#token", token)
	p.press(kb.Enter)
	p.shows(rows, "retried")
	p.is("location.search", "?range=1h")
	p.click(rows + " a")
	p.counts("mark.cut", 1)
	p.do(chromedp.Reload())
	p.click(".raw summary")
	p.shows(".raw pre", "data:")

	// In another browser, the token comes in the address.
	p = newTab(startBrowser(t), t, addr)
	p.do(chromedp.Navigate("http://" + url.UserPassword("me", token).String() + "@" + addr + "/_wholecall"))
	p.shows(rows, "retried")

	// After a restart with a new token, the page says so, and a reload asks for it.
	stop()
	start("another-token-for-this-test")
	p.is(`text("#problems strong")`, "The proxy is running, but its token has changed. Reload the page to type the new one.")
	p.do(chromedp.Reload())
	p.paste("#token", "another-token-for-this-test")
	p.press(kb.Enter)
	p.shows(rows, "retried")
	p.counts("#problems p", 0)
}
