package history

import "slices"

// Checkpoint returns how many messages at the start of a request's conversation
// need no healing and leave no call open. It also returns the changes that
// Heal would make; if there are none, the count means nothing.
func Checkpoint(shape Shape, body []byte) (keep int, faults []Change) {
	l := open(shape)
	defer l.close()
	if !l.read(body, Options{}) {
		return 0, nil
	}
	l.examine()
	if len(l.changes) == 0 {
		return 0, nil
	}
	// A turn goes as a whole, so that no reasoning is left without what it led to.
	keep = l.messages[l.changes[0].Message].run
	for _, p := range slices.Backward(l.parts) {
		if p.message < keep && !p.IsResult && p.mate != none && l.parts[p.mate].message >= keep {
			keep = l.messages[p.message].run
		}
	}
	return keep, l.changes
}
