// Package toolcall lets a tool reach the runtime that runs its call.
package toolcall

import "context"

// Runtime is what a worker does for one call. Package tool documents the methods.
type Runtime interface {
	StopClock() (restart func())
	Reserve(ctx context.Context, bytes int64) error
	MarkPrivate()
}

type key struct{}

// With returns a context that carries runtime.
func With(ctx context.Context, runtime Runtime) context.Context {
	return context.WithValue(ctx, key{}, runtime)
}

// From returns what With stored. Outside a worker there is none.
func From(ctx context.Context) (runtime Runtime, ok bool) {
	runtime, ok = ctx.Value(key{}).(Runtime)
	return runtime, ok
}
