package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// An Area is a part of a response.
type Area uint8

// The areas. Those from InCall on belong to a call.
const (
	Nowhere Area = iota
	AtEnd        // the response stops here, and no call is cut
	InText
	InCall // the call as a whole, or how it was framed
	InID
	InName
	InArguments
)

// A Mark is the place of a fault.
type Mark struct {
	Area     Area
	Call     int  // counted from 1; 0 outside the calls
	From, To int  // bytes of the text or of the arguments
	Cut      bool // the arguments break off at To
}

// Place finds a fault of the turn r in the response that had it.
func Place(r *wholecall.Report, f wholecall.Fault, response inspect.Result) Mark {
	kind := core.FaultKind(f.Kind)
	switch {
	case 1 <= f.Call && f.Call <= len(response.Calls):
		m := placeInCall(f, response.Calls[f.Call-1])
		if m.Area >= InCall {
			m.Call = f.Call
		}
		return m
	case len(response.Calls) == 1 && areas[kind] != Nowhere: // a decoder's mend names no call
		return Mark{Area: areas[kind], Call: 1}
	case kind == core.TextLeak && r.Wire != nil:
		return placeLeak(inspect.Rules(r.Wire), response.Text)
	}
	return placeAtEnd(kind)
}

// isEnding reports whether kind is about where and how a response stopped.
func isEnding(kind core.FaultKind) bool {
	switch kind {
	case core.ConnectFailed, core.HTTPError, core.SignedSplice:
		return false
	case core.TokenCap, core.ContentFilter, core.ServerParseError, core.FinishMismatch, core.FinishMultiple, core.TerminatorMissing:
		return true
	}
	return kind.Transport()
}

func placeAtEnd(kind core.FaultKind) Mark {
	if isEnding(kind) {
		return Mark{Area: AtEnd}
	}
	return Mark{}
}

func placeLeak(rules judge.Rules, text string) Mark {
	watcher := judge.WatchLeaks(rules.Request, rules.Policy)
	if watcher == nil {
		return Mark{}
	}
	watcher.Write([]byte(text))
	if found, ok := watcher.End(); ok {
		return Mark{Area: InText, From: found.Offset, To: len(text)}
	}
	return Mark{} // it is in the reasoning
}

// areas has the kinds of fault in a call that are not in its arguments.
var areas = map[core.FaultKind]Area{
	core.UnknownTool: InName, core.DeniedTool: InName, core.ToolChoice: InName, core.NameMissing: InName,
	core.NameRepeated: InName, core.NameSplit: InName, core.NameLate: InName, core.MarkupInName: InName,
	core.NameSpace: InName, core.NameCase: InName, core.NamespaceUndeclared: InName, core.NamespaceFlattened: InName,

	core.IDMissing: InID, core.IDUnstable: InID, core.IDDuplicate: InID,

	core.IndexReused: InCall, core.IndexMissing: InCall, core.IndexOffset: InCall, core.ArgsObject: InCall, core.ArgsInStart: InCall,
	core.ViewsDisagree: InCall, core.CallRepeated: InCall, core.CopiesDespiteSerial: InCall,
}

func placeInCall(f wholecall.Fault, c inspect.Call) Mark {
	kind, end := core.FaultKind(f.Kind), len(c.Raw)
	isJSON := !c.FreeForm && json.Valid(c.Raw)
	switch {
	case areas[kind] != Nowhere:
		return Mark{Area: areas[kind]}
	case isEnding(kind) && (isJSON || end == 0): // a response that breaks off before or after a call's arguments has not cut them
		return Mark{Area: AtEnd}
	case kind == core.Runaway: // the mark is where the white space begins
		end = len(bytes.TrimRight(c.Raw[:min(cmp.Or(f.Offset, end), end)], " \t\r\n"))
		return Mark{Area: InArguments, From: end, To: end, Cut: true}
	case end == 0:
		return Mark{Area: InCall}
	case isEnding(kind) || kind == core.Truncated:
		return Mark{Area: InArguments, From: end, To: end, Cut: true}
	case kind == core.SchemaViolation || f.Path != "" && (kind.Slip() || f.Mended && isJSON && f.Offset == 0):
		return placeValue(c, f.Path)
	case f.Offset > 0 || kind == core.Malformed && !isJSON && !c.FreeForm:
		return placeOffset(kind, min(f.Offset, end), c)
	case f.Mended && c.Args != nil && !bytes.Equal(c.Raw, c.Args):
		return placeDropped(c)
	}
	return Mark{Area: InCall}
}

// placeOffset marks the byte at an offset, or the rest if all of that was dropped.
func placeOffset(kind core.FaultKind, at int, c inspect.Call) Mark {
	if c.Args != nil && bytes.Equal(bytes.TrimSpace(c.Raw[:at]), bytes.TrimSpace(c.Args)) {
		return Mark{Area: InArguments, From: at, To: len(c.Raw)}
	}
	if kind == wholecall.FaultControlChars { // the offset is that of the string
		at += max(bytes.IndexFunc(c.Raw[at:], func(r rune) bool { return r < ' ' }), 0)
	}
	return Mark{Area: InArguments, From: at, To: min(at+1, len(c.Raw))}
}

// placeDropped marks what came before the arguments that were kept, or else all that came.
func placeDropped(c inspect.Call) Mark {
	if at := bytes.LastIndex(c.Raw, c.Args); at > 0 {
		return Mark{Area: InArguments, To: at}
	}
	return Mark{Area: InArguments, To: len(c.Raw)}
}

// placeValue marks the value that a JSON Pointer names. If the arguments had to be mended first, it looks for that value's bytes.
func placeValue(c inspect.Call, pointer string) Mark {
	whole := Mark{Area: InArguments, To: len(c.Raw)}
	if value, ok := rawjson.Parse(c.Raw); ok {
		value = follow(value, pointer)
		from := rawjson.Offset(c.Raw, value)
		return Mark{Area: InArguments, From: from, To: from + len(value)}
	}
	value, ok := rawjson.Parse(c.Args)
	if !ok {
		return whole
	}
	value = follow(value, pointer)
	if bytes.Count(c.Raw, value) != 1 {
		return whole
	}
	from := bytes.Index(c.Raw, value)
	return Mark{Area: InArguments, From: from, To: from + len(value)}
}

// follow returns the value at a JSON Pointer, or the parent that lacks it.
func follow(value rawjson.Value, pointer string) rawjson.Value {
	for token := range jsontext.Pointer(pointer).Tokens() {
		next := child(value, token)
		if len(next) == 0 {
			break
		}
		value = next
	}
	return value
}

func child(parent rawjson.Value, token string) rawjson.Value {
	for i, element := range parent.Elements() {
		if strconv.Itoa(i) == token {
			return element
		}
	}
	return parent.Get(token)
}
