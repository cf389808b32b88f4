// Package args judges the argument text of an LLM tool call.
//
// [Classify] says whether the text is one JSON object, the beginning of one,
// or neither. [Mend] also undoes damage that cannot have changed what the model
// meant, and refuses the rest. [Repair] goes further and closes a truncated
// object, which does change its meaning. Each change is returned as an [Edit].
//
// Text is treated as bytes: invalid UTF-8 and lone surrogates, raw or escaped,
// are kept as written, and numbers never pass through a float. The functions
// do no I/O, never write to their input and are safe for concurrent use.
package args

import (
	"errors"
	"fmt"
	"strings"
)

// State is what argument text amounts to.
type State int

const (
	// Whole text is one JSON object as it stands.
	Whole State = iota
	// Truncated text is only the beginning of an object.
	Truncated
	// Malformed text is neither an object nor the beginning of one.
	Malformed
)

// String returns "whole", "truncated" or "malformed".
func (s State) String() string {
	switch s {
	case Whole:
		return "whole"
	case Truncated:
		return "truncated"
	case Malformed:
		return "malformed"
	}
	return fmt.Sprintf("State(%d)", int(s))
}

// Verdict is a State and, unless that is Whole, where and what the damage is.
type Verdict struct {
	State State
	// Offset is the byte at which the text goes wrong, or its length if it
	// ends too early.
	Offset int
	// Path is a JSON Pointer to the value being read at Offset. One that would
	// be longer than 4 KiB is shortened to an ancestor.
	Path string
	// Reason describes the damage to a person or a model. Its wording may change.
	Reason string
}

// Options tell Mend and Repair what is known besides the text.
type Options struct {
	// Fits reports whether a JSON object satisfies the tool's schema. It must
	// not keep or change its argument. Nil means that no schema says.
	Fits func(object []byte) bool
	// Boundaries are the ascending offsets at which a streamed fragment starts;
	// 0 may be left out. Without them, snapshots and restarts are refused.
	Boundaries []int
	// MaxDepth limits the nesting of objects and arrays. Zero means 512.
	MaxDepth int
}

const defaultMaxDepth = 512

func (o Options) maxDepth() int {
	if o.MaxDepth <= 0 {
		return defaultMaxDepth
	}
	return o.MaxDepth
}

func (o Options) fits(object []byte) bool {
	return o.Fits == nil || o.Fits(object)
}

// Edit is one change: the bytes Before, at Offset in the input, became After.
type Edit struct {
	// Rule names the kind of change, such as "trailing-comma" or "close-string".
	Rule   string
	Offset int
	// Path is a JSON Pointer to the value concerned, as in a Verdict.
	Path          string
	Before, After string
	// Lossy means that the result may not be what the model meant.
	Lossy bool
}

// Result is usable argument text and how it came about.
type Result struct {
	// Text is one JSON object. It may share memory with the input, and is the
	// input itself if there are no Edits.
	Text []byte
	// Edits are in the order of the input and do not overlap. Only the first
	// 1,000 of each Rule are listed.
	Edits []Edit
}

// ErrTooDeep matches, with [errors.Is], an [Error] for nesting past the limit.
var ErrTooDeep = errors.New("nesting is deeper than the limit")

// Error is the verdict on text that Mend or Repair refuses.
type Error struct {
	Verdict
}

func (e *Error) Error() string {
	where := fmt.Sprintf("byte %d", e.Offset)
	if e.Path != "" {
		where += fmt.Sprintf(" (%q)", e.Path)
	}
	return fmt.Sprintf("arguments are %s at %s: %s", e.State, where, e.Reason)
}

// Is reports whether target is [ErrTooDeep] and depth was the reason.
func (e *Error) Is(target error) bool {
	return target == ErrTooDeep && strings.HasPrefix(e.Reason, ErrTooDeep.Error())
}

// The names of edits. They appear in logs, so they do not change.
const (
	ruleEmpty         = "args-empty"
	ruleSnapshots     = "snapshot-deltas"
	ruleReplay        = "full-replay"
	ruleReplayThrice  = "replay-thrice"
	ruleTokenAfter    = "token-after-arguments"
	rulePlaceholder   = "empty-object-prefix"
	ruleRestart       = "restart"
	ruleDoubleEncoded = "args-double-encoded"
	ruleFence         = "code-fence"
	ruleControlChars  = "control-chars"
	ruleTrailingComma = "trailing-comma"
	ruleUnquotedKey   = "unquoted-key"
	ruleSingleQuotes  = "single-quotes"
	rulePythonLiteral = "python-literal"

	ruleHalfEscape      = "half-escape"
	ruleHalfCharacter   = "half-character"
	ruleHalfNumber      = "half-number"
	ruleDanglingKey     = "dangling-key"
	ruleDanglingComma   = "dangling-comma"
	ruleDanglingLiteral = "dangling-literal"
	ruleCloseString     = "close-string"
	ruleCloseArray      = "close-array"
	ruleCloseObject     = "close-object"
)
