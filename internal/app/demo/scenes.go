package demo

import (
	"encoding/json"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A scene is one turn, and what goes wrong with it on the first attempt.
type scene struct {
	title   string
	dialect string
	fault   wholecalltest.Fault
	calls   []wholecalltest.Call
	always  bool // it goes wrong on every attempt, so the right result is a refusal
}

var tools = []client.Tool{
	{Name: "write", Schema: json.RawMessage(`{"type":"object","required":["path","content"],` +
		`"properties":{"path":{"type":"string"},"content":{"type":"string"}}}`)},
	{Name: "shell", Schema: json.RawMessage(`{"type":"object","required":["cmd"],"properties":{"cmd":{"type":"string"}}}`)},
}

var (
	writeTests = []wholecalltest.Call{{Name: "write",
		Args: `{"path":"t.py","content":"\"\"\"Regression tests for the parser of dates.\"\"\""}`}}
	writeNote   = []wholecalltest.Call{{Name: "write", Args: `{"path":"a.md","content":"Ship it"}`}}
	removeCache = []wholecalltest.Call{{Name: "shell", Args: `{"cmd":"rm -r /srv/app/tmp/stale-cache"}`}}
	deploy      = []wholecalltest.Call{{Name: "shell", Args: `{"cmd":"app stop"}`}, {Name: "shell", Args: `{"cmd":"app start"}`}}
)

var scenes = []scene{
	{title: "A relay cuts the call, then says that it finished", dialect: "chat", fault: wholecalltest.Truncated, calls: writeTests},
	{title: "A relay restarts the call, and the copy lacks a key", dialect: "chat", fault: wholecalltest.RestartLosingKey, calls: writeNote},
	{title: "A local server stops at the first brace", dialect: "chat", fault: wholecalltest.LoneBrace, calls: writeNote},
	{title: "The token limit cuts a command, and the server closes the JSON", dialect: "anthropic", fault: wholecalltest.CappedValid, calls: removeCache},
	{title: "The stream ends between two calls", dialect: "gemini", fault: wholecalltest.CutBetweenCalls, calls: deploy},
	{title: "The socket drops inside a call", dialect: "responses", fault: wholecalltest.CutStream, calls: writeNote},
	{title: "A bridge sends the arguments twice", dialect: "bedrock", fault: wholecalltest.FullReplay, calls: writeNote},
	{title: "The model spells its call out as text", dialect: "ollama", fault: wholecalltest.TextLeak, calls: deploy[:1]},
	{title: "Nothing goes wrong", dialect: "chat", calls: writeNote},
	{title: "The call is cut on every attempt", dialect: "chat", fault: wholecalltest.Truncated, calls: removeCache, always: true},
}
