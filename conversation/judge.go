package conversation

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/policy"
)

// judge checks a turn that would start at the given message.
func (t *Turn) judge(finish string, messages []any, at int) ([]rawjson.Value, []openCall, *Failure) {
	a := t.c.api
	if !slices.Contains(a.callsEnd, finish) && !slices.Contains(a.textEnds, finish) {
		return nil, nil, &Failure{Kind: "unfinished", Detail: fmt.Sprintf("the finish reason is %q", finish)}
	}
	staged, err := a.encode(messages)
	if err != nil {
		return nil, nil, &Failure{Kind: "unreadable", Detail: err.Error()}
	}
	calls, err := t.c.readCalls(staged, at)
	switch {
	case err != nil:
		return nil, nil, &Failure{Kind: "unreadable", Detail: err.Error()}
	case len(calls) > 0 && !slices.Contains(a.callsEnd, finish), len(calls) == 0 && !slices.Contains(a.textEnds, finish):
		return nil, nil, &Failure{Kind: "unfinished", Detail: fmt.Sprintf("the finish reason is %q, but there are %d calls", finish, len(calls))}
	case len(calls) == 0 && len(t.expect) > 0:
		return nil, nil, &Failure{Kind: "tool-choice", Detail: "expected a call of " + strings.Join(t.expect, " or ")}
	}
	// Nobody is asked to permit a call of a turn that fails anyway.
	ids := map[string]bool{}
	for _, check := range []func(*openCall) *Failure{
		func(call *openCall) *Failure { return t.checkIdentity(call, ids) }, t.checkArgs, t.checkPermit,
	} {
		for i := range calls {
			if failure := check(&calls[i]); failure != nil {
				failure.Tool = calls[i].Name
				return nil, nil, failure
			}
		}
	}
	return staged, calls, nil
}

// readCalls returns the calls that the client has to answer in a turn that starts at the given message.
func (c *Conversation) readCalls(turn []rawjson.Value, at int) (calls []openCall, err error) {
	empty, served := true, map[string]bool{}
	for _, raw := range turn {
		m := history.Message{Raw: raw}
		parts := c.api.shape.Read(&m, nil)
		if m.Role != history.Model && m.Role != history.Tool {
			return nil, errors.New("a message is not the model's; pass the reply's message, not the whole reply")
		}
		empty = empty && m.Content.Blank() && !m.Rich && !m.Stored && len(parts) == 0
		for _, p := range parts {
			switch {
			case p.IsResult && !served[p.ID.Text()]:
				return nil, errors.New("the turn holds a tool result")
			case p.Optional && p.FreeForm:
				served[p.ID.Text()] = true
			case !p.IsResult:
				calls = append(calls, c.newCall(p, at, len(calls)))
			}
		}
	}
	if empty {
		return nil, errors.New("the turn is empty")
	}
	return calls, nil
}

func (c *Conversation) newCall(p history.Part, at, nth int) openCall {
	call := Call{ID: p.ID.Text(), Name: p.Name.Text(), Args: p.Args}
	switch rules := c.api.shape.Rules(); {
	case rules.StringArgs && p.Args.IsString():
		call.Args = p.Args.Bytes()
	case rules.OptionalArgs && !p.Args.Present():
		call.Args = rawjson.Object()
	}
	// The id is left out: a call that is made again after a crash has a new one.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %q %s", c.id, at, nth, call.Name, call.Args))
	call.Key = hex.EncodeToString(sum[:16])
	return openCall{Call: call, part: p}
}

func (t *Turn) checkIdentity(call *openCall, ids map[string]bool) *Failure {
	tool, declared := t.c.tools[call.Name]
	needsID := !t.c.api.shape.Rules().ByName && !call.part.Optional
	switch {
	case !declared:
		return &Failure{Kind: "unknown-tool", Detail: "the conversation has no such tool"}
	case tool.FreeForm != call.part.FreeForm:
		return &Failure{Kind: "unknown-tool", Detail: "only one of the call and the tool is free-form"}
	case len(t.expect) > 0 && !slices.Contains(t.expect, call.Name):
		return &Failure{Kind: "tool-choice", Detail: "expected a call of " + strings.Join(t.expect, " or ")}
	case needsID && (call.ID == "" || ids[call.ID]):
		return &Failure{Kind: "bad-id", Detail: fmt.Sprintf("the id %q is empty or repeated", call.ID)}
	}
	ids[call.ID] = true
	return nil
}

func (t *Turn) checkArgs(call *openCall) *Failure {
	if stillOpen(call.part.Raw) {
		return &Failure{Kind: "unfinished", Detail: "the call is marked as incomplete"}
	}
	tool := t.c.tools[call.Name]
	if tool.FreeForm {
		return nil
	}
	if t.c.api.shape.Rules().StringArgs && call.part.Args.IsObject() {
		return &Failure{Kind: "malformed", Detail: "the arguments are an object, where a string is wanted"}
	}
	if failure := t.checkOriginal(call, tool); failure != nil {
		return failure
	}
	return judgeArgs(call.Args, tool)
}

// judgeArgs is stricter than a proxy: the message is stored as it is, so a fault that could be mended fails too.
func judgeArgs(text []byte, tool checkedTool) *Failure {
	v := judge.Call(tool.Name, text, judge.Rules{
		Request: &core.Request{Terms: core.Terms{Tools: core.Tools{{Name: tool.Name, Schema: tool.Schema}}}},
		Policy:  &policy.Policy{Schema: policy.SchemaEnforce}, Schemas: &schemas, TrustsEmpty: true,
	})
	if call := v.Calls[0]; call.Broken != nil || len(call.Edits) > 0 {
		return classify(text)
	}
	if len(v.Faults) == 0 {
		return nil
	}
	switch f := v.Faults[0]; f.Kind {
	case core.ParameterSwallowed, core.TokenEndsValue:
		return &Failure{Kind: "malformed", Detail: f.Detail}
	case core.SchemaUnchecked:
		return &Failure{Kind: "schema", Detail: "the arguments could not be checked: " + f.Detail}
	default:
		return &Failure{Kind: "schema", Detail: f.Detail}
	}
}

// stillOpen reads the marks that Responses and Gemini put on a call that has not ended.
func stillOpen(call rawjson.Value) bool {
	status, function := call.Get("status"), call.Get("functionCall")
	return status.Is("incomplete") || status.Is("in_progress") || function.Get("willContinue").True() || !function.Get("partialArgs").Blank()
}

func classify(text []byte) *Failure {
	if v := args.Classify(text); v.State != args.Whole {
		return &Failure{Kind: v.State.String(), Detail: fmt.Sprintf("%s, at byte %d", v.Reason, v.Offset)}
	}
	return nil
}

// checkOriginal makes sure that an Anthropic call's input is what the model wrote.
func (t *Turn) checkOriginal(call *openCall, tool checkedTool) *Failure {
	if written := t.written[call.ID]; len(bytes.TrimSpace(written)) > 0 {
		if failure := classify(written); failure != nil || args.Equal(written, call.Args) {
			return failure
		}
		return &Failure{Kind: "malformed", Detail: "the message's input is not what was streamed"}
	}
	hasParameters := tool.schema == nil || tool.schema.Requires() || !rawjson.Value(bytes.TrimSpace(tool.Schema)).Get("properties").Blank()
	if t.c.dialect == Anthropic && !t.observed && rawjson.Value(call.Args).Blank() && hasParameters {
		return &Failure{Kind: "truncated", Detail: "the input is {}, which is also what the SDK makes of cut input; pass the events or the reply to Turn.Observe"}
	}
	return nil
}

func (t *Turn) checkPermit(call *openCall) *Failure {
	if permit := t.c.tools[call.Name].Permit; permit != nil {
		shown := call.Call
		shown.Args = slices.Clone(shown.Args)
		if err := permit(shown); err != nil {
			return &Failure{Kind: "denied-tool", Detail: err.Error()}
		}
	}
	return nil
}
