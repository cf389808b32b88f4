package core

import "math/rand/v2"

// NewCallID returns nine letters and digits, which every provider accepts. Ids
// must not repeat across turns either: some clients merge calls that share one.
func NewCallID() string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	id := make([]byte, 9)
	for i := range id {
		id[i] = alphabet[rand.IntN(len(alphabet))]
	}
	return string(id)
}
