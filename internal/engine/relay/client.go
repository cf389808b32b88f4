package relay

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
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

	upstream  *http.Response // the latest 2xx, whose headers the client will get
	status    int            // 0 until the header is written
	streams   bool
	ended     bool
	failed    bool
	sent      *Body
	lastWrite time.Duration // since the turn began
	deadline  time.Duration // when the write deadline must next be moved
}

// answer writes the end of the turn's response, or all of it.
func (r *Relay) answer() {
	c, answer, outcome := &r.client, r.turn.Answer, r.turn.Record.Outcome
	if c.ended || c.failed {
		return
	}
	c.ended = true
	switch {
	case answer.Attempt > 0:
		r.forward(r.result.Attempts[answer.Attempt-1])
	case answer.Failure != nil:
		r.label()
		c.status, c.sent.ContentType = answer.Failure.Status, "application/json"
		if outcome == turn.Refused {
			answer.Failure.Message = r.Secrets().Hide(answer.Failure.Message)
		}
		c.sent.Tape.Write(WriteFailure(c.w, r.Dialect, *answer.Failure))
	default:
		out := r.turn.Take()
		r.hideInRefusal(out)
		r.write(out)
		for _, piece := range r.turn.Rest() {
			r.write(piece)
		}
		if c.streams {
			c.w.Header().Set(http.TrailerPrefix+OutcomeHeader, outcome)
		}
	}
}

// writeSize is the most that a client has to take before its deadline is moved.
const writeSize = 64 << 10

// write sends bytes of a 2xx response, after its header if they are the first.
func (r *Relay) write(out []byte) {
	c := &r.client
	if c.failed || len(out) == 0 && !c.ended {
		return
	}
	if c.status == 0 {
		r.open(len(out))
	}
	r.state.Unlock()
	defer r.state.Lock()
	for piece := range slices.Chunk(out, writeSize) {
		r.extendDeadline()
		if _, err := c.w.Write(piece); err != nil {
			c.failed = true
			break
		}
	}
	_ = c.control.Flush() // a writer that cannot flush still gets every byte, and a failure shows at the next write
	if !c.ended || r.CaptureClean || c.failed || r.turn.Record.Outcome != turn.Clean {
		c.sent.Tape.Write(out)
	}
}

// keepAlive is the timer's move. It returns when the next could be due.
func (r *Relay) keepAlive() time.Duration {
	if !r.moving.TryLock() { // a write may be under way, and waiting for the client
		return r.Policy.KeepAlive / 10
	}
	r.state.Lock()
	defer r.unlock()
	next := r.Policy.KeepAlive
	if catch(func() { next = r.sendKeepAlive() }) != nil {
		r.client.failed = true
	}
	return next
}

// sendKeepAlive writes one if it is due, and returns when the next could be.
// None goes out before an upstream has answered 2xx, unless that was asked for a document in place of a stream.
func (r *Relay) sendKeepAlive() time.Duration {
	c := &r.client
	if left := c.lastWrite + r.Policy.KeepAlive - time.Since(r.Start); left > 0 {
		return left
	}
	// A document comes only once it is whole. The id of a stored reply cannot be made up meanwhile.
	awaitsDocument := r.first.Change.Unstreamed && r.Request.Storage == core.AtClient
	if (c.upstream != nil || awaitsDocument) && !c.ended && r.Request.Stream {
		r.turn.KeepAlive()
		r.write(r.turn.Take())
	}
	return r.Policy.KeepAlive
}

// hideInRefusal keeps the last bytes of a response from quoting an upstream's message that has a credential in it.
func (r *Relay) hideInRefusal(out []byte) {
	if r.turn.Record.Outcome != turn.Refused {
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

// extendDeadline keeps a client that stops reading from holding its turn for ever.
// Moving a deadline is not free, so it is moved only now and then.
func (r *Relay) extendDeadline() {
	c := &r.client
	c.lastWrite = time.Since(r.Start)
	if c.lastWrite >= c.deadline {
		c.deadline = c.lastWrite + r.Policy.Limits.Silence/8
		_ = c.control.SetWriteDeadline(r.Start.Add(c.deadline + r.Policy.Limits.Silence)) // not every writer has one
	}
}

// open writes the header of a 2xx response, whose first write has the given length.
func (r *Relay) open(length int) {
	c, h := &r.client, r.client.w.Header()
	c.status = http.StatusOK
	if c.upstream != nil {
		c.status = c.upstream.StatusCode
		maps.Copy(h, c.upstream.Header)
	}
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
	r.label()
	c.sent.ContentType = h.Get("Content-Type")
	c.w.WriteHeader(c.status)
}

func (r *Relay) label() {
	h := r.client.w.Header()
	h.Set(TurnHeader, r.ID)
	h.Del(OutcomeHeader)
	if r.client.ended {
		h.Set(OutcomeHeader, r.turn.Record.Outcome)
	}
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
