// Package lru keeps values up to a number of bytes. What was least recently used goes first.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu          sync.Mutex
	entries     *simplelru.LRU[K, entry[V]]
	size, limit int
}

type entry[V any] struct {
	value V
	size  int
}

// New returns an empty cache for so many bytes.
func New[K comparable, V any](limit int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, gone entry[V]) { c.size -= gone.size })
	return c
}

// Get returns a value that others share, and that must not be changed.
func (c *Cache[K, V]) Get(key K) (_ V, isKept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, isKept := c.entries.Get(key)
	return found.value, isKept
}

// Put keeps a value of some bytes, unless that would take over half of the room.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Remove(key); size > c.limit/2 {
		return
	}
	c.entries.Add(key, entry[V]{value, size})
	for c.size += size; c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}

// Forget drops the values of some keys.
func (c *Cache[K, V]) Forget(isUseless func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if isUseless(key) {
			c.entries.Remove(key)
		}
	}
}

// Size returns the bytes that are kept.
func (c *Cache[K, V]) Size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}
