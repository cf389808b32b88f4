package schema

import (
	"bytes"
	"hash/maphash"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxCacheEntries = 1024
	maxCacheBytes   = 32 << 20
	subschemaBytes  = 1536 // about what one takes, compiled and in a checker
)

var cacheSeed = maphash.MakeSeed()

// A Cache keeps the schemas used last. The zero value is ready, and it is safe
// for concurrent use.
type Cache struct {
	mu      sync.Mutex // guards entries and bytes, and is not held while compiling
	entries *simplelru.LRU[uint64, *entry]
	bytes   int
}

type entry struct {
	raw    []byte
	weight int
	schema func() *Schema // compiles once, however many turns ask at a time
}

// Get returns the schema for raw, never nil. It keeps no reference to raw.
func (c *Cache) Get(raw []byte) *Schema {
	if len(raw) > maxSchemaBytes {
		return newSchema(raw) // refused without being compiled
	}
	return c.entry(raw).schema()
}

func (c *Cache) entry(raw []byte) *entry {
	key := maphash.Bytes(cacheSeed, raw)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		// The only error is for a size below one.
		c.entries, _ = simplelru.NewLRU(maxCacheEntries, func(_ uint64, e *entry) { c.bytes -= e.weight })
	}
	if e, ok := c.entries.Get(key); ok && bytes.Equal(e.raw, raw) {
		return e
	}
	c.entries.Remove(key)
	e := newEntry(bytes.Clone(raw))
	c.entries.Add(key, e)
	for c.bytes += e.weight; c.bytes > maxCacheBytes; {
		c.entries.RemoveOldest()
	}
	return e
}

func newEntry(raw []byte) *entry {
	subschemas := min(bytes.Count(raw, []byte("{")), maxSubschemas)
	return &entry{
		raw:    raw,
		weight: 4*len(raw) + subschemas*subschemaBytes,
		schema: sync.OnceValue(func() *Schema { return newSchema(raw) }),
	}
}
