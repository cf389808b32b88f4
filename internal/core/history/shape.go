package history

import "github.com/wholecall/wholecall/internal/text/rawjson"

// A Shape says how one dialect writes a conversation. It holds no policy and no state.
type Shape interface {
	Rules() Rules

	// Read fills in m from m.Raw, and appends the calls and results in it to parts.
	Read(m *Message, parts []Part) []Part

	// Edit returns p.Raw with the fields that f gives replaced.
	Edit(p *Part, f Fix) rawjson.Value

	// Result returns the answer to a call, as a block or as messages, whichever the Layout has.
	Result(call *Part, text string, failed bool) []rawjson.Value

	// Quote returns a result as the content blocks of a user message: its text
	// through Untrusted, and its images and files as they are.
	Quote(result *Part) []rawjson.Value

	// Text returns the content block for a JSON string, and User the user message for an array of blocks.
	Text(text rawjson.Value) rawjson.Value
	User(blocks rawjson.Value) rawjson.Value

	// Model returns the message in which the model says a JSON string.
	Model(text rawjson.Value) rawjson.Value

	// Remedy returns the dialect's own way to apply a kind of cure, or nil.
	Remedy(kind string) Remedy

	Habits() Habits
}

// Within returns the shape of requests that hold one of another shape under a key.
func Within(key string, inner Shape) Shape { return wrapped{inner, key} }

type wrapped struct {
	Shape
	key string
}

func (w wrapped) Rules() Rules {
	rules := w.Shape.Rules()
	rules.Envelope = w.key
	return rules
}

// Habits is empty, since the messages are those of the inner dialect.
func (wrapped) Habits() Habits { return Habits{} }

// Habits are what is needed to keep a dialect's messages apart from any request, as in a file.
type Habits struct {
	// Rank is its place, from 1, in lists that people read. It is 0 if the messages are another dialect's.
	Rank int

	// CallFinishes are the reasons with which a turn of calls ends in good order, and TextFinishes one of text.
	CallFinishes, TextFinishes []string

	// Replay returns a reply's message without what a request may not have. It may be nil.
	Replay func(message rawjson.Value) rawjson.Value

	// RequestKeys and Owns tell it from dialects that read the same messages: by keys that
	// only its requests have, and by its spelling of a call or result. Owns is nil if no other reads those.
	RequestKeys []string
	Owns        func(*Part) bool
}

// A Layout is where a dialect wants the results of calls.
type Layout uint8

const (
	// Messages has a message for each result, directly after the one with the calls.
	Messages Layout = iota
	// Blocks has all results inside the message after the one with the calls.
	Blocks
	// Items has a list entry for each call and each result, with no user message between the two.
	Items
)

// Rules are what a dialect's strict servers demand.
type Rules struct {
	Layout     Layout
	Envelope   string   // the key under which the body holds the request, if it is not the request itself
	ListKey    string   // the request's key for the conversation
	ContentKey string   // a message's key for its blocks
	StoredKeys []string // request keys which mean that the conversation starts on the server

	StringArgs   bool // arguments are JSON inside a string
	OptionalArgs bool // arguments may be absent or null
	ByName       bool // ids are optional, and results are matched by tool name
	Unpaired     bool // calls and results are not checked against each other
	Alternates   bool // user and model messages take turns
	Joins        bool // consecutive model messages count as one
}

func (r *Rules) request(body []byte) rawjson.Value {
	request := rawjson.Value(rawjson.TrimSpace(body))
	if r.Envelope != "" {
		return request.Get(r.Envelope)
	}
	return request
}

// A Role is who a message is from.
type Role uint8

// Other covers system messages and everything unknown. Tool is a message that is one result.
const (
	Other Role = iota
	User
	Model
	Tool
)

// A Message is one entry of the conversation.
type Message struct {
	Raw     rawjson.Value
	Content rawjson.Value // a string, an array of blocks or one block
	Role    Role

	// Instead is what to send in place of a reference that no server can resolve.
	Instead rawjson.Value

	Stored     bool // it stands for an entry that the server keeps
	Rich       bool // it holds something besides Content and calls, such as reasoning
	Binds      bool // it is valid only together with the next message
	EmptyCalls bool // it has an empty "tool_calls" list, which the dialect refuses

	afterBanner bool // the message before it was dropped

	index      int // in the original list
	first, end int // its range of parts
	run        int // the first of the consecutive model messages that it belongs to
	last       int // the last of the messages whose calls are answered together with its own
}

// ReadRoleAndContent fills in a message that has only those two members.
func (m *Message) ReadRoleAndContent() {
	for key, value := range m.Raw.Members() {
		switch string(key) {
		case "role":
			m.Role = RoleOf(value)
		case "content":
			m.Content = value
		}
	}
}

// A Part is a call or a result. Its values are slices of the message.
type Part struct {
	Raw            rawjson.Value
	ID, Name, Args rawjson.Value

	IsResult bool
	FreeForm bool // a call whose input is not JSON arguments
	Optional bool // a call that needs neither an id nor a result
	Late     bool // a result behind other content, where results must come first
	Async    bool // a call whose results may come at any later time
	Interim  bool // a result that more for the same call may follow

	placed        bool // a result that may stay where it is
	message       int
	mate          int // the part that answers it or that it answers, or none
	sequelOf      int // the call to whose earlier result it adds, or none
	edited, newID rawjson.Value
}

const none = -1

// A Fix holds new values for a part's fields. An absent one stays as it is.
type Fix struct{ ID, Name, Args rawjson.Value }

// Apply returns the object v with f's values under the given keys.
func (f Fix) Apply(v rawjson.Value, idKey, nameKey, argsKey string) rawjson.Value {
	if f.ID != nil {
		v = v.With(idKey, f.ID)
	}
	if f.Name != nil {
		v = v.With(nameKey, f.Name)
	}
	if f.Args != nil {
		v = v.With(argsKey, f.Args)
	}
	return v
}

// Fields reads the id, name and arguments of p from the object v, in one pass.
// An empty key is not looked for.
func (p *Part) Fields(v rawjson.Value, idKey, nameKey, argsKey string) {
	for key, value := range v.Members() {
		switch string(key) {
		case "":
		case idKey:
			p.ID = value
		case nameKey:
			p.Name = value
		case argsKey:
			p.Args = value
		}
	}
}

// RoleOf reads the two role names that most dialects share.
func RoleOf(role rawjson.Value) Role {
	switch string(role.Bytes()) {
	case "user":
		return User
	case "assistant":
		return Model
	}
	return Other
}

func (p *Part) current() rawjson.Value {
	if p.edited != nil {
		return p.edited
	}
	return p.Raw
}
