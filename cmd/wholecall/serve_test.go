package main

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestServe(t *testing.T) {
	started := &mockProcesses{}
	runScripts(t, "serve", map[string]func(*testscript.TestScript, bool, []string){
		"start": started.start, "interrupt": started.interrupt, "loop": mockToolLoop,
	})
}

// This takes a process of its own, since Go reads the proxy variables only once.
func TestServeHonoursHTTPSProxy(t *testing.T) {
	asked := make(chan string, 8)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	defer gateway.Close()
	// Loopback is never proxied. 0.0.0.0 is, and yet stays on this machine.
	upstream := strings.Replace(gateway.Listener.Addr().String(), "127.0.0.1", "0.0.0.0", 1)

	cmd := exec.CommandContext(t.Context(), "wholecall", "serve", "--listen", "0", "--journal", "off", "--upstream", "https://"+upstream)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HTTPS_PROXY=" + gateway.URL}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	line, _ := bufio.NewReader(output).ReadString('\n')
	response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(line) + "/v1/models")
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if len(asked) == 0 || <-asked != "CONNECT "+upstream {
		t.Errorf("the gateway was not asked to connect; the client got %s", response.Status)
	}
}

func TestRun(t *testing.T) { runScripts(t, "run", nil) }

func TestConfigAndVersion(t *testing.T) { runScripts(t, "config", nil) }
