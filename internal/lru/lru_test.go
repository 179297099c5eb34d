package lru

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func keys(c *Cache[string, int]) []string { return slices.Sorted(maps.Keys(c.byKey)) }

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := New[string, int](10, 0)
	c.Put("a", 1, 4)
	c.Put("b", 2, 4)
	c.Get("a")
	c.Put("c", 3, 4)
	assert.Equal(t, []string{"a", "c"}, keys(c))

	c.Put("a", 4, 6)
	value, _ := c.Get("a")
	assert.Equal(t, 4, value)
	assert.Equal(t, []string{"a", "c"}, keys(c), "the old value's bytes are free again")

	c.Put("a", 5, 11)
	assert.Equal(t, []string{"c"}, keys(c), "a value that is too large leaves no stale one")
	c.Remove("c")
	assert.Zero(t, c.bytes)
}

func TestAnIdleValueExpiresAndFreesItsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[string, int](10, time.Hour)
		c.Put("used", 1, 4)
		c.Put("idle", 2, 4)
		for range 2 {
			time.Sleep(40 * time.Minute)
			c.Get("used")
		}
		assert.Equal(t, []string{"used"}, keys(c))
	})
}
