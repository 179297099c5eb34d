package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

// maxRepairs bounds the further tries at an answer that fits the output schema.
const maxRepairs = 2

// step calls the model once, and sets up whatever its turn asks for.
func (r *run) step(ctx workflow.Context) error {
	input := wire.ModelInput{Step: r.Steps + 1, Transcript: r.Transcript.reference()}
	modelCtx := r.withModelOptions(ctx, fmt.Sprintf("step %d", input.Step))
	var turn wire.Turn
	if err := workflow.ExecuteActivity(modelCtx, wire.ActivityModel, input).Get(ctx, &turn); err != nil {
		return r.handleFailure(ctx, err)
	}
	// A decision that is here already was sent before its request existed.
	r.flushSignals(ctx)

	r.Steps++
	r.Usage = r.Usage.Add(turn.Usage)
	r.Settings = turn.Settings
	r.Context.observe(r.Transcript.bytes, turn.Usage.InputTokens)
	r.Transcript.markSeen()
	if m := turn.Message; m.Text != "" || len(m.Calls) > 0 || m.Native != nil {
		r.Transcript.append(m)
	}
	r.applyTurn(ctx, turn)
	return nil
}

func (r *run) applyTurn(ctx workflow.Context, turn wire.Turn) {
	switch {
	case turn.Blocked != "":
		r.Blocked = turn.Blocked
		r.endTurn(ctx, protocol.StopBlocked)
	case turn.Stop == llm.StopTruncated:
		r.endTurn(ctx, protocol.StopTruncated)
	case turn.Stop == llm.StopRefused:
		r.endTurn(ctx, protocol.StopRefused)
	case len(turn.Plans) > 0:
		r.planCalls(ctx, turn)
	case turn.Stop == llm.StopPaused:
		// The next step sends the turn again, and the provider carries on.
	case turn.Invalid != "" && r.Repairs < maxRepairs:
		r.Repairs++
		record(ctx, protocol.Event{Kind: protocol.EventNotice, Text: "The answer does not fit the output schema: " + turn.Invalid})
		r.Transcript.append(userMessage("Your answer does not fit the required JSON Schema: " + turn.Invalid +
			"\nAnswer again with the corrected JSON and nothing else."))
	case turn.Invalid != "":
		r.endTurn(ctx, protocol.StopInvalidOutput)
	default:
		r.Output = turn.Output
		r.endTurn(ctx, protocol.StopDone)
	}
}

func (r *run) withModelOptions(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: time.Duration(r.Settings.ModelTimeout),
		HeartbeatTimeout:    wire.HeartbeatTimeout,
		RetryPolicy:         backoff(r.Settings.ModelAttempts),
	})
}

// withCheckOptions sets the options for an activity that does no more than run checks.
func withCheckOptions(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: 2 * time.Minute,
		HeartbeatTimeout:    wire.HeartbeatTimeout,
		RetryPolicy:         backoff(8),
	})
}

func backoff(attempts int) *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: time.Minute, MaximumAttempts: int32(attempts)}
}
