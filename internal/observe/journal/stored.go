package journal

import "github.com/wholecall/wholecall"

// A storedWire is a wholecall.Wire as gob encodes it. Gob matches fields by name, so the names
// and types here are the journal's format: a field may be added, but never renamed, retyped or removed.
type storedWire struct {
	Tools      []storedTool
	MoreTools  bool
	MustCall   bool
	NoCalls    bool
	Allowed    []string
	Choices    int
	JSONOutput bool

	Hold, Schema, Leaks                 string
	Rules                               []storedRule
	MaxCalls, MaxNesting, MaxWhitespace int

	Request   []byte
	Responses []storedBody
	Sent      storedBody
	Redacted  bool

	// Records of the first release lack the rest.
	Serial, ClientResumes bool
	Edition               int
	LeakFormats           []storedLeakFormat
	Namespaces            []string
}

type storedTool struct {
	Name     string
	Schema   []byte
	FreeForm bool
}

type storedRule struct {
	Match, Repair, Schema string
	Deny                  bool
}

type storedLeakFormat struct{ Name, Open, Close, Like string }

type storedBody struct {
	ContentType                 string
	Bytes                       []byte
	Broken, EOFIsClean, Clipped bool
}

func storeWire(w *wholecall.Wire) *storedWire {
	return &storedWire{
		MoreTools: w.MoreTools, MustCall: w.MustCall, NoCalls: w.NoCalls, Allowed: w.Allowed, Choices: w.Choices, JSONOutput: w.JSONOutput,
		Hold: string(w.Hold), Schema: string(w.Schema), Leaks: string(w.Leaks),
		MaxCalls: w.MaxCalls, MaxNesting: w.MaxNesting, MaxWhitespace: w.MaxWhitespace,
		Request: w.Request, Responses: convert(w.Responses, storeBody), Sent: storeBody(w.Sent), Redacted: w.Redacted,
		Serial: w.Serial, ClientResumes: w.ClientResumes, Edition: w.Edition, Namespaces: w.Namespaces,
		Tools: convert(w.Tools, func(t wholecall.Tool) storedTool {
			return storedTool{Name: t.Name, Schema: t.Schema, FreeForm: t.FreeForm}
		}),
		Rules: convert(w.Rules, func(r wholecall.ToolRule) storedRule {
			return storedRule{Match: r.Match, Repair: string(r.Repair), Schema: string(r.Schema), Deny: r.Deny}
		}),
		LeakFormats: convert(w.LeakFormats, func(f wholecall.LeakFormat) storedLeakFormat {
			return storedLeakFormat{Name: f.Name, Open: f.Open, Close: f.Close, Like: f.Like}
		}),
	}
}

func (w *storedWire) wire() *wholecall.Wire {
	return &wholecall.Wire{
		MoreTools: w.MoreTools, MustCall: w.MustCall, NoCalls: w.NoCalls, Allowed: w.Allowed, Choices: w.Choices, JSONOutput: w.JSONOutput,
		Hold: wholecall.Hold(w.Hold), Schema: wholecall.SchemaMode(w.Schema), Leaks: wholecall.LeakMode(w.Leaks),
		MaxCalls: w.MaxCalls, MaxNesting: w.MaxNesting, MaxWhitespace: w.MaxWhitespace,
		Request: w.Request, Responses: convert(w.Responses, storedBody.body), Sent: w.Sent.body(), Redacted: w.Redacted,
		Serial: w.Serial, ClientResumes: w.ClientResumes, Edition: w.Edition, Namespaces: w.Namespaces,
		Tools: convert(w.Tools, func(t storedTool) wholecall.Tool {
			return wholecall.Tool{Name: t.Name, Schema: t.Schema, FreeForm: t.FreeForm}
		}),
		Rules: convert(w.Rules, func(r storedRule) wholecall.ToolRule {
			return wholecall.ToolRule{Match: r.Match, Repair: wholecall.RepairMode(r.Repair), Schema: wholecall.SchemaMode(r.Schema), Deny: r.Deny}
		}),
		LeakFormats: convert(w.LeakFormats, func(f storedLeakFormat) wholecall.LeakFormat {
			return wholecall.LeakFormat{Name: f.Name, Open: f.Open, Close: f.Close, Like: f.Like}
		}),
	}
}

func storeBody(b wholecall.Body) storedBody {
	return storedBody{ContentType: b.ContentType, Bytes: b.Bytes, Broken: b.Broken, EOFIsClean: b.EOFIsClean, Clipped: b.Clipped}
}

func (b storedBody) body() wholecall.Body {
	return wholecall.Body{ContentType: b.ContentType, Bytes: b.Bytes, Broken: b.Broken, EOFIsClean: b.EOFIsClean, Clipped: b.Clipped}
}

func convert[From, To any](list []From, one func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, one(item))
	}
	return converted
}
