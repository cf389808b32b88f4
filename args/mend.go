package args

import "bytes"

// Mend returns the JSON object that text stands for, if there is no doubt
// about it. The first of these rules that matches decides:
//
//  1. An object with at least one key is returned as it is, without a call to
//     Fits. A key repeated with unequal values is Malformed.
//  2. {}, null and empty text mean {} if that fits, and are Truncated if not.
//     With no Fits, only a written {} is accepted.
//  3. The beginning of an object is Truncated, even if another reading parses.
//  4. If the lossless readings that apply agree, that is the result. They undo
//     cumulative snapshots, any number of replays, a leading {}, a restart,
//     template tokens after the object, a JSON string or code fence around it,
//     and loose syntax: raw control characters in a string with no escape but
//     \", trailing commas, unquoted keys, single quotes, True, False and None.
//  5. Anything else is Malformed.
//
// No edit is lossy. The error is always an [*Error].
func Mend(text []byte, o Options) (Result, error) {
	result, verdict := mend(text, o)
	if verdict.State != Whole {
		return Result{}, &Error{verdict}
	}
	return result, nil
}

func mend(text []byte, o Options) (Result, Verdict) {
	if isAbsent(text) {
		return mendAbsent(text, o)
	}
	result, verdict := Result{Text: text}, classify(text, o.maxDepth())
	if verdict.State == Malformed {
		result, verdict = reread(text, o, verdict)
	}
	if verdict.State == Whole && isEmptyObject(result.Text) && !o.fits([]byte("{}")) {
		return Result{}, missingArguments(text)
	}
	return result, verdict
}

func isAbsent(text []byte) bool {
	text = bytes.Trim(text, space)
	return len(text) == 0 || string(text) == "null"
}

func mendAbsent(text []byte, o Options) (Result, Verdict) {
	if o.Fits == nil {
		return Result{}, Verdict{Truncated, len(text), "", "there are no arguments, and no schema says that the tool needs none"}
	}
	if !o.Fits([]byte("{}")) {
		return Result{}, missingArguments(text)
	}
	return replaced(text, ruleEmpty, []byte("{}")), Verdict{}
}

func missingArguments(text []byte) Verdict {
	return Verdict{Truncated, len(text), "", "there are no arguments, but the tool requires some"}
}

// isEmptyObject takes text that starts with a whole object.
func isEmptyObject(object []byte) bool {
	return object[skipSpace(object, skipSpace(object, 0)+1)] == '}'
}

// A reading proposes what malformed text stands for. It need not check that
// its proposal is a whole object.
type reading func(text []byte, o Options) (Result, bool)

// Where several readings agree, the first gives the edit its name.
var readings = []reading{
	readReplay, readPlaceholder, readSnapshots, readManyReplays, readRestart,
	readTokensAfter, readDoubleEncoded, readFence, readLooseSyntax,
}

// reread tries every reading on text whose verdict, as it stands, is given.
func reread(text []byte, o Options, verdict Verdict) (Result, Verdict) {
	var agreed Result
	for _, read := range readings {
		result, ok := read(text, o)
		if !ok {
			continue
		}
		switch inner := classify(result.Text, o.maxDepth()); {
		case (&Error{inner}).Is(ErrTooDeep):
			verdict.Reason = inner.Reason
		case inner.State != Whole:
		case agreed.Text == nil:
			agreed = result
		case !same(agreed.Text, result.Text):
			verdict.Reason = "the text reads one way as " + agreed.Edits[0].Rule + " and another as " + result.Edits[0].Rule
			return Result{}, verdict
		}
	}
	if agreed.Text == nil {
		return Result{}, verdict
	}
	return agreed, Verdict{}
}

// replaced is the result of replacing all of text.
func replaced(text []byte, rule string, after []byte) Result {
	return Result{after, []Edit{{Rule: rule, Before: string(text), After: string(after)}}}
}

// from is the result of dropping what comes before start.
func from(text []byte, rule string, start int) Result {
	return Result{text[start:], []Edit{{Rule: rule, Before: string(text[:start])}}}
}

// upTo is the result of dropping what comes after end.
func upTo(text []byte, rule string, end int) Result {
	// The capacity is clipped so that appending cannot write into the input.
	return Result{text[:end:end], []Edit{{Rule: rule, Offset: end, Before: string(text[end:])}}}
}
