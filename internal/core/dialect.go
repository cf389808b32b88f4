package core

import "net/http"

// A Dialect maps one provider API to events and back. It holds no policy and no state.
type Dialect interface {
	Name() string

	// Match reports whether a POST to the escaped path is a turn in this dialect.
	Match(path string) bool

	// Parse fills in r from its Body, which is one valid JSON object, its Path and
	// its Query. It reports false for a request that is to be forwarded unguarded.
	Parse(r *Request) bool

	// Rewrite returns r's body with c applied and all other bytes as they were.
	Rewrite(r *Request, c Change) []byte

	// Retarget returns the path and body that ask another model the same thing.
	Retarget(path string, body []byte, model string) (string, []byte)

	// Authorize puts an API key where this dialect's servers look for it.
	Authorize(h http.Header, path, key string)

	// Recognize reports whether a captured response, of which head is the start, is in this dialect.
	Recognize(head []byte) bool

	// NewDecoder returns a Decoder for one attempt's 2xx reply. Servers mislabel
	// bodies, so it is also given their first bytes: at least one that is not
	// white space, unless the body has none. Offline, r has no Body or Path and
	// head is the whole body. Before calls are released, a Decoder also reads the
	// Encoder's last bytes, so it must cope with a stream joined between two frames.
	NewDecoder(r *Request, contentType string, head []byte) Decoder

	// NewEncoder returns an Encoder for a turn whose upstream reply is a stream, or else one document.
	NewEncoder(r *Request, streamed bool) Encoder

	// ReadError reads the body of an HTTP error. It sets Reason, and sets Fault to
	// ServerParseError if the server failed to parse the model's call.
	ReadError(status int, body []byte) Ending

	// ErrorBody returns f as the JSON body of an HTTP error, adding to h any header that clients need.
	ErrorBody(h http.Header, f Failure) []byte
}

// A Decoder turns one attempt's response into events.
type Decoder interface {
	// Streams reports whether the reply is a stream, and not one document.
	Streams() bool

	// Split returns the length of the first whole frame in data, or 0 if there is
	// none yet. After a 0, the next call has the same data and more.
	Split(data []byte) int

	// Decode emits a frame's events. It reports true once nothing that follows
	// can matter: after the terminal event, an error or an unreadable frame.
	Decode(frame []byte, emit func(*Event)) (done bool)

	// End is called once, last. rest is what followed the last whole frame, which
	// for a document is everything; it is nil if Decode reported done.
	End(rest []byte, emit func(*Event)) Ending
}

// An Encoder writes the one response that the client sees, across all attempts.
// Its methods append to dst, and keep none of their arguments' slices. An
// Encoder for a document appends nothing before Close.
type Encoder interface {
	// Streams reports whether the client gets a stream, and ContentType its media type.
	Streams() bool
	ContentType() string

	// NextAttempt says that events now come from another attempt, although some bytes
	// have been sent: ids and numbering must carry on from those. The reply may be a stream or a document.
	NextAttempt()

	// Pass forwards an event other than a CallPart or a Tail, as it came wherever possible.
	Pass(dst []byte, e *Event) []byte

	// Say adds Text or Reasoning to the open block of that kind, or else to a new one.
	// It may stand in for part of an event that is not passed.
	Say(dst []byte, kind Kind, text []byte) []byte

	// Call writes a whole call, in pieces of at most MaxPiece bytes where the dialect has pieces.
	Call(dst []byte, c *Call) []byte

	// KeepAlive writes something harmless, or nothing if the dialect has no such thing yet.
	KeepAlive(dst []byte) []byte

	// Close ends the response, closing any open block.
	Close(dst []byte, c Closing) []byte

	// Fail ends a stream with an error. It never mentions a call, even one that Call has written.
	Fail(dst []byte, f Failure) []byte
}

// A ChoiceSayer is an Encoder of several choices that can Say something in any of them.
// Long held text is then kept without its frames.
type ChoiceSayer interface {
	SayIn(dst []byte, choice int, kind Kind, text []byte) []byte
}

// A Resumer is a Decoder whose provider can go on from the exact bytes at which a reply stopped.
type Resumer interface {
	// Resume follows an End that was Resumable. It returns the request for the rest of the reply
	// to r, which is the request that was last sent. The Decoder then takes that request's reply
	// as more of the same one: it emits no event twice, keeps its numbering, and has End called
	// again. The Tail events so far are dropped, and so are bytes after the last whole frame.
	Resume(r *Request) Outgoing
}

// An Outgoing is one of a turn's requests to an upstream. They all have the client's headers.
type Outgoing struct {
	Method      string
	Path, Query string // in place of the Request's, unless Path is empty
	Body        []byte // nil for the Request's own or, in a resumption, for none
}

// A ResumeAsker is a Dialect whose provider resumes only the replies to requests that asked for it.
type ResumeAsker interface {
	// AskToResume returns r's body with that added, and adds what is needed to h.
	// It returns nil, and leaves h alone, if r cannot ask or already does.
	AskToResume(r *Request, h http.Header) []byte
}

// MaxPiece is the most argument text that goes out in one event.
const MaxPiece = 32 << 10

// Document holds the methods that every Encoder of one JSON document shares. It
// is never opened early, so it has no keep-alive and no error of its own.
type Document struct{}

// Streams implements Encoder.
func (Document) Streams() bool { return false }

// ContentType implements Encoder.
func (Document) ContentType() string { return "application/json" }

// NextAttempt implements Encoder.
func (Document) NextAttempt() {}

// KeepAlive implements Encoder.
func (Document) KeepAlive(dst []byte) []byte { return dst }

// Fail implements Encoder.
func (Document) Fail(dst []byte, _ Failure) []byte { return dst }
