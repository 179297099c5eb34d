package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/internal/toolcall"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
)

// toolActivity wraps a tool in what every call needs. The activity fails only
// for a fault; any other outcome is a result for the model.
func (s *Set) toolActivity(t *tool.Tool) func(context.Context, wire.ToolInput) (wire.ToolOutput, error) {
	name := t.Spec().Name
	return func(ctx context.Context, input wire.ToolInput) (wire.ToolOutput, error) {
		defer keepAlive(ctx)()
		started := time.Now()
		output, outcome, err := runTool(ctx, t, input)
		if err == nil {
			output, err = s.screen(ctx, name, output, input.MaxBytes), ctx.Err()
		}
		metrics := activity.GetMetricsHandler(ctx).WithTags(map[string]string{"tool": name, "outcome": outcome})
		metrics.Counter("toolloop_tool_calls").Inc(1)
		metrics.Timer("toolloop_tool_latency").Record(time.Since(started))
		activity.GetLogger(ctx).Info("Tool call", "call_id", activity.GetInfo(ctx).ActivityID, "tool", name, "outcome", outcome)
		return output, err
	}
}

// The outcomes of a call, as metrics and logs name them.
const (
	outcomeOK      = "ok"
	outcomeFailed  = "failed"  // it ran, and did not succeed
	outcomeRefused = "refused" // it gave an error for the model
	outcomeFault   = "fault"
)

func runTool(ctx context.Context, t *tool.Tool, input wire.ToolInput) (output wire.ToolOutput, outcome string, err error) {
	// A host that serves a tool for others holds to its own rule, whatever theirs says.
	if t.Policy().Approval == tool.Always && !input.Approved {
		return wire.Failure("the tool did not run: the worker that serves it requires approval"), outcomeRefused, nil
	}
	info := activity.GetInfo(ctx)
	defer func() {
		if crash := recover(); crash != nil {
			activity.GetLogger(ctx).Error("A tool panicked", "call_id", info.ActivityID, "panic", fmt.Sprint(crash), "stack", string(debug.Stack()))
			output, outcome, err = wire.Failure("the tool crashed; its outcome is unknown"), outcomeFault, nil
		}
	}()
	call := toolcall.Info{ID: info.ActivityID, WorkflowID: info.WorkflowExecution.ID, MaxBytes: input.MaxBytes}
	value, err := t.Run(toolcall.With(ctx, call), json.RawMessage(wire.PlainJSON(input.Arguments)))
	if err != nil {
		return sortError(ctx, err)
	}
	if output.Result, err = json.Marshal(value); err != nil {
		activity.GetLogger(ctx).Error("A tool's result is not JSON", "call_id", info.ActivityID, "error", err)
		return wire.Failure("the tool ran, but its result could not be encoded"), outcomeFault, nil
	}
	if maker, ok := value.(interface{ files() []protocol.File }); ok {
		output.Files = maker.files()
	}
	if result, ok := value.(interface{ failed() bool }); ok && result.failed() {
		output.Failed = true
		return output, outcomeFailed, nil
	}
	return output, outcomeOK, nil
}

// sortError keeps the cause out of the returned error, since Temporal records
// an error's whole chain.
func sortError(ctx context.Context, err error) (wire.ToolOutput, string, error) {
	var forModel *tool.Error
	if errors.As(err, &forModel) {
		return wire.Failure(forModel.Message), outcomeRefused, nil
	}
	if ctx.Err() != nil {
		return wire.ToolOutput{}, outcomeFault, ctx.Err()
	}
	known := &problem{message: "the tool failed", cause: err, temporary: true}
	errors.As(err, &known)
	activity.GetLogger(ctx).Warn("A tool call did not succeed", "call_id", activity.GetInfo(ctx).ActivityID, "error", known.message, "cause", known.cause)
	if !known.temporary {
		return wire.Failure(known.message), outcomeRefused, nil
	}
	options := temporal.ApplicationErrorOptions{NextRetryDelay: min(known.retryAfter, maxRetryAfter)}
	return wire.ToolOutput{}, outcomeFault, temporal.NewApplicationErrorWithOptions(known.message, wire.ErrorToolFault, options)
}

// maxRetryAfter keeps a stranger's Retry-After from parking a run.
const maxRetryAfter = 2 * time.Minute

// problem is a built-in tool's error: a message for the model, a cause for the log.
type problem struct {
	message    string
	cause      error
	temporary  bool
	retryAfter time.Duration
}

func (p *problem) Error() string { return p.message }

// asProblem adopts the errors of ssrf, search and sandbox, whose text is safe to show.
func asProblem(err error) error {
	var safe interface {
		error
		Cause() error
		Temporary() bool
	}
	if !errors.As(err, &safe) {
		return err
	}
	p := &problem{message: safe.Error(), cause: safe.Cause(), temporary: safe.Temporary()}
	if throttled, ok := safe.(interface{ RetryAfter() time.Duration }); ok {
		p.retryAfter = throttled.RetryAfter()
	}
	return p
}
