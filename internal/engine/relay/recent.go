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

// IsEmpty reports whether there is no entry.
func (r *Recent[K, V]) IsEmpty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries == nil || r.entries.Len() == 0
}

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
