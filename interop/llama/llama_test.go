// Package llama tests the wholecall command in front of a real llama-server.
package llama

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/interop/rig"
)

// servers holds the ways to the model. guarded never raises a token limit, and raising has the defaults.
type servers struct{ direct, guarded, raising string }

func startProxy(t *testing.T, upstream string, flags ...string) string {
	addr := rig.FreeAddr(t)
	rig.Serve(t, exec.Command(rig.Binary(t), append([]string{"serve", "--upstream", upstream, "--listen", addr}, flags...)...), addr)
	return "http://" + addr
}

func TestLlamaServer(t *testing.T) {
	s := servers{direct: startLlama(t)}
	s.guarded, s.raising = startProxy(t, s.direct, "--max-tokens-ceiling", "0"), startProxy(t, s.direct)

	for _, dialect := range []string{"chat", "anthropic", "responses"} {
		for _, stream := range []bool{true, false} {
			r := request(dialect, stream)
			t.Run(fmt.Sprintf("%s/stream=%v", dialect, stream), func(t *testing.T) {
				t.Run("healthy", func(t *testing.T) { s.healthy(t, r) })
				t.Run("token limit", func(t *testing.T) { s.tokenLimit(t, r) })
				t.Run("raised limit", func(t *testing.T) { s.raisedLimit(t, r) })
				t.Run("stop string", func(t *testing.T) { s.stopString(t, r) })
			})
		}
	}
	t.Run("back to back", s.backToBack)
	t.Run("poisoned history", s.poisonedHistory)
	t.Run("probe", s.probe)
}

func (s servers) healthy(t *testing.T, r client.Request) {
	for _, r.Cap = range []int{0, len(script) + 2} { // the end token counts too, and one is to spare
		reply := ask(t, s.guarded, r)
		wantWhole(t, reply)
		wantWhole(t, ask(t, s.guarded, r.Next(reply, "saved")))
	}
}

func (s servers) tokenLimit(t *testing.T, r client.Request) {
	var broken, whole int
	for r.Cap = 1; r.Cap <= len(script); r.Cap++ {
		control := s.control(t, r)
		reply := ask(t, s.guarded, r)
		if len(reply.Calls) > 0 || len(reply.Flaws) > 0 {
			t.Errorf("limit %d: got calls %v and flaws %q", r.Cap, reply.Calls, reply.Flaws)
		}
		if len(control.Calls) == 0 {
			continue
		}
		if compact(control.Calls[0].Args) == compact(wholeArgs) {
			whole++
		} else {
			broken++
		}
		if told := reply.Text + reply.Error; !strings.Contains(told, "wholecall:") || !strings.Contains(told, "token") {
			t.Errorf("limit %d: the client was told %q", r.Cap, told)
		}
	}
	if broken == 0 || whole == 0 {
		t.Errorf("without the proxy, cut turns gave %d broken calls and %d that look whole; want some of each", broken, whole)
	}
}

func (s servers) raisedLimit(t *testing.T, r client.Request) {
	r.Cap = len(script) - 2
	reply := ask(t, s.raising, r)
	wantWhole(t, reply)
	wantOutcome(t, reply, wholecall.Retried)
}

// control asks without the proxy. The server's Responses events lack the indexes that
// a strict client needs, so such a stream is read from its final copy of the output.
func (s servers) control(t *testing.T, r client.Request, member ...any) *client.Reply {
	t.Helper()
	reply := ask(t, s.direct, r, member...)
	if last := bytes.LastIndex(reply.Raw, []byte("\ndata: ")); r.Dialect == "responses" && r.Stream && last >= 0 {
		final, _ := rawjson.ParseObject(reply.Raw[last+len("\ndata: "):])
		return client.Read(r.Dialect, false, "application/json", final.Get("response"))
	}
	return reply
}

func (s servers) stopString(t *testing.T, r client.Request) {
	stop := []any{"stop", rawjson.Array(rawjson.String("flour"))}
	if r.Dialect == "anthropic" {
		stop[0] = "stop_sequences"
	}
	if control := s.control(t, r, stop...); len(control.Calls) != 1 || strings.Contains(control.Calls[0].Args, "salt") {
		t.Errorf("without the proxy, want one broken call; got %s", control.Raw)
	}
	reply := ask(t, s.guarded, r, stop...)
	if len(reply.Calls) > 0 || !strings.HasPrefix(reply.Error, "wholecall:") || !strings.Contains(reply.Error, "save_note") {
		t.Errorf("want no call and our error; got %s", reply.Raw)
	}
}

// llama-server closes a connection after a stream without saying so, and the next request finds it dead.
func (s servers) backToBack(t *testing.T) {
	for range 200 {
		reply := ask(t, s.guarded, request("chat", true))
		wantWhole(t, reply)
		wantOutcome(t, reply, wholecall.Clean) // a second counted attempt would make it "retried"
	}
}

func (s servers) poisonedHistory(t *testing.T) {
	for _, dialect := range []string{"chat", "responses"} {
		r := request(dialect, true)
		r.Cap = 3
		cut := s.control(t, r)
		if len(cut.Calls) != 1 || cut.Calls[0].Args != "{" {
			t.Fatalf("%s: want a call cut to a lone brace; got %s", dialect, cut.Raw)
		}
		r.Cap = 0
		r = r.Next(cut, "Error: the arguments are not JSON")
		if control := ask(t, s.direct, r); control.Status != http.StatusInternalServerError {
			t.Errorf("%s: without the proxy, got status %d: %s", dialect, control.Status, control.Raw)
		}
		// The request goes out as it is, and is cured once it has been rejected. The next one is cured from memory.
		for _, outcome := range []wholecall.Outcome{wholecall.Retried, wholecall.Mended} {
			reply := ask(t, s.guarded, r)
			wantWhole(t, reply)
			wantOutcome(t, reply, outcome)
			r = r.Next(reply, "saved")
		}
	}
}

func wantOutcome(t *testing.T, reply *client.Reply, want wholecall.Outcome) {
	t.Helper()
	if got := cmp.Or(reply.Trailer.Get(wholecall.OutcomeHeader), reply.Header.Get(wholecall.OutcomeHeader)); got != string(want) {
		t.Fatalf("the outcome is %q, want %s", got, want)
	}
}

func wantWhole(t *testing.T, reply *client.Reply) {
	t.Helper()
	if !reply.Finished || len(reply.Flaws) > 0 || len(reply.Calls) != 1 || reply.Calls[0].Name != "save_note" ||
		compact(reply.Calls[0].Args) != compact(wholeArgs) {
		t.Fatalf("want the whole call; got status %d, flaws %q:\n%s", reply.Status, reply.Flaws, reply.Raw)
	}
}

// compact undoes spacing, which the server drops where it sends arguments as an object.
func compact(args string) string {
	var out bytes.Buffer
	if json.Compact(&out, []byte(args)) != nil {
		return args
	}
	return out.String()
}

func request(dialect string, stream bool) client.Request {
	schema := `{"type":"object","properties":{"title":{"type":"string"},"body":{"type":"string"}},"required":["title","body"]}`
	return client.Request{Dialect: dialect, Stream: stream, Tools: []client.Tool{{Name: "save_note", Schema: json.RawMessage(schema)}}}
}

// ask sends a request on a connection of its own, with one more key and value in its body if they are given.
func ask(t *testing.T, base string, r client.Request, member ...any) *client.Reply {
	t.Helper()
	path, body, err := r.Build()
	if err != nil {
		t.Fatal(err)
	}
	if len(member) > 0 {
		body = rawjson.Value(body).With(member[0].(string), member[1])
	}
	post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, base+path, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	post.Header.Set("Content-Type", "application/json")
	post.Close = true
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return client.ReadResponse(r.Dialect, r.Stream, response)
}

// startLlama serves the scripted model, and returns its URL once the model is loaded.
func startLlama(t *testing.T) string {
	program := rig.Program(t, "llama-server")
	model := filepath.Join(t.TempDir(), "scripted.gguf")
	if err := os.WriteFile(model, scriptedModel(), 0o600); err != nil {
		t.Fatal(err)
	}
	addr := rig.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	exited := rig.Serve(t, exec.Command(program, "--model", model, "--host", host, "--port", port, "--jinja", "--offline",
		"--no-webui", "--ctx-size", "8192", "--parallel", "1", "--threads", "1", "--temp", "0"), addr)
	for deadline := time.After(time.Minute); !isReady("http://" + addr); {
		select {
		case <-exited:
			t.Fatal("llama-server exited while loading the model")
		case <-deadline:
			t.Fatal("llama-server never loaded the model")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return "http://" + addr
}

func isReady(base string) bool {
	response, err := http.Get(base + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
