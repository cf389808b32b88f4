package relay

// Attempt returns the number of the attempt that is under way, counted from 1. Another goroutine may call it.
func (r *Relay) Attempt() int {
	r.state.Lock()
	defer r.state.Unlock()
	return max(len(r.turn.Record.Attempts), 1)
}
