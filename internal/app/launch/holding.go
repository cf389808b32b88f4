package launch

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wholecall/wholecall"
)

// titleEvery is short, since agents write titles of their own over ours.
const titleEvery = 250 * time.Millisecond

// holding follows the call that is being held back, since an agent shows nothing meanwhile and seems to hang.
type holding struct {
	mu   sync.Mutex
	call wholecall.HeldCall // the latest that was seen, until its turn ends
}

// Observe lets go of a call whose turn has ended.
func (h *holding) Observe(r *wholecall.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.ID == h.call.Turn {
		h.call = wholecall.HeldCall{}
	}
}

// title returns a few words on the held call, or "". Tabs are narrow, so what changes comes first.
func (h *holding) title(held func() []wholecall.HeldCall) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	calls := held()
	if len(calls) > 0 {
		h.call = calls[0]
	}
	age := time.Since(h.call.Start).Truncate(time.Second)
	switch {
	case h.call.Turn == "" || age < 2*time.Second:
		return ""
	case len(calls) == 0:
		return fmt.Sprintf("%v asking again for %s (wholecall)", age, h.call.Tool)
	case h.call.Attempt > 1:
		return fmt.Sprintf("%v %s of %s, attempt %d (wholecall)", age, humanize.Bytes(uint64(h.call.Bytes)), h.call.Tool, h.call.Attempt)
	}
	return fmt.Sprintf("%v %s of %s (wholecall)", age, humanize.Bytes(uint64(h.call.Bytes)), h.call.Tool)
}

// show gives set the title again and again, and "" when there is none any more. It returns when until is closed.
func (h *holding) show(until io.Reader, held func() []wholecall.HeldCall, set func(string)) {
	closed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, until) // an error closes it too
		close(closed)
	}()
	for shown := ""; ; {
		select {
		case <-closed:
			return
		case <-time.After(titleEvery):
		}
		if title := h.title(held); title != "" || shown != "" {
			shown = title
			set(title)
		}
	}
}
