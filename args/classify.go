package args

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// Classify says what text is as it stands, with no schema and nesting limited
// to 512.
//
// It is Whole if it is one JSON object in which no key is repeated with
// unequal values. It is Truncated if more bytes could make it an object, in
// JSON or in the loose syntax that [Mend] accepts; so empty text is. All else
// is Malformed, although Mend may be able to read it.
func Classify(text []byte) Verdict {
	return classify(text, defaultMaxDepth)
}

func classify(text []byte, maxDepth int) Verdict {
	s := newScanner(text, maxDepth)
	if start := skipSpace(text, 0); start < len(text) && text[start] != '{' {
		s.unexpected(start, "an object")
		return s.fault
	}
	repeats := mayRepeatKeys(&s)
	if !s.done {
		return s.fault
	}
	if end := skipSpace(text, s.pos); end < len(text) {
		return Verdict{Malformed, end, "", "more text follows the object, starting with " + quoteChar(text[end:])}
	}
	if s.loose.State != Whole || !repeats {
		return s.loose
	}
	// Only text that repeats a key pays for comparing values.
	s = newScanner(text, maxDepth)
	newValues().read(&s)
	return s.fault
}

var keySeed = maphash.MakeSeed()

// mayRepeatKeys runs s to its end and reports whether two keys of one object
// had the same hash.
func mayRepeatKeys(s *scanner) bool {
	hashes := make([]uint64, 0, 32) // of the keys of all open objects
	starts := make([]int, 0, 16)    // where each open container's hashes begin
	var name []byte
	repeats := false
	for s.next() {
		switch s.tok.kind {
		case kindOpen:
			starts = append(starts, len(hashes))
		case kindKey:
			key := s.raw()
			if s.tok.rule == "" && bytes.IndexByte(key, '\\') < 0 {
				key = unquoted(key)
			} else {
				name = appendKey(name[:0], key)
				key = name
			}
			hashes = append(hashes, maphash.Bytes(keySeed, key))
		case kindClose:
			start := starts[len(starts)-1]
			own := hashes[start:]
			slices.Sort(own)
			repeats = repeats || len(slices.Compact(own)) < len(own)
			hashes, starts = hashes[:start], starts[:len(starts)-1]
		}
	}
	return repeats
}
