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
		var output wire.ToolOutput
		result, outcome, err := runTool(ctx, t, input)
		if err == nil {
			// A guard that was cut off has blocked, which must not pass for its verdict.
			output, err = s.screen(ctx, name, result, input.MaxBytes), ctx.Err()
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

func runTool(ctx context.Context, t *tool.Tool, input wire.ToolInput) (result rawResult, outcome string, err error) {
	// A host that serves a tool for others holds to its own rule, whatever theirs says.
	if t.Policy().Approval == tool.Always && !input.Approved {
		return errorResult("the tool did not run: the worker that serves it requires approval"), outcomeRefused, nil
	}
	info := activity.GetInfo(ctx)
	defer func() {
		if crash := recover(); crash != nil {
			activity.GetLogger(ctx).Error("A tool panicked", "call_id", info.ActivityID, "panic", fmt.Sprint(crash), "stack", string(debug.Stack()))
			result, outcome, err = errorResult("the tool crashed; its outcome is unknown"), outcomeFault, nil
		}
	}()
	call := toolcall.Info{ID: info.ActivityID, WorkflowID: info.WorkflowExecution.ID}
	value, err := t.Run(toolcall.With(ctx, call), json.RawMessage(wire.PlainJSON(input.Arguments)))
	if err != nil {
		return classifyError(ctx, err)
	}
	result, builtIn := value.(rawResult)
	if !builtIn {
		encoded, err := json.Marshal(value)
		if err != nil {
			activity.GetLogger(ctx).Error("A tool's result is not JSON", "call_id", info.ActivityID, "error", err)
			return errorResult("the tool ran, but its result could not be encoded"), outcomeFault, nil
		}
		result = fixedResult(encoded)
	}
	if result.failed {
		return result, outcomeFailed, nil
	}
	return result, outcomeOK, nil
}

// classifyError keeps the cause out of the returned error, since Temporal records
// an error's whole chain.
func classifyError(ctx context.Context, err error) (rawResult, string, error) {
	if forModel, ok := errors.AsType[*tool.Error](err); ok {
		return errorResult(forModel.Message), outcomeRefused, nil
	}
	// A tool may well call a function that was written as an activity.
	declared, isDeclared := errors.AsType[*temporal.ApplicationError](err)
	if isDeclared && declared.Type() == protocol.ToolErrorType {
		return errorResult(declared.Message()), outcomeRefused, nil
	}
	if ctx.Err() != nil {
		return rawResult{}, outcomeFault, ctx.Err()
	}
	known := &problem{message: "the tool failed", cause: err, temporary: true}
	errors.As(err, &known)
	activity.GetLogger(ctx).Warn("A tool call did not succeed", "call_id", activity.GetInfo(ctx).ActivityID, "error", known.message, "cause", known.cause)
	if !known.temporary {
		return errorResult(known.message), outcomeRefused, nil
	}
	return rawResult{}, outcomeFault, temporal.NewApplicationErrorWithOptions(known.message, wire.ErrorToolFault, temporal.ApplicationErrorOptions{
		NextRetryDelay: min(known.retryAfter, maxRetryAfter),
		NonRetryable:   isDeclared && declared.NonRetryable(),
	})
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
