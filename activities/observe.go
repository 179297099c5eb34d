package activities

import (
	"cmp"
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/toolloop/toolloop/internal/observe"
	"github.com/toolloop/toolloop/llm"
)

// complete calls the model, in a span of its own if the activity is traced.
func (c *candidate) complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	observer, traced := ctx.Value(observe.Key{}).(observe.Activity)
	if !traced {
		return c.Model.Complete(ctx, request)
	}
	var model llm.Identity
	if known, ok := c.Model.(llm.Identifier); ok {
		model = known.Identity()
	}
	model.Model = cmp.Or(model.Model, c.Name)
	ctx, end := observer.StartModelCall(ctx, scopeOf(ctx).Agent, model)
	reply, err := c.Model.Complete(ctx, request)
	outcome := observe.ModelOutcome{Model: reply.Model, Stop: reply.Stop, HasCalls: len(reply.Message.Calls) > 0, Usage: reply.Usage.Clamp()}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		outcome.ErrorType = observe.Canceled
	default:
		outcome.ErrorType = string(cmp.Or(asModelFailure(err).Kind, llm.Unavailable))
	}
	end(outcome)
	return reply, err
}

// observeTool starts the span of a tool call, if the activity is traced.
func observeTool(ctx context.Context, name string) (_ context.Context, end func(outcome string)) {
	observer, traced := ctx.Value(observe.Key{}).(observe.Activity)
	if !traced {
		return ctx, func(string) {}
	}
	ctx, endSpan := observer.StartToolCall(ctx, observe.ToolCall{ID: activity.GetInfo(ctx).ActivityID, Tool: name, Agent: scopeOf(ctx).Agent})
	return ctx, func(outcome string) {
		switch {
		case ctx.Err() != nil:
			endSpan(observe.Canceled)
		case outcome == outcomeOK:
			endSpan("")
		default:
			endSpan(outcome)
		}
	}
}
