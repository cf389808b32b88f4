package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The shape of the turn. A word is one piece long, so that each has a frame to itself.
const (
	historyBytes = 64_000
	words        = 150
	argsBytes    = 2400
	pieceBytes   = 8
)

// A script is one turn in one dialect, spelled out beforehand so that playing it costs little.
type script struct {
	dialect string
	path    string
	request []byte
	turn    wholecalltest.Turn
	reply   *provider.Body
}

func word(n int) string { return fmt.Sprintf("word%03d ", n) }

// readSource returns enough of a folder's Go files to fill a history.
func readSource(dir string) (string, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return "", err
	}
	var code []byte
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		code = append(code, file...)
		if len(code) >= historyBytes {
			return string(code), nil
		}
	}
	return "", fmt.Errorf("the Go files in %s have %d bytes, and a history needs %d", dir, len(code), historyBytes)
}

// newScript spreads the start of code, which has at least historyBytes, over the history's tool results.
func newScript(dialect, code string) (*script, error) {
	resultBytes := len(sourceCode(24))
	s := &script{dialect: dialect, turn: agentTurn()}
	request := client.Request{Dialect: dialect, Stream: true, Prompt: "Make the failing test pass.", Tools: agentTools()}
	for step := 0; len(s.request) < historyBytes; step++ {
		result := code[:min(len(code), resultBytes)]
		code = code[len(result):]
		request = request.Next(pastReply(step), strings.ToValidUTF8(result, ""))
		var err error
		if s.path, s.request, err = request.Build(); err != nil {
			return nil, err
		}
	}
	target, err := url.Parse(s.path)
	if err != nil {
		return nil, err
	}
	parsed := provider.Route(target)
	if err := parsed.Parse(s.request); err != nil {
		return nil, err
	}
	call := s.turn.Calls[0]
	reply := &provider.Reply{
		ID: "bench", MessageID: "msg_bench", Text: s.turn.Text, Finish: provider.ToolCalls,
		Fragment: pieceBytes, InputTokens: historyBytes / 4, OutputTokens: 900,
	}
	reply.Calls = []provider.Call{{ID: "call_bench", ItemID: "fc_bench", Name: call.Name, Args: call.Args, Fragments: reply.Split(call.Args)}}
	s.reply = provider.Encode(parsed, reply)
	return s, nil
}

func agentTurn() wholecalltest.Turn {
	var text strings.Builder
	for n := range words {
		text.WriteString(word(n))
	}
	args := `{"path":"store/index.go","content":` + strings.TrimSuffix(provider.Quote(sourceCode(36)), `"`)
	args += strings.Repeat("/", argsBytes-len(args)-len(`"}`)) + `"}`
	return wholecalltest.Turn{Text: text.String(), Calls: []wholecalltest.Call{{Name: "write_file", Args: args}}}
}

func agentTools() (tools []client.Tool) {
	const schema = `{"type":"object","properties":{"path":{"type":"string","description":"Relative to the root of the project."},` +
		`%q:{"type":"string"},"limit":{"type":"integer","minimum":1}},"required":["path"],"additionalProperties":false}`
	for _, tool := range [][2]string{
		{"read_file", "range"}, {"write_file", "content"}, {"edit_file", "patch"}, {"list_files", "glob"},
		{"search", "pattern"}, {"run", "command"}, {"move_file", "to"}, {"diagnose", "severity"},
	} {
		tools = append(tools, client.Tool{Name: tool[0], Schema: fmt.Appendf(nil, schema, tool[1])})
	}
	return tools
}

func pastReply(step int) *client.Reply {
	const text = "I will read the next file, to see how it uses the index."
	call := client.Call{ID: fmt.Sprintf("call_%d", step), Name: "read_file", Args: fmt.Sprintf(`{"path":"store/part%d.go"}`, step)}
	return &client.Reply{Text: text, Calls: []client.Call{call}, Blocks: []*client.Block{
		{Kind: client.TextBlock, Text: text}, {Kind: client.CallBlock, Call: call},
	}}
}

// sourceCode has the quotes, tabs and line ends that make real code slow to scan as JSON.
func sourceCode(lines int) string {
	var code strings.Builder
	for n := range lines {
		fmt.Fprintf(&code, "\tindex[\"key%02d\"] = lookup(table, \"column\", offset+%02d)\n", n, n)
	}
	return code.String()
}
