package relay

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/wire/coding"
)

// maxHead is what is read of a response that is no reply, before deciding on it.
const maxHead = 64 << 10

// readHead reads the start of a response that is no reply. It is kept, in case it is the one that the client gets.
func (r *Relay) readHead(a *Attempt) {
	var err error
	r.watch.listen(true)
	r.wait(func() { a.head, err = io.ReadAll(io.LimitReader(a.resp.Body, maxHead)) })
	decoded := coding.Reader(a.resp.Header.Get("Content-Encoding"), bytes.NewReader(a.head))
	a.plain, _ = io.ReadAll(io.LimitReader(decoded, maxHead)) // its start will do
	a.Tape.Write(a.plain)
	a.Broken = err != nil
}

// readReceipt reports whether a 2xx response only acknowledges the request, as 202 and 204 may,
// with a body that has no JSON object and so no call. Any other it leaves to be read.
func (r *Relay) readReceipt(a *Attempt) bool {
	resp := a.resp
	if resp.StatusCode == http.StatusOK || resp.ContentLength < 0 || resp.ContentLength > maxHead || resp.Header.Get("Content-Encoding") != "" {
		return false
	}
	var head []byte
	r.wait(func() { head, _ = io.ReadAll(io.LimitReader(resp.Body, maxHead)) }) // a failure shows in its length
	if len(head) != int(resp.ContentLength) || bytes.ContainsRune(head, '{') {
		resp.Body = io.NopCloser(io.MultiReader(bytes.NewReader(head), resp.Body))
		return false
	}
	a.head, a.plain = head, head
	a.Tape.Write(head)
	return true
}

// forward passes on an attempt's response as it came. Only the latest one's can still be read to its end.
func (r *Relay) forward(a *Attempt) {
	c, body := &r.client, io.Reader(bytes.NewReader(a.head))
	switch {
	case a == r.result.Attempts[len(r.result.Attempts)-1]:
		body = io.MultiReader(body, a.resp.Body)
	case len(a.head) == maxHead:
		a.resp.Header.Del("Content-Length")
	}
	maps.Copy(c.w.Header(), a.resp.Header)
	dropHopByHop(c.w.Header())
	r.label()
	c.status, c.sent.ContentType = a.Status, a.ContentType
	c.sent.Tape.Write(a.plain)
	r.extendDeadline()
	r.watch.listen(true)
	var err error
	r.wait(func() {
		c.w.WriteHeader(c.status)
		_, err = io.Copy(c.w, body)
	})
	r.result.Abort = err != nil || a.Broken
}

// stopOf reads the status and headers of an HTTP error.
func stopOf(resp *http.Response) core.Stop {
	advice := resp.Header.Get("X-Should-Retry")
	return core.Stop{Status: resp.StatusCode, RetryAfter: retryAfter(resp.Header), NoRetry: advice == "false", Retry: advice == "true"}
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
