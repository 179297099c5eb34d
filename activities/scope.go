package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/toolloop/toolloop/internal/credential"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/tool"
)

type scopeKey struct{}

// scoped adds the run's scope as an activity's last argument, and passes it on in the context.
func scoped[In, Out any](activity func(context.Context, In) (Out, error)) func(context.Context, In, wire.Scope) (Out, error) {
	return func(ctx context.Context, input In, scope wire.Scope) (Out, error) {
		return activity(withScope(ctx, scope), input)
	}
}

func withScope(ctx context.Context, scope wire.Scope) context.Context {
	execution := activity.GetInfo(ctx).WorkflowExecution
	run := tool.Call{WorkflowID: execution.ID, RunID: execution.RunID, Agent: scope.Agent, Context: scope.Context, RequestedBy: scope.RequestedBy}
	return context.WithValue(tool.WithCall(credential.Track(ctx), run), scopeKey{}, scope)
}

func scopeOf(ctx context.Context) wire.Scope {
	scope, _ := ctx.Value(scopeKey{}).(wire.Scope)
	return scope
}
