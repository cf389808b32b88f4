package relay

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Recent is a map that keeps the entries which were used last. It is safe for concurrent use, and the zero value is empty.
type Recent[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, V]
}

const maxRecent = 4096

// Get returns a key's value, or the zero one.
func (r *Recent[K, V]) Get(key K) (value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries != nil {
		value, _ = r.entries.Get(key)
	}
	return value
}

// Set gives a key a value.
func (r *Recent[K, V]) Set(key K, value V) { r.Update(key, func(V) (V, bool) { return value, true }) }

// Update replaces a key's value, or the zero one, by what change makes of it, and returns that.
// If change reports false, the key is removed.
func (r *Recent[K, V]) Update(key K, change func(V) (V, bool)) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries, _ = simplelru.NewLRU[K, V](maxRecent, nil) // fails only for a size below 1
	}
	old, _ := r.entries.Get(key)
	value, keep := change(old)
	if keep {
		r.entries.Add(key, value)
	} else {
		r.entries.Remove(key)
	}
	return value
}
