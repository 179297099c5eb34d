// Package toolcall carries facts about the current call from its activity to its tool.
package toolcall

import "context"

// Info describes a call. It is zero outside one.
type Info struct {
	ID         string
	WorkflowID string
}

type key struct{}

// With returns a context that carries info.
func With(ctx context.Context, info Info) context.Context {
	return context.WithValue(ctx, key{}, info)
}

// From returns what With stored.
func From(ctx context.Context) Info {
	info, _ := ctx.Value(key{}).(Info)
	return info
}
