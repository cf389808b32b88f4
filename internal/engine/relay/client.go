package relay

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/policy"
)

// The headers that describe a turn to its client.
const (
	TurnHeader    = "Wholecall-Turn"
	OutcomeHeader = "Wholecall-Outcome"
)

// A client is the one writer of a turn's response.
type client struct {
	w       http.ResponseWriter
	control *http.ResponseController

	mu        sync.Mutex     // held from a move of the turn until its bytes are written; guards the fields below
	upstream  *http.Response // the latest 2xx, whose headers the client will get
	status    int            // 0 until the header is written
	streams   bool
	ended     bool
	failed    bool
	sent      *Body
	lastWrite time.Duration // since the turn began
	deadline  time.Duration // when the write deadline must next be moved
}

func (c *client) hasFailed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

// accept starts the turn on a 2xx response. From here on, keep-alives may open the client's.
func (r *Relay) accept(resp *http.Response) {
	r.advance(func() turn.Step {
		r.client.upstream = resp
		r.turn.Begin(resp.Header.Get("Content-Type"))
		return turn.Step{}
	})
	if time.Since(r.Start) >= r.KeepAlive {
		r.keepAlive()
	}
}

// write sends what a move produced. The caller holds client.mu.
func (r *Relay) write(step turn.Step, out []byte) {
	c := &r.client
	switch {
	case c.ended || c.failed:
		return
	case step.Action == turn.Refuse:
		c.ended = true
		r.label(true)
		c.status, c.sent.ContentType = step.Failure.Status, "application/json"
		if r.outcome() == turn.Refused {
			step.Failure.Message = r.Secrets().Hide(step.Failure.Message)
		}
		out = WriteFailure(c.w, r.Dialect, step.Failure)
		c.sent.Tape.Write(out)
		return
	case step.Action == turn.Finish:
		c.ended = true
		r.hideInRefusal(out)
	case len(out) == 0:
		return
	}
	if c.status == 0 {
		r.open(len(out))
	}
	c.failed = r.writeOut(out) != nil
	if !c.ended || r.CaptureClean || r.outcome() != turn.Clean {
		c.sent.Tape.Write(out)
	}
	if c.ended && c.streams {
		c.w.Header().Set(http.TrailerPrefix+OutcomeHeader, r.outcome())
	}
}

// writeRest writes the pieces that follow a stream's last write.
func (r *Relay) writeRest(pieces [][]byte) {
	c := &r.client
	for _, piece := range pieces {
		if c.failed {
			return
		}
		c.failed = r.writeOut(piece) != nil
		if r.CaptureClean || r.outcome() != turn.Clean {
			c.sent.Tape.Write(piece)
		}
	}
}

// hideInRefusal keeps the last bytes of a response from quoting an upstream's message that has a credential in it.
func (r *Relay) hideInRefusal(out []byte) {
	if r.outcome() != turn.Refused {
		return
	}
	if secrets, message := r.Secrets(), r.turn.Record.Message; secrets.Hide(message) != message {
		contentType, _ := r.turn.Output()
		secrets.Overwrite(Frames(r.Dialect, r.Request, contentType, out)...)
	}
}

// Frames splits a response. The last frame is whatever follows the whole ones.
func Frames(d core.Dialect, request *core.Request, contentType string, rest []byte) (frames [][]byte) {
	for decoder := d.NewDecoder(request, contentType, rest); len(rest) > 0; {
		n := decoder.Split(rest)
		if n == 0 {
			break
		}
		frames, rest = append(frames, rest[:n]), rest[n:]
	}
	return append(frames, rest)
}

// writeSize is the most that a client has to take before its deadline is moved.
const writeSize = 64 << 10

func (r *Relay) writeOut(out []byte) error {
	for piece := range slices.Chunk(out, writeSize) {
		r.extendDeadline()
		if _, err := r.client.w.Write(piece); err != nil {
			return err
		}
	}
	_ = r.client.control.Flush() // a writer that cannot flush still gets every byte, and a failure shows at the next write
	return nil
}

// extendDeadline keeps a client that stops reading from holding its turn for ever.
// Moving a deadline is not free, so it is moved only now and then.
func (r *Relay) extendDeadline() {
	c := &r.client
	c.lastWrite = time.Since(r.Start)
	if c.lastWrite >= c.deadline {
		c.deadline = c.lastWrite + r.Silence/8
		_ = c.control.SetWriteDeadline(r.Start.Add(c.deadline + r.Silence)) // not every writer has one
	}
}

// open writes the header of a 2xx response, whose first write has the given length.
func (r *Relay) open(length int) {
	c, h := &r.client, r.client.w.Header()
	maps.Copy(h, c.upstream.Header)
	dropHopByHop(h)
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Digest", "Etag"} {
		delete(h, name)
	}
	c.streams = true
	if r.Policy.Hold != policy.HoldNone {
		var contentType string
		contentType, c.streams = r.turn.Output()
		if !strings.HasPrefix(h.Get("Content-Type"), contentType) {
			h.Set("Content-Type", contentType)
		}
	}
	if !c.streams {
		h.Set("Content-Length", strconv.Itoa(length))
	}
	r.label(c.ended)
	c.status, c.sent.ContentType = c.upstream.StatusCode, h.Get("Content-Type")
	c.w.WriteHeader(c.status)
}

func (r *Relay) label(ended bool) {
	h := r.client.w.Header()
	h.Set(TurnHeader, r.ID)
	h.Del(OutcomeHeader)
	if ended {
		h.Set(OutcomeHeader, r.outcome())
	}
}

// forward passes an upstream's response on as it came.
func (r *Relay) forward(resp *http.Response, body io.Reader) error {
	c := &r.client
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.w.Header(), resp.Header)
	dropHopByHop(c.w.Header())
	r.label(true)
	c.ended, c.status, c.sent.ContentType = true, resp.StatusCode, resp.Header.Get("Content-Type")
	r.extendDeadline()
	c.w.WriteHeader(c.status)
	_, err := io.Copy(c.w, body)
	return err
}

// WriteFailure answers with an HTTP error in a dialect's form, and returns its body.
func WriteFailure(w http.ResponseWriter, d core.Dialect, f core.Failure) []byte {
	h := w.Header()
	body := d.ErrorBody(h, f)
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)))
	h.Set("X-Should-Retry", strconv.FormatBool(f.Retry))
	w.WriteHeader(f.Status)
	_, _ = w.Write(body) // nothing more can be said to a client that has gone
	return body
}
