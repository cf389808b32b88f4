package event

// A Request is what the guard needs to know of a client's request.
// Its slices point into Body, until it is packed.
type Request struct {
	Body   *Body
	Path   string // escaped, as the client sent it
	Query  string
	Model  string
	Stream bool

	Tools []Tool

	// MoreTools is set if the model may know tools that Tools does not list:
	// stored with the provider, or loaded on demand. No name is then undeclared.
	MoreTools bool

	MustCall bool     // tool_choice demands a call
	NoCalls  bool     // tool_choice forbids calls
	Allowed  []string // the only tools that tool_choice permits; nil for any

	Cap        int  // the output token limit; 0 for none
	Choices    int  // how many answers are asked for; 0 means 1
	JSONOutput bool // the text itself is to be JSON

	// Signed is set if the request turns on signed or encrypted reasoning, or a stored response.
	Signed bool

	// Stored is set if the provider is to keep the response, so that the next request can name its id.
	Stored bool

	// Acts is set if the server may act on the request, so that sending it twice could act twice.
	Acts bool

	// Frozen is set if a signature covers the body, which therefore cannot be changed.
	Frozen bool

	// Insistent is set if the client retries HTTP 502 whatever the response's headers say.
	Insistent bool
}

// A Tool is a declared tool that the client runs.
type Tool struct {
	Name     string // for a built-in tool without a name, its type
	Schema   []byte // JSON Schema of the arguments; nil for a built-in or free-form tool
	FreeForm bool
}

// A Change describes how a retry differs from the client's request. The zero Change is none.
type Change struct {
	Feedback *Feedback
	Cap      int // a new output token limit

	// Careful asks for the dialect's most reliable way of producing a call, such
	// as not streaming it. A dialect that has none ignores it.
	Careful bool
}

// Feedback is appended to a private copy of the conversation.
type Feedback struct {
	// Text is what the model said before its calls, and Reasoning what it thought, unsigned. Both may be empty.
	Text, Reasoning string

	// Calls are the failed turn's calls, each with an id, a name and arguments
	// that are one JSON object (or free-form), and Results the error text for each.
	Calls   []Call
	Results []string

	// Note is set where there is no call to answer, and goes in a user message.
	Note string
}
