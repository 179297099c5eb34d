package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// shouldContinueAsNew reports whether it is time to continue as new, and safe to.
func (r *run) shouldContinueAsNew(ctx workflow.Context) bool {
	return r.busy == 0 && ctx.Err() == nil && len(r.Transcript.Messages) > 0 && historyIsLong(ctx)
}

func historyIsLong(ctx workflow.Context) bool {
	return workflow.GetInfo(ctx).GetContinueAsNewSuggested()
}

// continueAsNew continues as new, with every signal so far applied to the state.
func (r *run) continueAsNew(ctx workflow.Context) error {
	r.drain(ctx)
	if err := ctx.Err(); err != nil {
		r.finish(ctx, err)
		return err
	}
	return workflow.NewContinueAsNewError(ctx, protocol.Workflow, protocol.Input{Task: r.Task}, wire.Encode(r.state))
}

// Temporal terminates a workflow whose history reaches 50 MiB or 51,200 events.
// These leave room for the signals that arrive while the run continues as new.
const (
	floodBytes  = 16 << 20
	floodEvents = 20_000
)

// checkForFlood cancels the model call or the tools in progress if signals have
// filled the history, since the run cannot continue as new while they last.
func (r *run) checkForFlood(ctx workflow.Context) {
	info := workflow.GetInfo(ctx)
	full := info.GetCurrentHistorySize() > floodBytes || info.GetCurrentHistoryLength() > floodEvents
	if full && historyIsLong(ctx) && r.revision != revision1 {
		r.interrupt()
	}
}
