package page

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// TestServe opens the page of the built command, where a browser must pass its
// Host, Origin and token checks, and keeps the token that it was given once.
func TestServe(t *testing.T) {
	const token = "a-token-for-this-test"
	browser := startBrowser(t)
	upstream := (&wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.CutStream)}).Start()
	defer upstream.Close()
	addr := rig.FreeAddr(t)
	serve := exec.Command(rig.Binary(t), "serve", "--listen", addr, "--upstream", upstream.URL, "--journal", filepath.Join(t.TempDir(), "journal.db"))
	serve.Env = rig.Env(t, "WHOLECALL_TOKEN="+token)
	rig.Serve(t, serve, addr)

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
	p.do(chromedp.Navigate("http://me:" + token + "@" + addr + "/_wholecall"))
	p.shows(rows, "retried")
	p.click(rows + " a")
	p.counts("mark.cut", 1)
	p.click(".raw summary")
	p.shows(".raw pre", "data:")
}
