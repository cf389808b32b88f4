package relay

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/coding"
)

// maxHead is what is read of a response that is no reply, before deciding on it.
const maxHead = 64 << 10

// A rejection is an HTTP error, kept in case it is the one that the client gets.
type rejection struct {
	resp        *http.Response
	head, plain []byte // the start of its body as it came, and decompressed
}

// readError puts an HTTP error to the turn, and forwards it or an earlier one if the turn says so.
func (r *Relay) readError(resp *http.Response, a *Attempt) turn.Step {
	r.watch.listen(true)
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxHead))
	r.watch.heard()
	plain, _ := io.ReadAll(io.LimitReader(coding.Reader(resp.Header.Get("Content-Encoding"), bytes.NewReader(head)), maxHead)) // its start will do
	a.Tape.Write(plain)
	a.Broken, a.rejection = err != nil, &rejection{resp, head, plain}

	step := r.conclude(func() turn.Step {
		return r.turn.HTTPError(turn.HTTPError{
			Status: resp.StatusCode, Body: plain, RetryAfter: retryAfter(resp.Header), Final: resp.Header.Get("X-Should-Retry") == "false",
		})
	})
	if step.Action == turn.Forward {
		r.forwardError(r.result.Attempts[step.Attempt], a)
	}
	return step
}

// forwardError passes on the HTTP error of an attempt. Only the latest one's can still be read to its end.
func (r *Relay) forwardError(a, latest *Attempt) {
	e := a.rejection
	body := io.Reader(bytes.NewReader(e.head))
	switch {
	case a == latest:
		body = io.MultiReader(body, e.resp.Body)
	case len(e.head) == maxHead:
		e.resp.Header.Del("Content-Length")
	}
	r.result.Sent.Tape.Write(e.plain)
	r.watch.listen(true)
	r.result.Abort = r.forward(e.resp, body) != nil || a.Broken
}

// isReceipt reports whether a 2xx response only acknowledges the request, as 202 and 204 may,
// with a body that has no JSON object and so no call. It leaves the body to be read.
func isReceipt(resp *http.Response) bool {
	if resp.StatusCode == http.StatusOK || resp.ContentLength < 0 || resp.ContentLength > maxHead || resp.Header.Get("Content-Encoding") != "" {
		return false
	}
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxHead))
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), resp.Body), resp.Body}
	return err == nil && len(head) == int(resp.ContentLength) && !bytes.ContainsRune(head, '{')
}

func (r *Relay) passReceipt(resp *http.Response, a *Attempt) turn.Step {
	body, _ := io.ReadAll(resp.Body) // isReceipt has read it once
	a.Tape.Write(body)
	r.result.Sent.Tape.Write(body)
	r.state.Lock()
	r.turn.Record.Outcome, r.turn.Record.Attempts[0].Ending = turn.Clean, judge.EndClean
	r.state.Unlock()
	r.result.Abort = r.forward(resp, bytes.NewReader(body)) != nil
	return turn.Step{Action: turn.Forward}
}

func retryAfter(h http.Header) time.Duration {
	for _, header := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(header.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n, 1e8) * float64(header.unit))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
