package toolloop

import (
	"encoding/json"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/schema"
	"github.com/toolloop/toolloop/protocol"
)

// StopError is a child run that ended for a reason other than done.
type StopError struct {
	Result protocol.Result
}

func (e *StopError) Error() string {
	return fmt.Sprintf("the run stopped with %s after %d steps", e.Result.Stop, e.Result.Steps)
}

// RunChild runs ToolLoop as a child of the calling workflow, under the child
// options in ctx, and returns its answer as a T. The output schema comes from T
// unless the input has one; a string is the answer's plain text.
//
// To hear when the child waits, set [protocol.Input.NotifyParent] and receive
// [protocol.SignalRequested] in another coroutine.
func RunChild[T any](ctx workflow.Context, input protocol.Input) (answer T, err error) {
	plain, isText := any(&answer).(*string)
	if !isText && input.OutputSchema == nil {
		//workflowcheck:ignore The schema depends on T alone.
		if input.OutputSchema, err = schema.For[T](); err != nil {
			return answer, fmt.Errorf("the answer's type has no schema: %w", err)
		}
	}
	// An input past Temporal's own limit would block the parent, not fail the child.
	if err := input.Validate(); err != nil {
		return answer, err
	}
	options := workflow.GetChildWorkflowOptions(ctx)
	if options.StaticSummary == "" {
		options.StaticSummary = staticSummary(input.Task)
	}
	var result protocol.Result
	if err := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), protocol.Workflow, input).Get(ctx, &result); err != nil {
		return answer, err
	}
	switch {
	case result.Stop != protocol.StopDone:
		err = &StopError{result}
	case isText:
		*plain = result.Text
	default:
		if err = json.Unmarshal(result.Output, &answer); err != nil {
			err = fmt.Errorf("the answer fits its schema but not its type: %w", err)
		}
	}
	return answer, err
}
