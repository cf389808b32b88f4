//go:build unix

// Package replicas restarts proxies under load, behind the nginx configuration in deploy/.
package replicas

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const token = "token-of-the-team"

func startNginx(t *testing.T, nginx string, replicas [2]string) (addr string) {
	t.Helper()
	shipped, err := os.ReadFile(filepath.Join(rig.Root(), "deploy", "nginx.conf"))
	if err != nil {
		t.Fatal(err)
	}
	addr, dir, site := rig.FreeAddr(t), t.TempDir(), string(shipped)
	for from, to := range map[string]string{
		"replica-1.example:8787": replicas[0], "replica-2.example:8787": replicas[1], "listen 8080": "listen " + addr,
	} {
		if !strings.Contains(site, from) {
			t.Fatalf("deploy/nginx.conf no longer has %q", from)
		}
		site = strings.Replace(site, from, to, 1)
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		site += fmt.Sprintf("%s_temp_path %[1]s;\n", kind)
	}
	whole := "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\nhttp {\n" + site + "}\n"
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(whole), 0o600); err != nil {
		t.Fatal(err)
	}
	rig.Serve(t, exec.Command(nginx, "-p", dir, "-c", "nginx.conf", "-e", "stderr"), addr)
	return addr
}

func arguments(prompt string) string {
	return `{"path":"` + prompt + `","content":"` + strings.Repeat("line ", 20) + `"}`
}

// takeTurn fails unless the one call that the model wrote for this prompt arrives whole.
func takeTurn(client openai.Client, prompt string) error {
	stream := client.Chat.Completions.NewStreaming(context.Background(), openai.ChatCompletionNewParams{
		Model:    "m",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "write"})},
	})
	defer stream.Close()
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	if err := stream.Err(); err != nil || len(reply.Choices) != 1 {
		return fmt.Errorf("%d choices, error %w", len(reply.Choices), err)
	}
	if calls := reply.Choices[0].Message.ToolCalls; len(calls) != 1 || calls[0].Function.Arguments != arguments(prompt) {
		return fmt.Errorf("calls: %v", calls)
	}
	return nil
}

func TestRollingRestartLosesNoTurn(t *testing.T) {
	nginx, binary := rig.Program(t, "nginx"), rig.Binary(t)
	var faults atomic.Int64
	upstream := &wholecalltest.Upstream{
		Model: func(r *wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Text: "Writing.", Calls: []wholecalltest.Call{{Name: "write", Args: arguments(r.Prompt)}}, Pause: 100 * time.Millisecond}
		},
	}
	var seen sync.Map
	upstream.Faults = func(r *wholecalltest.Request, _ wholecalltest.Turn) wholecalltest.Fault {
		if _, again := seen.LoadOrStore(r.Prompt, true); again || r.Number%5 != 0 {
			return wholecalltest.Healthy
		}
		faults.Add(1)
		return wholecalltest.CutStream
	}
	provider := upstream.Start()
	defer provider.Close()

	addrs := [2]string{rig.FreeAddr(t), rig.FreeAddr(t)}
	start := func(i int) (stop func()) {
		cmd := exec.Command(binary, "serve", "--listen", addrs[i], "--upstream", provider.URL)
		cmd.Env = rig.Env(t, "WHOLECALL_TOKEN="+token)
		exited := rig.Serve(t, cmd, addrs[i])
		return func() {
			if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
				t.Error(err)
			}
			<-exited
			if !cmd.ProcessState.Success() {
				t.Errorf("replica %d: %v", i+1, cmd.ProcessState)
			}
		}
	}
	stops := [2]func(){start(0), start(1)}
	client := openai.NewClient(option.WithBaseURL("http://"+startNginx(t, nginx, addrs)+"/v1"),
		option.WithAPIKey(token), option.WithMaxRetries(0), option.WithRequestTimeout(time.Minute))

	var turns atomic.Int64
	var load sync.WaitGroup
	ctx, stopLoad := context.WithCancel(t.Context())
	defer load.Wait()
	defer stopLoad()
	for range 16 {
		load.Go(func() {
			for ctx.Err() == nil {
				n := turns.Add(1)
				if err := takeTurn(client, fmt.Sprint("file-", n)); err != nil {
					t.Errorf("turn %d was lost: %v", n, err)
					stopLoad()
				}
			}
		})
	}
	letPass := func() {
		for until := turns.Load() + 40; turns.Load() < until && ctx.Err() == nil; {
			time.Sleep(10 * time.Millisecond)
		}
	}
	for restart := range 4 {
		letPass()
		stops[restart%2]()
		letPass()
		stops[restart%2] = start(restart % 2)
	}
	letPass()
	stopLoad()
	load.Wait()

	if want := turns.Load() + faults.Load(); int64(upstream.Count()) != want {
		t.Errorf("the provider had %d requests, want %d: one a turn and one a fault", upstream.Count(), want)
	}
	t.Logf("%d turns and %d faults across 4 restarts", turns.Load(), faults.Load())
}
