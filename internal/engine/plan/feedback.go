package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const (
	parseErrorNote = "Your last tool call could not be parsed, so it was not run. Make the call again, with its arguments as one complete, valid JSON object."
	noCallNote     = "Your last reply had no usable tool call: %s. Answer with a tool call."
	lostResult     = "Error: not run, because the call was lost on its way. Make the call again."
	smallerCall    = "Make a smaller call now, and split the rest of the work over later turns."
	siblingResult  = "Not run, because another call in this turn failed. Send this call again if it is still needed."

	// maxQuoted bounds the broken arguments that are shown back. They are paid for
	// as input, and a capped call may have filled the context already.
	maxQuoted = 4 << 10
)

// feedback shows the model its failed turn, with an error result for each call.
// keepsIDs is for a reply that the provider has stored, and knows by its own ids.
func feedback(v *judge.Verdict, fault core.Fault, result func(*judge.Verdict, int) string, keepsIDs bool) *core.Feedback {
	f := &core.Feedback{Text: strings.TrimSpace(string(v.Reply.Said(core.Text))), ReasoningKey: v.Reply.Ending.ReasoningKey}
	if v.Reply.Binding < core.BindItem {
		f.Reasoning = string(v.Reply.Said(core.Reasoning))
	}
	for i, c := range v.Calls {
		if c.Repeated && !keepsIDs || c.Name == "" || c.BuiltIn && c.FreeForm { // there is no telling what answers an unknown kind of call
			continue
		}
		call := c.Call
		if call.Args == nil && call.FreeForm {
			call.Args = excerpt(c.Raw)
		} else if call.Args == nil { // strict servers refuse a history that holds anything but an object
			call.Args = rawjson.Object("invalid_arguments", excerpt(c.Raw))
		}
		if keepsIDs {
			call.ID = cmp.Or(c.Draft.ID, c.ID)
		} else if c.Broken != nil && (c.Draft.ID != "" || !c.Draft.NoID) { // it was never checked for collisions
			call.ID = core.NewCallID()
		}
		f.Calls, f.Results = append(f.Calls, call), append(f.Results, core.Mark+result(v, i+1))
	}
	switch {
	case len(f.Calls) > 0:
	case keepsIDs: // the dialect asks the model to go on
	case v.Reply.Ending.Class == core.Cut:
		f.Note = core.Mark + parseErrorNote
	default:
		f.Note = core.Mark + fmt.Sprintf(noCallNote, fault.Detail)
	}
	return f
}

// smallerResults answers the calls of a turn that keeps being cut at one place.
func smallerResults(v *judge.Verdict, call int) string {
	if call < len(v.Calls) {
		return siblingResult
	}
	return "Error: not run. Something on the way cuts off replies of this length. " + smallerCall
}

// results says what was wrong with a call, counted from 1.
func results(v *judge.Verdict, call int) string {
	for _, f := range v.Faults {
		if f.Mended || f.Call != call {
			continue
		}
		const again = " Make the call again, with its arguments as one complete, valid JSON object."
		switch f.Kind {
		case core.TokenCap:
			return "Error: not run. The output token limit was reached before the call was complete. " + smallerCall
		case core.Truncated:
			return "Error: not run. The arguments were cut off: " + f.Detail + "." + again
		case core.SchemaViolation:
			return "Error: not run. The arguments do not fit the tool's schema: " + f.Detail + ". Make the call again, corrected."
		case core.ParameterSwallowed, core.TokenEndsValue:
			return "Error: not run. The arguments hold markup of the tool call format: " + f.Detail + ". Make the call again without it."
		case core.UnknownTool:
			return "Error: not run: " + f.Detail + ". Call one of those."
		case core.ToolChoice:
			return "Error: not run: " + f.Detail + ". Answer accordingly."
		case core.NotApproved:
			return "Error: not run. The calls of this turn were not approved: " + f.Detail
		case core.CutStream, core.Stall, core.InBandError:
			return lostResult
		case core.SchemaUnchecked:
		case core.DeniedTool:
			return "Error: not run. This tool is not allowed. Do without it."
		default:
			return "Error: not run. The arguments are not valid JSON: " + f.Detail + "." + again
		}
	}
	return siblingResult
}

// excerpt returns text, or its two ends if it is long.
func excerpt(text []byte) []byte {
	if len(text) > maxQuoted {
		text = fmt.Appendf(nil, "%s[… %d bytes left out …]%s", text[:maxQuoted/2], len(text)-maxQuoted, text[len(text)-maxQuoted/2:])
	}
	return append([]byte{}, strings.ToValidUTF8(string(text), "")...)
}
