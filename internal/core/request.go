package core

import "encoding/json"

// A Request is what the guard needs to know of a client's request.
// None of its slices points into Body.
type Request struct {
	Body   *Body
	Path   string // escaped, as the client sent it
	Query  string
	Model  string
	Stream bool

	Terms

	Cap int // the output token limit; 0 for none

	// Binding is what the request ties its output to before any event says so: BindOpaque
	// where a signature may still come for output that has been shown.
	Binding Binding
	// Resumes is set if the guard asked the provider for resumption tokens, which the client must then not see.
	Resumes bool

	// NamesState is set if the request refers to something that its provider keeps, so that no other upstream could answer it.
	NamesState bool

	// NoCures lists the rejections that the client asked to get, which are therefore never cured.
	NoCures FaultKinds
	// OnlyStreams is set if the turn cannot be asked unstreamed.
	OnlyStreams bool
	// ParserMaySlip is set where servers parse calls out of the model's text as it streams, so that a slip may be the parser's.
	ParserMaySlip bool

	// ServerMayAct is set if the server may act on the request, so that sending it twice could act twice.
	ServerMayAct bool

	// BodySigned is set if a signature covers the body, which therefore cannot be changed.
	BodySigned bool

	Client Client
}

// Terms are the parts of a request that its replies are judged by. A captured turn keeps them, so that it can be
// judged again. The journal stores them by their Go names and a report by their JSON names, so neither may change.
type Terms struct {
	Tools Tools `json:"tools,omitempty"`

	// Namespaces has the namespace of each of Tools, or "". It is nil where they are not known.
	Namespaces []string `json:"namespaces,omitempty"`
	// MoreTools is set if the model may know tools that Tools does not list:
	// stored with the provider, or loaded on demand. No name is then undeclared.
	MoreTools bool `json:"more_tools,omitempty"`
	// Withdrawn names tools that the history has taken back. They are undeclared, even where MoreTools is set.
	Withdrawn []string `json:"withdrawn,omitempty"`

	Serial   bool     `json:"serial,omitempty"`    // the request allows one call a turn
	MustCall bool     `json:"must_call,omitempty"` // tool_choice demands a call
	NoCalls  bool     `json:"no_calls,omitempty"`  // tool_choice forbids calls
	Allowed  []string `json:"allowed,omitempty"`   // the only tools that tool_choice permits; nil for any

	Choices    int  `json:"choices,omitempty"`     // how many answers are asked for; 0 means 1
	JSONOutput bool `json:"json_output,omitempty"` // the text itself is to be JSON

	// Storage says who keeps the conversation, and so how the turn can be asked again.
	Storage Storage `json:"storage,omitempty"`

	// ClientResumes is set if the client asked the provider for resumption tokens.
	// A capped turn is then the client's to go on with, and reaches it unedited.
	ClientResumes bool `json:"client_resumes,omitempty"`
}

// A Client holds what is known of how a program treats errors.
type Client struct {
	Retries502 bool // it retries HTTP 502 whatever the response's headers say

	// It keeps from the person every error in an open stream, or those that it may retry. Our message then goes out as text first.
	HidesErrors, HidesPassingErrors bool
}

// A Tool is a declared tool that the client runs.
type Tool struct {
	Name     string  `json:"name"`   // for a built-in tool without a name, its type
	Schema   []byte  `json:"schema"` // of the arguments; nil for a built-in or free-form tool
	FreeForm bool    `json:"free_form,omitempty"`
	Grammar  Grammar `json:"grammar,omitzero"` // of a free-form tool's input; the zero Grammar if it declares none
}

// toolJSON is a Tool whose Schema is written as it stands, and not in base64.
type toolJSON struct {
	*toolFields
	Schema json.RawMessage `json:"schema,omitempty"`
}

type toolFields Tool

// MarshalJSON implements json.Marshaler.
func (t Tool) MarshalJSON() ([]byte, error) {
	return json.Marshal(toolJSON{(*toolFields)(&t), t.Schema})
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Tool) UnmarshalJSON(data []byte) error {
	read := toolJSON{toolFields: (*toolFields)(t)}
	err := json.Unmarshal(data, &read)
	t.Schema = read.Schema
	return err
}

// A Grammar says which inputs a free-form tool takes.
type Grammar struct {
	Syntax     string `json:"syntax"` // "lark" or "regex"
	Definition string `json:"definition"`
}

// Tools are the tools that a request declares.
type Tools []Tool

// Find returns the tool of that name, or nil.
func (t Tools) Find(name string) *Tool {
	for i := range t {
		if t[i].Name == name {
			return &t[i]
		}
	}
	return nil
}

// Has reports whether a tool of that name is declared.
func (t Tools) Has(name string) bool { return t.Find(name) != nil }

// Names returns the tools' names.
func (t Tools) Names() []string {
	names := make([]string, len(t))
	for i, tool := range t {
		names[i] = tool.Name
	}
	return names
}

// MayCall reports whether the model may know any tool.
func (r *Request) MayCall() bool { return len(r.Tools) > 0 || r.MoreTools }

// A Change describes how a retry differs from the client's request. The zero Change is none.
type Change struct {
	Feedback *Feedback
	Cap      int // a new output token limit
	// Continue holds what the client has been shown, where some of it is bound by BindItem or
	// BindPrefix. The request is to go on from these blocks. Feedback follows them, and then has no Text.
	Continue []Block

	// Unstreamed asks for the reply as one document, since a server's streaming parser loses bytes that its
	// plain one keeps. The client still gets a stream: see Encoder.NextAttempt and PathUnstreamer.
	Unstreamed bool
}

// Feedback is appended to a private copy of the conversation.
type Feedback struct {
	// Text is what the model said before its calls, and Reasoning what it thought, unsigned. Both may be empty.
	Text, Reasoning string
	ReasoningKey    string // Ending.ReasoningKey of the failed attempt

	// Calls are the failed turn's calls, each with an id, a name and arguments
	// that are one JSON object (or free-form), and Results the error text for each.
	Calls   []Call
	Results []string

	// Note is set where there is no call to answer, and goes in a user message.
	Note string
}
