package args

import (
	"bytes"
	"regexp"
)

// These readings undo what a server or relay did around an intact object.

// firstObjectEnd is where the object that text starts with ends, if it does.
func firstObjectEnd(text []byte, o Options) (end int, ok bool) {
	s := newScanner(text, o.maxDepth())
	if !s.next() || s.raw()[0] != '{' {
		return 0, false
	}
	for s.next() {
	}
	return s.pos, s.done && s.loose.State == Whole
}

// readReplay reads the same value twice as the first copy.
func readReplay(text []byte, o Options) (Result, bool) {
	end, ok := firstObjectEnd(text, o)
	if !ok || classify(text[end:], o.maxDepth()).State != Whole || !same(text[:end], text[end:]) {
		return Result{}, false
	}
	return upTo(text, ruleReplay, end), true
}

// readManyReplays reads the same value three times or more as the first copy.
func readManyReplays(text []byte, o Options) (Result, bool) {
	end, ok := firstObjectEnd(text, o)
	if !ok {
		return Result{}, false
	}
	v := newValues()
	first, _ := v.parse(text[:end])
	copies := 1
	for rest := text[end:]; skipSpace(rest, 0) < len(rest); copies++ {
		size, ok := firstObjectEnd(rest, o)
		if !ok {
			return Result{}, false
		}
		if value, ok := v.parse(rest[:size]); !ok || value != first {
			return Result{}, false
		}
		rest = rest[size:]
	}
	return upTo(text, ruleReplayThrice, end), copies >= 3
}

// onlyTokens matches tokens of a chat template, such as <|call|>, and white space.
var onlyTokens = regexp.MustCompile(`^(?:[ \t\r\n]*<[|｜][^\s<>{}]+[|｜]>)+[ \t\r\n]*$`)

// readTokensAfter drops the template's tokens that a server left after the object.
func readTokensAfter(text []byte, o Options) (Result, bool) {
	end, ok := firstObjectEnd(text, o)
	if !ok || !onlyTokens.Match(text[end:]) {
		return Result{}, false
	}
	return upTo(text, ruleTokenAfter, end), true
}

// readPlaceholder drops the {} with which a bridge opened the call.
func readPlaceholder(text []byte, o Options) (Result, bool) {
	end, ok := firstObjectEnd(text, o)
	if !ok || !isEmptyObject(text) {
		return Result{}, false
	}
	end = skipSpace(text, end)
	if classify(text[end:], o.maxDepth()).State != Whole || !o.fits(text[end:]) {
		return Result{}, false
	}
	return from(text, rulePlaceholder, end), true
}

// readSnapshots keeps the last fragment if each began with the one before.
func readSnapshots(text []byte, o Options) (Result, bool) {
	var previous []byte
	start := 0
	for _, end := range o.Boundaries {
		if end <= start || end >= len(text) {
			continue // an empty fragment says nothing
		}
		if !bytes.HasPrefix(text[start:end], previous) {
			return Result{}, false
		}
		previous, start = text[start:end], end
	}
	if start == 0 || !bytes.HasPrefix(text[start:], previous) {
		return Result{}, false
	}
	return from(text, ruleSnapshots, start), true
}

// readDoubleEncoded reads a JSON string as the text in it.
func readDoubleEncoded(text []byte, o Options) (Result, bool) {
	s := newScanner(text, o.maxDepth())
	if !s.next() || s.tok.kind != kindString || s.tok.rule != "" || skipSpace(text, s.pos) < len(text) {
		return Result{}, false
	}
	return replaced(text, ruleDoubleEncoded, appendUnescaped(nil, unquoted(s.raw()))), true
}

// readFence reads a closed Markdown code fence, with nothing around it, as the
// text in it.
func readFence(text []byte, _ Options) (Result, bool) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	fenced := bytes.Trim(text, space)
	inner := bytes.TrimLeft(fenced, "`")
	fence := fenced[:len(fenced)-len(inner)]
	inner, closed := bytes.CutSuffix(inner, fence)
	if len(fence) < 3 || !closed {
		return Result{}, false
	}
	inner = bytes.TrimLeft(bytes.TrimLeft(inner, " "), letters) // the language
	return replaced(text, ruleFence, bytes.Clone(bytes.Trim(inner, space))), true
}
