package ownserver

import (
	"context"
	"time"
)

// A server may be restarted with another context size, so what it said is
// believed only for this long.
const answerLifetime = 30 * time.Second

// cached holds a server's answer. One caller at a time asks for a new one.
type cached[T any] struct {
	// turn is a lock that a caller can stop waiting for.
	turn    chan struct{}
	value   T
	err     error
	expires time.Time
}

func newCached[T any]() *cached[T] { return &cached[T]{turn: make(chan struct{}, 1)} }

// get returns the answer, from ask if need be. A failure, or an answer that is
// not certain, goes only to the callers that were already waiting. Otherwise
// each of them would sit through a timeout in turn.
func (c *cached[T]) get(ctx context.Context, ask func() (value T, certain bool, err error)) (value T, err error) {
	arrived := time.Now()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if arrived.Before(c.expires) {
		return c.value, c.err
	}
	value, certain, err := ask()
	if ctx.Err() != nil {
		return value, ctx.Err()
	}
	c.value, c.err, c.expires = value, err, time.Now()
	if certain && err == nil {
		c.expires = c.expires.Add(answerLifetime)
	}
	return value, err
}
