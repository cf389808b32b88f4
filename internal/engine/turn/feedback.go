package turn

import (
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const (
	parseErrorNote = "Your last tool call could not be parsed, so it was not run. Make the call again, with its arguments as one complete, valid JSON object."
	noCallNote     = "Your last reply had no usable tool call: %s. Answer with a tool call."
	siblingResult  = "Not run, because another call in this turn failed. Send this call again if it is still needed."

	// maxQuoted bounds the broken arguments that are shown back. They are paid for
	// as input, and a capped call may have filled the context already.
	maxQuoted = 4 << 10
)

// feedback shows the model its failed turn, with an error result for each call.
func feedback(r *Reader, v *Verdict, fault core.Fault) *core.Feedback {
	f := &core.Feedback{Text: strings.TrimSpace(string(v.Text)), Reasoning: string(r.tellings[1].text)}
	for i, c := range v.Calls {
		if c.Repeated || c.Name == "" {
			continue
		}
		call := c.Call
		if call.Args == nil && call.FreeForm {
			call.Args = excerpt(c.Raw)
		} else if call.Args == nil { // strict servers refuse a history that holds anything but an object
			call.Args = rawjson.Object("invalid_arguments", excerpt(c.Raw))
		}
		if c.fault != nil && (c.draft.id != "" || !c.draft.noID) { // it was never checked for collisions
			call.ID = mintID()
		}
		f.Calls, f.Results = append(f.Calls, call), append(f.Results, result(v, i+1))
	}
	if len(f.Calls) == 0 {
		f.Note = fmt.Sprintf(noCallNote, fault.Detail)
	}
	if v.End.Class == core.Cut && len(f.Calls) == 0 {
		f.Note = parseErrorNote
	}
	return f
}

// result says what was wrong with a call, counted from 1.
func result(v *Verdict, call int) string {
	for _, f := range v.Faults {
		if f.Mended || f.Call != call {
			continue
		}
		const again = " Make the call again, with its arguments as one complete, valid JSON object."
		switch f.Kind {
		case core.TokenCap:
			return "Error: not run. The output token limit was reached before the call was complete. " +
				"Make a smaller call now, and split the rest of the work over later turns."
		case core.Truncated:
			return "Error: not run. The arguments were cut off: " + f.Detail + "." + again
		case core.SchemaViolation:
			return "Error: not run. The arguments do not fit the tool's schema: " + f.Detail + ". Make the call again, corrected."
		case core.UnknownTool, core.ToolChoice:
			return "Error: not run: " + f.Detail + ". Call one of those."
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
