package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// maxFlaws is how many flaws are listed for one response.
const maxFlaws = 32

// A Reply is what a client made of a response.
type Reply struct {
	ID        string
	Text      string
	Reasoning string
	Calls     []Call // every call that was begun, whole or not

	Finished bool   // the response reached its dialect's end, with no error
	Reason   string // its finish reason; for Responses, the status or why it is incomplete
	Error    string // the message of an HTTP error or an error event
	Code     any    // that error's code, as its JSON has it

	// Flaws lists the breaches of the dialect's grammar. Arguments that are not JSON are no flaw.
	Flaws []string

	InputTokens, OutputTokens int

	// Blocks is the turn in order, which is what Next replays.
	Blocks []*Block

	Status          int
	Header, Trailer http.Header
	Raw             []byte
	Broken          error // why the body could not be read to its end
}

// A Call is a tool call as the client put it together.
type Call struct {
	ID, Name, Namespace string
	Args                string
	FreeForm            bool
}

// Valid reports whether the call can be run: it has a name, and its arguments are a JSON object or free-form.
func (c Call) Valid() bool {
	return c.Name != "" && (c.FreeForm || strings.HasPrefix(strings.TrimSpace(c.Args), "{") && json.Valid([]byte(c.Args)))
}

// input returns the arguments for a dialect that replays them as an object. Broken ones stay a string.
func (c Call) input() any {
	if json.Valid([]byte(c.Args)) {
		return json.RawMessage(c.Args)
	}
	return c.Args
}

// A Kind says what a Block is.
type Kind int

// The kinds of block.
const (
	OtherBlock Kind = iota // such as a tool that the server ran; it is not replayed
	ReasoningBlock
	TextBlock
	CallBlock
)

// A Block is one part of a turn.
type Block struct {
	Kind      Kind
	Text      string
	Call      Call
	Signature string
	ItemID    string // Responses

	content []byte // the text or the arguments so far
	closed  bool
}

// Read reads the body of a successful response.
func Read(dialect string, stream bool, contentType string, body []byte) *Reply {
	r := &Reply{Raw: body}
	switch d, ok := dialects[dialect]; {
	case !ok:
		r.flaw("there is no dialect named %q", dialect)
	case stream:
		d.stream(r, contentType, body)
	case !r.failed(body):
		d.document(r, body)
	}
	r.Finished = r.Finished && r.Error == ""
	if !r.Finished && r.Error == "" {
		r.flaw("the response ends with neither a finish nor an error")
	}
	r.gather(dialect != "gemini" && dialect != "cloudcode" && dialect != "ollama")
	return r
}

func (r *Reply) gather(needsIDs bool) {
	var text, reasoning strings.Builder
	ids := map[string]bool{}
	for _, b := range r.Blocks {
		b.Text = string(b.content)
		switch b.Kind {
		case TextBlock:
			text.WriteString(b.Text)
		case ReasoningBlock:
			reasoning.WriteString(b.Text)
		case CallBlock:
			b.Call.Args, b.Text = cmp.Or(b.Text, b.Call.Args), ""
			r.Calls = append(r.Calls, b.Call)
			r.require(b.Call.Name != "", "a call has no name")
			r.require(b.Call.ID != "" || !needsIDs, "a call has no id")
			r.require(b.Call.ID == "" || !ids[b.Call.ID], "two calls have one id")
			ids[b.Call.ID] = true
		}
		b.content = nil
	}
	r.Text, r.Reasoning = text.String(), reasoning.String()
}

func (r *Reply) flaw(format string, args ...any) {
	if flaw := fmt.Sprintf(format, args...); len(r.Flaws) < maxFlaws && !slices.Contains(r.Flaws, flaw) {
		r.Flaws = append(r.Flaws, flaw)
	}
}

// require notes a flaw unless ok, and returns ok.
func (r *Reply) require(ok bool, flaw string) bool {
	if !ok {
		r.flaw("%s", flaw)
	}
	return ok
}

func (r *Reply) decode(data []byte, into any) bool {
	err := json.Unmarshal(data, into)
	if err != nil {
		r.flaw("cannot decode an event or document: %v", err)
	}
	return err == nil
}

// identify takes the response's id, which must not change.
func (r *Reply) identify(id string) {
	r.require(id == "" || r.ID == "" || id == r.ID, "the response id changes")
	r.ID = cmp.Or(r.ID, id)
}

func (r *Reply) open(kind Kind) *Block {
	b := &Block{Kind: kind}
	r.Blocks = append(r.Blocks, b)
	return b
}

// write adds text to the last block if that is of the same kind and unsigned, and otherwise to a new one.
func (r *Reply) write(kind Kind, text string) {
	if text == "" {
		return
	}
	if n := len(r.Blocks); n == 0 || r.Blocks[n-1].Kind != kind || r.Blocks[n-1].Signature != "" {
		r.open(kind)
	}
	r.Blocks[len(r.Blocks)-1].add(text)
}

func (b *Block) add(text string) { b.content = append(b.content, text...) }

// failed takes the message from an error in any dialect's shape, and reports whether data is one.
func (r *Reply) failed(data []byte) bool {
	var shape struct{ Error, Message any }
	if json.Unmarshal(data, &shape) != nil {
		return false
	}
	nested, _ := shape.Error.(object)
	for _, candidate := range []any{nested["message"], shape.Error, shape.Message} {
		if message, ok := candidate.(string); ok && message != "" {
			r.Error, r.Code = message, nested["code"]
			return true
		}
	}
	return false
}
