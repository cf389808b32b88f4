package relay

import (
	"net/http"
	"time"
)

// Waking up for a frame costs more than reading it. Nobody sees the fragments of a held call,
// so where they come close together, a pause lets several gather for the next read.
const (
	minGap     = 20 * time.Microsecond // a quicker read found its bytes already there
	maxGap     = 4 * time.Millisecond
	gatherTime = 5 * time.Millisecond
)

// isRapid reports whether a read shows that frames come close together: it waited only a moment, or a pause before it paid off.
func isRapid(waited time.Duration, events int, afterPause bool) bool {
	return waited < maxGap && (waited > minGap || afterPause && events > 1)
}

// readsDirectly reports whether this goroutine reads the connection itself. Over HTTP/2 or a
// WebSocket another wakes for each frame in any case, and a pause only adds a wake-up.
func (r *Relay) readsDirectly(resp *http.Response) bool {
	return resp.ProtoMajor == 1 && r.Socket == nil
}

// isInCall reports whether a held call is still arriving, so that the end of the turn is not next.
func (r *Relay) isInCall() bool {
	r.state.Lock()
	defer r.state.Unlock()
	held := r.turn.Holding()
	if len(held) == 0 {
		return false
	}
	arguments := held[len(held)-1].Args
	return len(arguments) > 0 && arguments[len(arguments)-1] != '}'
}
