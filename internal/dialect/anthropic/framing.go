package anthropic

import (
	"encoding/base64"
	"errors"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// streamFraming returns the Framing of a stream that is asked for at a path.
func streamFraming(path string) frame.Framing {
	if onBedrock(path) {
		return new(chunks)
	}
	return new(frame.SSE)
}

// chunks is the Framing of InvokeModel, which wraps each event in base64 inside one of AWS's frames.
type chunks struct {
	frame.AWS
	decoded []byte
}

const chunk = "chunk"

// Open returns a Frame whose Data is valid until the next call.
func (c *chunks) Open(raw []byte) (frame.Frame, error) {
	f, err := c.AWS.Open(raw)
	if err != nil || f.Kind == frame.Failure {
		return f, err
	}
	if f.Name != chunk {
		return frame.Frame{Kind: frame.Filler, Name: f.Name, Raw: raw}, nil
	}
	c.decoded, err = base64.StdEncoding.AppendDecode(c.decoded[:0], f.Data.Get("bytes").Bytes())
	data, ok := rawjson.ParseObject(c.decoded)
	if err != nil || !ok {
		return f, errors.New(notJSON)
	}
	return frame.Frame{Name: chunk, Data: data, Raw: raw}, nil
}

func (c *chunks) Append(dst []byte, f frame.Frame) []byte {
	if f.Raw == nil {
		f.Name, f.Data = chunk, rawjson.Object("bytes", base64.StdEncoding.AppendEncode(nil, f.Data))
	}
	return c.AWS.Append(dst, f)
}
