// Package provider is the provider's side of each dialect: it parses requests
// and spells out replies, healthy or not. It shares no code with the guard, so
// that the two cannot agree on a mistake.
package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// The dialects.
const (
	Chat      = "chat"
	Responses = "responses"
	Anthropic = "anthropic"
	Gemini    = "gemini"
	Ollama    = "ollama"
	Bedrock   = "bedrock"

	Interactions = "interactions"
)

// Dialects lists them all.
var Dialects = []string{Chat, Responses, Anthropic, Gemini, Ollama, Bedrock, Interactions}

// A Request is a request for one turn, in any dialect.
type Request struct {
	Dialect string
	Model   string
	Stream  bool
	Cap     int // the output token limit, or 0
	Tools   []Tool
	History []Item

	// Instructions is the system prompt of Responses and Interactions, which a later turn does not inherit.
	Instructions string

	NoCalls  bool     // tool_choice forbids calls
	MustCall bool     // tool_choice demands one
	Serial   bool     // it forbids parallel calls
	Allowed  []string // the only tools that tool_choice permits

	Thinks bool // it asks for reasoning

	// Preamble is what Claude reads before the messages: the system prompt, and then each tool.
	Preamble []json.RawMessage
	// DropsUnbound is set if thinking that is bound to another conversation is to be dropped, not refused.
	DropsUnbound bool

	Resumable   bool   // Anthropic: the turn may be paused at its cap
	ResumeToken string // Anthropic: the paused turn to go on with

	Store      bool   // keep the response: a stored one, or a part of an Anthropic thread
	Background bool   // Responses: it runs on without its client
	Previous   string // the id of the kept response that this one follows
	Fixed      string // Anthropic: the settings that may not change within a thread

	Path   string
	Header http.Header
	Body   []byte

	// Flaw is something in the history that a strict provider refuses on sight.
	Flaw string

	wantsUsage bool // Chat: stream_options.include_usage
	framing    framing
	place      Place // of the part of the body that is being parsed
}

// A Tool is a tool that a request declares.
type Tool struct {
	Name      string
	Namespace string
	Schema    json.RawMessage
	FreeForm  bool
	OpenAPI   bool // Gemini: the schema is in parameters, which has few keywords
}

// Tool returns the declared tool of that name, or the zero Tool.
func (r *Request) Tool(name string) Tool {
	for _, t := range r.Tools {
		if t.Name == name {
			return t
		}
	}
	return Tool{}
}

// A Kind says what an Item is.
type Kind int

// The kinds of item.
const (
	System Kind = iota
	User
	Result
	Reference // to a stored item, by ItemID
	Reasoning
	Text // the assistant's
	Called
)

// An Item is one part of a conversation. Message boundaries are mostly left
// out, since clients merge and split messages when they replay them.
type Item struct {
	Kind      Kind
	Text      string // for a call, its arguments
	ID, Name  string // of a call, or of the call that a result answers
	ItemID    string // Responses
	Signature string
	FreeForm  bool
	IsError   bool

	Place    Place
	Opens    bool // it begins a message that may not come between a call and its result
	Reasoned bool // Chat: its message has reasoning_content
	Stored   bool // it comes from the provider's own store
}

// A Place is the index of a message or input item, and of a block in it.
type Place struct{ Message, Block int }

// ByModel reports whether the item is part of the model's output.
func (it Item) ByModel() bool { return it.Kind >= Reasoning }

// framing is how a stream's events are put on the wire, where a dialect has a choice.
type framing int

const (
	usual       framing = iota
	jsonArray           // Gemini without alt=sse
	awsEnvelope         // Anthropic through Bedrock's invoke
)

// Route returns the start of a Request from its URL, or nil if that is no dialect's.
func Route(u *url.URL) *Request {
	path := strings.TrimSuffix(u.Path, "/")
	r := &Request{Path: u.Path}
	head, last := cutLast(path, "/")
	model, verb := cutLast(last, ":")
	_, awsModel, aws := strings.Cut(head, "/model/")
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		r.Dialect = Chat
		_, deployment, _ := strings.Cut(path, "/deployments/")
		r.Model, _, _ = strings.Cut(deployment, "/")
	case last == "responses":
		r.Dialect = Responses
	case last == "interactions":
		r.Dialect = Interactions
	case strings.HasSuffix(path, "/v1/messages"):
		r.Dialect = Anthropic
	case verb == "rawPredict" || verb == "streamRawPredict":
		r.Dialect, r.Model, r.Stream = Anthropic, model, verb == "streamRawPredict"
	case aws && (last == "invoke" || last == "invoke-with-response-stream"):
		r.Dialect, r.Model, r.Stream, r.framing = Anthropic, awsModel, last != "invoke", awsEnvelope
	case aws && (last == "converse" || last == "converse-stream"):
		r.Dialect, r.Model, r.Stream = Bedrock, awsModel, last != "converse"
	case verb == "generateContent" || verb == "streamGenerateContent":
		r.Dialect, r.Model, r.Stream = Gemini, model, verb != "generateContent"
		if u.Query().Get("alt") != "sse" {
			r.framing = jsonArray
		}
	case strings.HasSuffix(path, "/api/chat"):
		r.Dialect = Ollama
	default:
		return nil
	}
	return r
}

func cutLast(s, separator string) (before, after string) {
	at := strings.LastIndex(s, separator)
	if at < 0 {
		return s, ""
	}
	return s[:at], s[at+len(separator):]
}

// Parse fills in the rest of the request from its body.
func (r *Request) Parse(body []byte) error {
	r.Body = body
	if err := codecs[r.Dialect].parse(r); err != nil {
		return fmt.Errorf("the body is not a valid %s request: %w", r.Dialect, err)
	}
	if len(r.History) == 0 && r.Previous == "" && r.Flaw == "" {
		return errors.New("the request holds no messages")
	}
	return nil
}

func (r *Request) add(it Item) {
	it.Place = r.place
	r.History = append(r.History, it)
}

// say adds a message's text under its role.
func (r *Request) say(role, text string) {
	switch role {
	case "assistant", "model":
		r.add(Item{Kind: Text, Text: text})
	case "system", "developer":
		r.add(Item{Kind: System, Text: text})
	default:
		r.add(Item{Kind: User, Text: text})
	}
}

// sayBlock is say for the dialects that refuse a blank text block.
func (r *Request) sayBlock(role, text string) {
	if strings.TrimSpace(text) == "" {
		r.Flaw = "text content blocks must be non-empty"
	}
	r.say(role, text)
}

// choose records a tool_choice: its mode in any dialect's words, and the tools it names.
func (r *Request) choose(mode string, names ...string) {
	switch strings.ToLower(mode) {
	case "none":
		r.NoCalls = true
	case "required", "any", "tool", "function", "custom":
		r.MustCall = true
	}
	for _, name := range names {
		if name != "" {
			r.Allowed = append(r.Allowed, name)
		}
	}
}
