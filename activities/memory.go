package activities

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// memoryBudget is the bytes that a worker's tools may hold at once. Calls that
// wait for it are served in order, so a large one is not starved.
type memoryBudget struct {
	*semaphore.Weighted
	total int64
}

func newMemoryBudget(bytes int64) *memoryBudget {
	return &memoryBudget{semaphore.NewWeighted(bytes), bytes}
}

// reservation is one call's share of the budget.
type reservation struct {
	budget *memoryBudget
	mu     sync.Mutex
	held   int64
}

func (r *reservation) resize(ctx context.Context, bytes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch bytes = min(max(bytes, 0), r.budget.total); {
	case bytes <= r.held:
		r.budget.Release(r.held - bytes)
	case ctx.Err() != nil:
		return ctx.Err()
	case !r.budget.TryAcquire(bytes - r.held):
		// Two calls that each kept their share while they waited for more could wait for ever.
		r.budget.Release(r.held)
		r.held = 0
		if err := r.budget.Acquire(ctx, bytes); err != nil {
			return err
		}
	}
	r.held = bytes
	return nil
}

func (r *reservation) release() { _ = r.resize(context.Background(), 0) } // Shrinking cannot fail.
