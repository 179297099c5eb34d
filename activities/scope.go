package activities

import (
	"context"

	"github.com/toolloop/toolloop/internal/wire"
)

type scopeKey struct{}

// scoped adds the run's scope as an activity's last argument, and passes it on in the context.
func scoped[In, Out any](activity func(context.Context, In) (Out, error)) func(context.Context, In, wire.Scope) (Out, error) {
	return func(ctx context.Context, input In, scope wire.Scope) (Out, error) {
		return activity(withScope(ctx, scope), input)
	}
}

func withScope(ctx context.Context, scope wire.Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

func scopeOf(ctx context.Context) wire.Scope {
	scope, _ := ctx.Value(scopeKey{}).(wire.Scope)
	return scope
}
