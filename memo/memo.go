// Package memo caches the results of pure functions that are too slow to run
// for every node or job at every evaluation.
package memo

import "sync"

// maxEntries bounds a Cache. One that is full is emptied.
const maxEntries = 4096

// Cache holds the results of one function. The zero value is ready for use, by
// any number of goroutines.
type Cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get returns the value for key, and calls compute if it has none. compute runs
// under the cache's lock, so it must not use the same cache.
func (c *Cache[K, V]) Get(key K, compute func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value, ok := c.values[key]; ok {
		return value
	}
	if c.values == nil || len(c.values) >= maxEntries {
		c.values = map[K]V{}
	}
	value := compute()
	c.values[key] = value
	return value
}
