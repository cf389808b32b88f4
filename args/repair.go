package args

import (
	"bytes"
	"slices"
)

// Repair is [Mend], except that it closes a truncated object. That is always
// lossy: {"cmd":"rm -r /srv/app closes to a valid call, although the model may
// have been writing /srv/app/tmp.
//
// It keeps what was written of an open string or number, drops what is not yet
// a value (half an escape or character; a dangling key, comma or literal), and
// closes the open arrays and objects. It invents no value and does not touch
// malformed text. What it closes must satisfy Fits, and with no Fits must have
// a key left. The error is always an [*Error].
func Repair(text []byte, o Options) (Result, error) {
	result, verdict := mend(text, o)
	if verdict.State == Whole {
		return result, nil
	}
	if verdict.State == Malformed || isAbsent(text) || classify(text, o.maxDepth()).State != Truncated {
		return Result{}, &Error{verdict}
	}
	result = closeTruncated(text, o)
	if objection := objectTo(result.Text, text, o); objection != "" {
		verdict.Reason += "; " + objection
		return Result{}, &Error{verdict}
	}
	return result, nil
}

// objectTo says why closed must not stand in for text, or returns "".
func objectTo(closed, text []byte, o Options) string {
	if v := classify(closed, o.maxDepth()); v.State != Whole {
		return v.Reason
	}
	// The fragments {"a": and {"a":1} would close to a nesting that the model
	// may never have written.
	if other, v := reread(text, o, Verdict{State: Truncated}); v.State == Whole {
		return "it also reads as " + other.Edits[0].Rule + ", so it cannot be closed"
	}
	if o.Fits == nil && isEmptyObject(closed) {
		return "closing it would leave no arguments"
	}
	if !o.fits(closed) {
		return "closed, it would not fit the tool's schema"
	}
	return ""
}

func closeTruncated(text []byte, o Options) Result {
	keep, dropRule := salvage(text, o)
	s, w := newScanner(text, o.maxDepth()), newRewriter(text)
	w.tighten(&s, keep)

	inString := s.tok.kind == kindString
	if inString && s.tok.rule != "" {
		after := appendOpenString(nil, text[s.tok.start+1:keep])
		w.replace(Edit{Rule: s.tok.rule, Offset: s.tok.start}, keep, after, s.path)
	}
	if keep < len(text) {
		w.replace(Edit{Rule: dropRule, Offset: keep, Lossy: true}, len(text), nil, s.path)
	}
	closeWith := func(rule string, closer byte, depth int) {
		path := func() string { return s.pathTo(depth) }
		w.replace(Edit{Rule: rule, Offset: len(text), Lossy: true}, len(text), []byte{closer}, path)
	}
	if inString {
		closeWith(ruleCloseString, '"', len(s.stack))
	}
	for depth, f := range slices.Backward(s.stack) {
		if f.object {
			closeWith(ruleCloseObject, '}', depth)
		} else {
			closeWith(ruleCloseArray, ']', depth)
		}
	}
	return w.finish()
}

// salvage says how much of a truncated text can stay, and by which rule the
// rest goes.
func salvage(text []byte, o Options) (keep int, rule string) {
	s := newScanner(text, o.maxDepth())
	for s.next() {
		if s.tok.kind != kindKey {
			keep = s.tok.end
		}
	}
	switch s.tok.kind {
	case kindString:
		body, rule := s.raw()[1:], ruleHalfCharacter
		whole, half := cutHalfEscape(body)
		if len(half) > 0 {
			rule = ruleHalfEscape
		}
		return s.tok.start + 1 + len(trimHalfCharacter(whole)), rule
	case kindNumber:
		if number := bytes.TrimRight(s.raw(), ".eE+-"); len(number) > 0 {
			keep = s.tok.start + len(number)
		}
		return keep, ruleHalfNumber
	case kindLiteral:
		return keep, ruleDanglingLiteral
	}
	switch {
	case s.tok.kind == kindKey || s.top().inChild:
		return keep, ruleDanglingKey
	case s.afterComma():
		return keep, ruleDanglingComma
	}
	return len(text), ""
}
