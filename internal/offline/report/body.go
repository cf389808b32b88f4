package report

import (
	"bytes"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/stock"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// frames cuts a body as its dialect does. Nothing can be told apart after a damaged AWS frame, so all from there on is one.
func (r *Report) frames(turn *wholecall.Report, body wholecall.Body) [][]byte {
	frames := relay.Frames(r.dialect.Dialect, &core.Request{Stream: turn.Stream, Body: core.NewBody([]byte("{}"))}, body.ContentType, body.Bytes)
	frames = slices.DeleteFunc(frames, func(f []byte) bool { return len(f) == 0 })
	damaged := func(raw []byte) bool {
		_, err := new(frame.AWS).Open(raw)
		return err != nil
	}
	if frame.IsAWS(body.Bytes) {
		if at := slices.IndexFunc(frames, damaged); at >= 0 {
			return append(frames[:at:at], slices.Concat(frames[at:]...))
		}
	}
	return frames
}

// A bodyMask masks one response.
type bodyMask struct {
	words                   *masker
	keepArguments, keepText bool
	toolNames               string // those that were declared or called, joined

	lanes   map[string]*lane
	joined  bool            // the lanes have all their pieces, masked
	framing map[string]bool // words that stay in what is not JSON: the keys of the other frames, or those of errors
}

// body goes over the frames twice: to join the strings that run across them, and then to write them masked.
func (m *bodyMask) body(frames [][]byte, isError bool) (out []byte) {
	m.lanes, m.framing = map[string]*lane{}, map[string]bool{}
	if isError {
		maps.Copy(m.framing, stock.ErrorWords)
	}
	for _, f := range frames {
		m.frame(f, frame.IsAWS(frames[0]), place{inError: isError})
	}
	for _, name := range slices.Sorted(maps.Keys(m.lanes)) {
		m.lanes[name].mask(m.words)
	}
	m.joined = true
	for _, f := range frames {
		out = append(out, m.frame(f, frame.IsAWS(frames[0]), place{inError: isError})...)
	}
	return out
}

var eventLine = regexp.MustCompile(`^\s*event: ?[\w.-]{1,80}\r?\n`)

func (m *bodyMask) frame(raw []byte, isAWS bool, at place) []byte {
	if isAWS {
		return m.awsFrame(raw, at)
	}
	name := eventLine.Find(raw)
	raw = raw[len(name):]
	at.inError = at.inError || bytes.Contains(name, []byte("error"))
	if start, end := bytes.IndexByte(raw, '{'), bytes.LastIndexByte(raw, '}')+1; 0 <= start && start < end {
		if data, ok := rawjson.ParseObject(raw[start:end]); ok {
			return slices.Concat(name, m.words.mask(raw[:start], m.framing), m.value(data, at), m.words.mask(raw[end:], m.framing))
		}
	}
	if bytes.Contains(raw, []byte("}\n{")) { // lines of JSON, where a document was expected
		out := slices.Clone(name)
		for line := range bytes.Lines(raw) {
			out = append(out, m.frame(line, false, at)...)
		}
		return out
	}
	if at.inError {
		return slices.Concat(name, m.words.mask(raw, stock.ErrorWords))
	}
	return slices.Concat(name, m.words.mask(raw, m.framing))
}

func (m *bodyMask) awsFrame(raw []byte, at place) []byte {
	var aws frame.AWS
	f, err := aws.Open(raw)
	if err != nil {
		const preludeSize = 12
		kept := 0
		if len(raw) >= preludeSize && aws.Split(raw) != preludeSize { // its lengths are sound
			kept = preludeSize
		}
		return slices.Concat(raw[:kept], m.words.mask(raw[kept:], m.framing))
	}
	f.Raw, at.inError = nil, f.Kind == frame.Failure
	switch inner, wrapped := unwrap(f); {
	case wrapped:
		f.Data = rawjson.Object("bytes", base64.StdEncoding.EncodeToString(m.frame(inner, false, at)))
	case f.Data != nil:
		f.Data = m.value(f.Data, at)
	default:
		f.Data = m.words.mask(f.Text, nil)
	}
	return aws.Append(nil, f)
}

// unwrap returns the event that Bedrock's InvokeModel carries in base64.
func unwrap(f frame.Frame) (event []byte, ok bool) {
	event, err := base64.StdEncoding.DecodeString(f.Data.Get("bytes").Text())
	return event, err == nil && len(event) > 0
}

// A lane is a string that arrives in pieces, such as the arguments of one call.
type lane struct {
	pieces     [][]byte
	stockWords map[string]bool
}

// mask masks the pieces as one text, since a key, a tag or an escape may be split.
// A snapshot, which the next piece repeats, is no part of that text and gets the start of the next one's mask.
func (l *lane) mask(words *masker) {
	isSnapshot := make([]bool, len(l.pieces))
	var text []byte
	for i, piece := range l.pieces {
		isSnapshot[i] = i+1 < len(l.pieces) && bytes.HasPrefix(piece, []byte(`{"`)) && bytes.HasPrefix(l.pieces[i+1], piece)
		if !isSnapshot[i] {
			text = append(text, piece...)
		}
	}
	text = words.mask(text, l.stockWords)
	for i, piece := range l.pieces {
		l.pieces[i] = text[:len(piece)]
		if !isSnapshot[i] {
			text = text[len(piece):]
		}
	}
}
