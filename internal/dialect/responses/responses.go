// Package responses is not guarded yet: its requests are forwarded as they are.
package responses

import "github.com/wholecall/wholecall/internal/event"

// Dialect matches nothing yet.
type Dialect struct{ event.Dialect }

// Name implements [event.Dialect].
func (Dialect) Name() string { return "responses" }

// Match implements [event.Dialect].
func (Dialect) Match(string) bool { return false }

// Recognize implements [event.Dialect].
func (Dialect) Recognize([]byte) bool { return false }
