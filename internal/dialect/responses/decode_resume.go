package responses

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// count notes an event's sequence number, and reports false for one that is not to be read.
// A keep-alive's number is not one that a stream can be resumed from.
func (d *decoder) count(f *incoming) bool {
	n := f.sequence.IntOr(noSequence)
	switch {
	case n < 0 || f.is(typeKeepAlive) || f.is("ping"):
		return true
	case d.resumed && n <= d.sequence:
		return false
	case n < d.sequence && f.is(typeItemAdded) && len(d.slots) > 0 && f.index <= d.slots[len(d.slots)-1].index:
		d.StartedOver()
		return false
	}
	d.sequence = n
	return true
}

// resumable reports whether a background response may have more to say than has arrived.
func (d *decoder) resumable(end core.Ending) bool {
	lost := end.Class == core.Silent || end.Class == core.Cut && end.Reason == tornEvent
	return lost && d.background && d.responseID != "" && d.sequence != noSequence
}

// Resume implements [core.Resumer].
func (d *decoder) Resume(r *core.Request) core.Outgoing {
	d.Framing, d.Failure, d.resumed = new(frame.SSE), nil, true
	return core.Outgoing{
		Method: http.MethodGet,
		Path:   strings.TrimSuffix(r.Path, "/") + "/" + url.PathEscape(d.responseID),
		Query:  strings.TrimPrefix(r.Query+"&stream=true&starting_after="+strconv.Itoa(d.sequence), "&"),
	}
}
