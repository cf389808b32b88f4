// Package journal_test runs the real command against a journal that is killed, full or down.
package journal_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The scenarios share one build of the command.
func TestJournal(t *testing.T) {
	binary := command(rig.Binary(t))
	for name, scenario := range map[string]func(*testing.T, command){
		"killed under load": testKilled,
		"disk full":         testDiskFull,
		"database down":     testDatabaseDown,
		"credentials":       testCredentials,
		"terminal":          testTerminal,
	} {
		t.Run(name, func(t *testing.T) { scenario(t, binary) })
	}
}

// A command is the path of the built program.
type command string

// output runs a command that must succeed.
func (c command) output(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(string(c), args...)
	cmd.Env = rig.Env(t)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("wholecall %s: %v\n%s%s", args[0], err, out, &stderr)
	}
	return out
}

// verified audits a journal, in which every turn must pass, and returns how many it has.
func (c command) verified(t *testing.T, journal string) int {
	t.Helper()
	var summary struct{ Turns, Verified int }
	var stats struct{ Turns int }
	check(t, json.Unmarshal(c.output(t, "audit", "--json", "--journal", journal), &summary))
	check(t, json.Unmarshal(c.output(t, "stats", "--json", "--journal", journal), &stats))
	if summary.Verified != summary.Turns || stats.Turns != summary.Turns {
		t.Errorf("%d turns are listed, %d verified and %d counted", summary.Turns, summary.Verified, stats.Turns)
	}
	return summary.Turns
}

// A proxy is a running 'wholecall serve'.
type proxy struct {
	url    string
	cmd    *exec.Cmd
	exited <-chan struct{}
}

func (c command) serve(t *testing.T, upstream, journal string, more ...string) *proxy {
	t.Helper()
	addr := rig.FreeAddr(t)
	cmd := exec.Command(string(c), append([]string{"serve", "--listen", addr, "--upstream", upstream, "--journal", journal, "--capture", "all"}, more...)...)
	return &proxy{"http://" + addr, cmd, rig.Serve(t, cmd, addr)}
}

// stop ends the proxy and returns its log.
func (p *proxy) stop(t *testing.T, signal os.Signal) string {
	t.Helper()
	check(t, p.cmd.Process.Signal(signal))
	<-p.exited
	return fmt.Sprint(p.cmd.Stderr)
}

var request = client.Request{Dialect: "chat", Stream: true, Model: "m", Tools: []client.Tool{
	{Name: "write", Schema: json.RawMessage(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}`)},
}}

// flakyUpstream has only faults that a turn survives.
func flakyUpstream(t *testing.T) string {
	server := (&wholecalltest.Upstream{Keep: -1, Faults: wholecalltest.Every(7, wholecalltest.TrailingComma, wholecalltest.FullReplay, wholecalltest.CleanEOF)}).Start()
	t.Cleanup(server.Close)
	return server.URL
}

// turns takes n turns, each of which must deliver its call, and returns the id of the last.
func (p *proxy) turns(t *testing.T, n int) (id string) {
	t.Helper()
	for range n {
		reply, err := request.Do(t.Context(), nil, p.url)
		check(t, err)
		if !reply.Finished || len(reply.Calls) != 1 || !reply.Calls[0].Valid() {
			t.Fatalf("a turn failed: %s", reply.Raw)
		}
		id = reply.Header.Get(wholecall.TurnHeader)
	}
	return id
}

func (p *proxy) get(t *testing.T, path string) (body []byte, status int) {
	t.Helper()
	response, err := http.Get(p.url + "/_wholecall/" + path)
	check(t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	check(t, err)
	return body, response.StatusCode
}

func (p *proxy) awaitRecord(t *testing.T, id string) {
	t.Helper()
	eventually(t, "turn "+id+" is recorded", func() bool {
		_, status := p.get(t, "api/turns/"+id)
		return status == http.StatusOK
	})
}

var droppedMetric = regexp.MustCompile(`(?m)^wholecall_journal_dropped_total (\d+)$`)

func (p *proxy) dropped(t *testing.T) int {
	t.Helper()
	metrics, _ := p.get(t, "metrics")
	match := droppedMetric.FindSubmatch(metrics)
	if match == nil {
		t.Fatalf("no count of drops in:\n%s", metrics)
	}
	n, err := strconv.Atoi(string(match[1]))
	check(t, err)
	return n
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}
