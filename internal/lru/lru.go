// Package lru is a cache that is bounded in bytes, and drops the values that were
// least recently used.
package lru

import (
	"container/list"
	"sync"
	"time"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	maxBytes int
	maxIdle  time.Duration

	mu     sync.Mutex
	bytes  int
	byKey  map[K]*list.Element
	recent list.List // of *entry, the most recent first
}

type entry[K comparable, V any] struct {
	key   K
	value V
	bytes int
	used  time.Time
}

// New returns an empty cache. Unless maxIdle is zero, a value also expires once it
// has not been used for that long.
func New[K comparable, V any](maxBytes int, maxIdle time.Duration) *Cache[K, V] {
	return &Cache[K, V]{maxBytes: maxBytes, maxIdle: maxIdle, byKey: map[K]*list.Element{}}
}

// Get returns the value of key, which counts as a use.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict()
	element, ok := c.byKey[key]
	if !ok {
		return value, false
	}
	c.recent.MoveToFront(element)
	e := element.Value.(*entry[K, V])
	e.used = time.Now()
	return e.value, true
}

// Put replaces the value of key. One that is larger than the whole cache is not
// kept, and pushes out no other key.
func (c *Cache[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	if bytes > c.maxBytes {
		return
	}
	c.byKey[key] = c.recent.PushFront(&entry[K, V]{key, value, bytes, time.Now()})
	c.bytes += bytes
	c.evict()
}

// Remove drops the value of key, if there is one.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
}

func (c *Cache[K, V]) remove(key K) {
	if element, ok := c.byKey[key]; ok {
		c.bytes -= c.recent.Remove(element).(*entry[K, V]).bytes
		delete(c.byKey, key)
	}
}

func (c *Cache[K, V]) evict() {
	for c.recent.Len() > 0 {
		oldest := c.recent.Back().Value.(*entry[K, V])
		expired := c.maxIdle > 0 && time.Since(oldest.used) >= c.maxIdle
		if c.bytes <= c.maxBytes && !expired {
			return
		}
		c.remove(oldest.key)
	}
}
