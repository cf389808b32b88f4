package wholecall

import "time"

// An Observer is told of each turn once, after the client's last byte is written.
// Observe is called from many goroutines and should return quickly. It may keep
// the Report, but must not change it.
type Observer interface {
	Observe(*Report)
}

// ObserverFunc makes an Observer of a function.
type ObserverFunc func(*Report)

// Observe calls f.
func (f ObserverFunc) Observe(r *Report) { f(r) }

// Capture selects the turns whose Report carries their bytes. The zero value selects none.
type Capture struct {
	Faults  bool // every turn that is not clean
	All     bool // every turn
	Prompts bool // include the request body in those
}

// A HeldCall is a call that is being held back at this moment.
type HeldCall struct {
	Turn    string    `json:"turn"`
	Start   time.Time `json:"start"` // of the turn
	Dialect string    `json:"dialect"`
	Model   string    `json:"model"`
	Attempt int       `json:"attempt"`
	Tool    string    `json:"tool"`
	Bytes   int       `json:"bytes"`
	Preview string    `json:"preview"` // the end of its arguments so far
}
