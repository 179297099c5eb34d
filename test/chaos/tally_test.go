package chaos

import (
	"maps"
	"sync"
)

// tally counts by name, from any goroutine.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
	return t.counts[name]
}

func (t *tally) all() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}

// missing returns those of the names that were never counted.
func (t *tally) missing(names ...string) (never []string) {
	counts := t.all()
	for _, name := range names {
		if counts[name] == 0 {
			never = append(never, name)
		}
	}
	return never
}
