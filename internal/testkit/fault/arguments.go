package fault

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var argumentFaults = []Fault{
	{Name: "truncated", Explain: "the arguments are cut, and a forged finish says all is well",
		Calls: 1, scope: argumentText, edit: sends(partial)},
	{Name: "lone-brace", Explain: "the arguments are a single {, with a clean finish",
		Calls: 1, scope: argumentText, edit: sends(func(string) string { return "{" })},
	{Name: "brace-dropped", Explain: "the arguments lack only their closing brace",
		Calls: 1, scope: argumentText, edit: sends(unclosed)},
	{Name: "args-empty", Explain: "the arguments never come, and the finish is clean",
		Calls: 1, scope: argumentText, edit: sendsNothing},
	{Name: "restart", Explain: "half the arguments, then all of them again in another order",
		Calls: 1, Lossless: true, scope: fragments, edit: sendsParts(restart(0))},
	{Name: "restart-losing-key", Explain: "half the arguments, then a second copy that lacks a key",
		Calls: 1, scope: fragments, edit: sendsParts(restart(1))},
	{Name: "concatenated-objects", Explain: "two different objects arrive as one call's arguments",
		Calls: 1, scope: argumentText, edit: sendsParts(concatenated)},
	{Name: "malformed", Explain: "a string in the arguments has lost its opening quote",
		Calls: 1, scope: argumentText, edit: sends(inString(func(s string) string { return "lost" + s[1:] }))},
	{Name: "invalid-escape", Explain: `a string in the arguments holds \d`,
		Calls: 1, scope: argumentText, edit: sends(inString(func(s string) string { return `"\d` + s[1:] }))},
	{Name: "runaway", Explain: "the arguments trail off into 64 KiB of white space",
		Calls: 1, scope: argumentText, edit: sends(runaway)},

	{Name: "snapshot-deltas", Explain: "each fragment repeats all the arguments so far",
		Calls: 1, Lossless: true, scope: fragments, edit: snapshots},
	{Name: "full-replay", Explain: "the whole arguments are sent a second time",
		Calls: 1, Lossless: true, scope: fragments, edit: replay},
	{Name: "empty-object-prefix", Explain: "a placeholder {} comes before the arguments",
		Calls: 1, Lossless: true, scope: fragments, edit: sendsParts(func(args string) []string { return []string{"{}", args} })},
	{Name: "args-double-encoded", Explain: "the arguments are a JSON string that holds the object",
		Calls: 1, Lossless: true, scope: argumentText, edit: sends(provider.Quote)},
	{Name: "code-fence", Explain: "the arguments come inside a Markdown code fence",
		Calls: 1, Lossless: true, scope: argumentText, edit: sends(func(args string) string { return "```json\n" + args + "\n```" })},
	{Name: "control-chars", Explain: "a string's line breaks are sent raw; needs a string with one",
		Calls: 1, Lossless: true, scope: argumentText, edit: sends(inString(rawLineBreaks))},
	{Name: "trailing-comma", Explain: "a comma follows the last member",
		Calls: 1, Lossless: true, scope: argumentText, edit: sends(trailingComma)},
	{Name: "surrogate-split", Explain: "two fragments share a surrogate pair; needs an emoji",
		Calls: 1, Lossless: true, scope: fragments, edit: splitSurrogates},
	{Name: "stringified-nested", Explain: "an array or object comes as a string; needs such a member",
		Calls: 1, Lossless: true, scope: everywhere, edit: sends(stringified)},
}

// sends makes a fault that replaces the last call's JSON arguments. An empty replacement means that it does not fit.
func sends(change func(args string) string) func(*provider.Request, *provider.Reply) bool {
	return sendsParts(func(args string) []string { return []string{change(args)} })
}

// sendsParts is sends for a replacement whose parts each start a new fragment.
func sendsParts(change func(args string) []string) func(*provider.Request, *provider.Reply) bool {
	return func(_ *provider.Request, r *provider.Reply) bool {
		c := r.Last()
		if c.FreeForm {
			return false
		}
		var pieces []string
		for _, part := range change(c.Args) {
			if part == "{}" {
				pieces = append(pieces, part)
			} else {
				pieces = append(pieces, r.Split(part)...)
			}
		}
		if pieces != nil {
			c.Fragments = pieces
		}
		return pieces != nil
	}
}

func sendsNothing(_ *provider.Request, r *provider.Reply) bool {
	if r.Last().FreeForm {
		return false
	}
	r.Last().Fragments = nil
	return true
}

func unclosed(args string) string { return strings.TrimSuffix(strings.TrimSpace(args), "}") }

func trailingComma(args string) string {
	if members(args) == nil {
		return ""
	}
	return unclosed(args) + ",}"
}

func runaway(args string) string { return unclosed(args) + strings.Repeat("\n\t  ", 16<<10) }

// restart sends half the object, and then all of it backwards without its first few keys.
func restart(lost int) func(string) []string {
	return func(args string) []string {
		all := members(args)
		if len(all) <= lost {
			return nil
		}
		slices.Reverse(all[lost:])
		return []string{partial(args), join(all[lost:])}
	}
}

func concatenated(args string) []string {
	other := inString(func(s string) string { return `"other ` + s[1:] })(args)
	if other == "" {
		other = `{"other":true}`
	}
	return []string{args, other}
}

// inString changes the first string member that change accepts.
func inString(change func(quoted string) string) func(string) string {
	return func(args string) string {
		return rewrite(args, func(m member) string {
			if !m.isString() {
				return ""
			}
			return change(m.value)
		})
	}
}

// rawLineBreaks accepts only a string that would be left with no escape but \", which has one reading.
func rawLineBreaks(quoted string) string {
	var text string
	if json.Unmarshal([]byte(quoted), &text) != nil || !strings.Contains(text, "\n") || strings.Contains(text, `\`) {
		return ""
	}
	return `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`
}

func stringified(args string) string {
	return rewrite(args, func(m member) string {
		if m.value[0] != '[' && m.value[0] != '{' {
			return ""
		}
		return provider.Quote(m.value)
	})
}

func snapshots(_ *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	if c.FreeForm {
		return false
	}
	// Snapshots grow with the square of their number, so there are at most 16.
	c.Fragments = (&provider.Reply{Fragment: max(r.Fragment, len(c.Args)/16+1, 8)}).Split(c.Args)
	for i := 1; i < len(c.Fragments); i++ {
		c.Fragments[i] = c.Fragments[i-1] + c.Fragments[i]
	}
	return true
}

func replay(_ *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	if !c.FreeForm {
		c.Fragments = append(c.Fragments, c.Args)
	}
	return !c.FreeForm
}

func splitSurrogates(_ *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	for at, char := range c.Args {
		if char > 0xffff {
			high, low := utf16.EncodeRune(char)
			c.Fragments = []string{c.Args[:at] + surrogate(high), surrogate(low) + c.Args[at+4:]}
			return true
		}
	}
	return false
}

// surrogate returns half a pair in the three-byte form that provider.Quote writes as an escape.
func surrogate(half rune) string {
	return string([]byte{0xed, 0x80 | byte(half>>6)&0x3f, 0x80 | byte(half)&0x3f})
}
