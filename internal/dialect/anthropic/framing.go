package anthropic

import (
	"bytes"
	"encoding/base64"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// A framing carries the dialect's events: as server-sent events, or inside Bedrock's frames.
type framing interface {
	Split(data []byte) int

	// read returns a frame's event, or nil if it holds none. A frame that the SDKs would skip is not sound.
	read(frame []byte) (data rawjson.Value, sound bool, failure *core.Ending)

	// last is sse.Last.
	last(rest []byte) (frame []byte, torn bool)

	contentType() string
	write(dst []byte, name string, data rawjson.Value) []byte
	fail(dst []byte, f core.Failure) []byte
}

var unreadable = core.Ending{Fault: core.UnreadableEvent, Reason: "an event is not valid JSON"}

type sseFraming struct{ sse.Splitter }

func (*sseFraming) read(frame []byte) (rawjson.Value, bool, *core.Ending) {
	e := sse.Parse(frame)
	data, ok := rawjson.ParseObject(e.Data)
	switch {
	case string(e.Name) == "error":
		return nil, false, new(apierr.Read(data.Or(rawjson.String(e.Data))))
	case ok && buildsMessage(e.Name) && data.Get("type") == nil: // the Python SDK then goes by the name
		return data.With("type", e.Name), false, nil
	case ok:
		return data, len(e.Name) > 0, nil
	case buildsMessage(e.Name) || bytes.ContainsAny(e.Data, "{}") || sse.IsRemnant(frame): // skipping it could leave a call that parses
		return nil, false, &unreadable
	}
	return nil, true, nil
}

func buildsMessage(name []byte) bool {
	switch string(name) {
	case blockDelta, blockStart, blockStop, messageStart, messageDelta:
		return true
	}
	return false
}

func (*sseFraming) last(rest []byte) ([]byte, bool) { return sse.Last(rest) }
func (*sseFraming) contentType() string             { return sse.ContentType }

func (*sseFraming) write(dst []byte, name string, data rawjson.Value) []byte {
	return sse.Append(dst, name, data)
}

// fail calls a transient error an overload, the one kind that clients retry once a stream has begun.
func (*sseFraming) fail(dst []byte, f core.Failure) []byte {
	return sse.Append(dst, "error", errorObject(f, "overloaded_error"))
}

type bedrockFraming struct {
	frames  awsframe.Reader
	decoded []byte
}

func (*bedrockFraming) Split(data []byte) int { return awsframe.Cut(data) }

func (b *bedrockFraming) read(frame []byte) (rawjson.Value, bool, *core.Ending) {
	name, payload, failure := b.frames.Read(frame)
	if failure != nil || name != "chunk" {
		return nil, true, failure
	}
	var err error
	if b.decoded, err = base64.StdEncoding.AppendDecode(b.decoded[:0], payload.Get("bytes").Bytes()); err == nil {
		if data, ok := rawjson.ParseObject(b.decoded); ok {
			return data, true, nil
		}
	}
	return nil, false, &unreadable
}

func (*bedrockFraming) last(rest []byte) ([]byte, bool) { return nil, len(rest) > 0 }
func (*bedrockFraming) contentType() string             { return awsframe.ContentType }

func (*bedrockFraming) write(dst []byte, _ string, data rawjson.Value) []byte {
	return awsframe.Append(dst, "chunk", rawjson.Object("bytes", base64.StdEncoding.AppendEncode(nil, data)))
}

func (*bedrockFraming) fail(dst []byte, f core.Failure) []byte {
	return awsframe.AppendFailure(dst, f)
}
