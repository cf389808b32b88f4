package history

import "github.com/wholecall/wholecall/internal/core"

// Cure returns body with a cure applied, and what that changed. If there is nothing to change, it returns body itself and nil.
func Cure(shape Shape, body []byte, _ core.Cure) ([]byte, []Change) {
	return Heal(shape, body, Options{})
}
