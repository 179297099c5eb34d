package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/observe"
	"github.com/toolloop/toolloop/protocol"
)

// observeExisting tells a traced run's observer that a team's activity or workflow has ended with err.
func observeExisting(ctx workflow.Context, call observe.ToolCall, started time.Time, err error) {
	observer, traced := ctx.Value(observe.Key{}).(observe.Workflow)
	if !traced || workflow.IsReplaying(ctx) {
		return
	}
	var errorType string
	var outcome *temporal.ApplicationError
	switch {
	case temporal.IsCanceledError(err):
		errorType = observe.Canceled
	case errors.As(err, &outcome) && outcome.Type() == protocol.ToolErrorType:
		errorType = "refused"
	case err != nil:
		errorType = "fault"
	}
	observer.RecordToolCall(call, started, workflow.Now(ctx), errorType)
}
