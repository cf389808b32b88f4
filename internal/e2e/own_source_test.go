package e2e

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The project's own files are full of the markers that it looks for. A model
// that writes or quotes one of them must raise no alarm.
func TestOwnSourceArrivesUnchanged(t *testing.T) {
	var turn atomic.Pointer[wholecalltest.Turn]
	upstream := &wholecalltest.Upstream{
		Model:    func(*wholecalltest.Request) wholecalltest.Turn { return *turn.Load() },
		Fragment: 997, Keep: -1,
	}
	server := upstream.Start()
	defer server.Close()
	g := startProxy(t, wholecall.Route{Upstreams: []wholecall.Upstream{upstreamAt(t, server.URL)}})

	// The leaks in the files name these tools. One property is optional, so that it can be missed.
	tools := []client.Tool{{Name: "write_file", Schema: []byte(
		`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"},"mode":{"type":"string"}},"required":["path","content"]}`)}}
	for _, name := range []string{"f", "write", "store", "sum", "get_time", "get_weather"} {
		tools = append(tools, client.Tool{Name: name, Schema: []byte(`{"type":"object"}`)})
	}

	for i, file := range ownFiles(t) {
		call := wholecalltest.Call{Name: "write_file", Args: string(rawjson.Object("path", file.name, "content", file.text))}
		for _, said := range []wholecalltest.Turn{{Calls: []wholecalltest.Call{call}}, {Text: "Here it is:\n" + fenced(file.text)}} {
			turn.Store(&said)
			before := upstream.Count()
			reply, report := g.ask(t, client.Request{Dialect: dialects[i%len(dialects)], Stream: true, Tools: tools})
			sameCalls := slices.EqualFunc(reply.Calls, said.Calls, func(got client.Call, want wholecalltest.Call) bool {
				return got.Name == want.Name && got.Args == want.Args
			})
			if requests := upstream.Count() - before; requests != 1 || report.Outcome != "clean" || !sameCalls || reply.Text != said.Text {
				t.Errorf("%s with %d calls: %s after %d requests, with faults %+v", file.name, len(said.Calls), report.Outcome, requests, report.Faults)
			}
		}
	}
}

// fenced puts text in a code fence that is longer than any inside it.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + text + "\n" + fence
}

type ownFile struct{ name, text string }

// ownFiles returns the source, docs and transcripts that hold any markup at all.
func ownFiles(t *testing.T) (files []ownFile) {
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || name != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".go", ".md", ".txt"}, path.Ext(name)):
			return nil
		}
		data, err := fs.ReadFile(root, name)
		if strings.ContainsAny(string(data), "<[{") {
			files = append(files, ownFile{name, string(data)})
		}
		return err
	})
	if err != nil || len(files) < 500 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}
