// Package workflows holds ToolLoop, the workflow that alternates a model with
// its tools. It is deterministic and does no I/O: all that it knows of a
// worker's configuration arrives as activity results.
package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// ToolLoop runs a task to its end. Callers pass the input alone: carried is the
// private state that one run of a chain hands to the next.
func ToolLoop(ctx workflow.Context, input protocol.Input, carried json.RawMessage) (protocol.Result, error) {
	r, err := newRun(ctx, input, carried)
	if err != nil {
		return protocol.Result{}, err
	}
	if err := errors.Join(r.pinRevision(ctx), r.listen(ctx)); err != nil {
		return protocol.Result{}, err
	}
	for r.Stop == "" && err == nil {
		r.publish(ctx)
		if r.shouldContinueAsNew(ctx) {
			return protocol.Result{}, r.continueAsNew(ctx)
		}
		err = r.advance(ctx)
	}
	r.finish(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	return r.result(), nil
}

// advance does the one thing that the state calls for. Whatever it leaves
// unfinished stays in the state, so the loop can be resumed between any two calls.
func (r *run) advance(ctx workflow.Context) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(r.Transcript.Messages) == 0:
		return r.prepare(ctx)
	case len(r.Calls) > 0:
		return r.runCalls(ctx)
	case r.stalled():
		return r.awaitResume(ctx)
	case r.Resumed:
		return r.refreshSettings(ctx)
	case r.canReadMessage():
		return r.readMessage(ctx)
	case r.Idle != nil:
		return r.awaitMessage(ctx)
	case r.spentBudget() != "":
		r.Stop = r.spentBudget()
		return nil
	case r.needsCompaction():
		return r.compact(ctx)
	default:
		return r.step(ctx)
	}
}

// run is one execution in a chain: the carried state, and what is rebuilt from it.
type run struct {
	state
	revision workflow.Version
	say      wording

	// busy counts the coroutines that must end before the run continues as new.
	busy int
	// These lead to the coroutine that reads signals.
	denials, grants, barrier workflow.Channel
	finished                 bool
	// work is the context of model calls and tools. interrupt cancels it, and leaves the run alive.
	work      workflow.Context
	interrupt workflow.CancelFunc
	// refusals counts the refused signals that this execution has recorded.
	refusals int
	// reviewed counts the reviews that have ended, which wakes the loop.
	reviewed int
}

func newRun(ctx workflow.Context, input protocol.Input, carried json.RawMessage) (*run, error) {
	r := &run{denials: workflow.NewChannel(ctx), grants: workflow.NewChannel(ctx), barrier: workflow.NewChannel(ctx)}
	r.work, r.interrupt = workflow.WithCancel(ctx)
	// A state holds granted calls, so it must come from continue-as-new, and be used only once.
	switch info := workflow.GetInfo(ctx); {
	case info.CronSchedule != "":
		return nil, failure(wire.ErrorInvalidInput, "ToolLoop cannot run under a cron schedule; use a Temporal Schedule")
	case len(carried) == 0 || string(carried) == "null":
		if err := input.Validate(); err != nil {
			return nil, failure(wire.ErrorInvalidInput, err.Error())
		}
		r.Version, r.Input, r.Task = 1, recordedInput(input), taskSummary(input.Task)
		return r, nil
	case info.ContinuedExecutionRunID == "":
		return nil, failure(wire.ErrorInvalidInput, "ToolLoop takes one argument")
	case info.Attempt > 1:
		return nil, failure(wire.ErrorInvalidInput, "a run that has continued as new cannot be retried: it would repeat approved calls")
	}
	if err := json.Unmarshal(carried, &r.state); err != nil || r.Version > stateVersion {
		// A panic fails only this task, which a newer worker can then pick up.
		panic(fmt.Sprintf("this worker cannot read a run's state of version %d: %v", r.Version, err))
	}
	r.Transcript = r.Transcript.measured()
	return r, nil
}

// prepare asks a worker for the tools, the prompt and the limits of this run.
func (r *run) prepare(ctx workflow.Context) error {
	request := wire.PrepareInput{Input: protocol.Input(r.Input), StartedAt: workflow.GetInfo(ctx).WorkflowStartTime}
	var prepared wire.Prepared
	if err := r.start(withCheckOptions(ctx, "prepare the run"), wire.ActivityPrepare, request).Get(ctx, &prepared); err != nil {
		return r.handleFailure(ctx, err)
	}
	r.WorkflowID, r.Settings, r.MaxSteps = prepared.WorkflowID, prepared.Settings, prepared.MaxSteps
	r.Input.MaxCost = tighter(r.Input.MaxCost, prepared.MaxCost)
	if blocked := prepared.Task.Blocked; blocked != "" {
		r.Stop, r.Blocked = protocol.StopBlocked, blocked
		return nil
	}
	task := cmp.Or(prepared.Task.Rewritten, r.Input.Task)
	r.Task = taskSummary(task)
	r.Transcript = newTranscript(prepared.Preamble, userMessage(task+r.takeAttached(prepared.Attached)))
	// The large parts of the input live on in the transcript.
	r.Input.Task, r.Input.System, r.Input.Tools, r.Input.OutputSchema = "", "", nil, nil
	r.Input.Attachments = nil
	return nil
}

func (r *run) finish(ctx workflow.Context) {
	r.finished, r.Calls, r.Remembered = true, nil, nil
	r.drain(ctx)
	for range r.Inbox {
		r.ignore(protocol.SignalMessage, errors.New("the run ended before the model could read it"))
	}
	r.publish(ctx)
}

func (r *run) result() protocol.Result {
	return protocol.Result{
		Text:      cmp.Or(r.Blocked, r.Transcript.lastReply()),
		Stop:      r.Stop,
		Steps:     r.Steps,
		Usage:     r.Usage,
		Cost:      r.Cost,
		Output:    r.Output,
		Files:     r.Files,
		Workspace: r.Workspace,
	}
}

func failure(kind, message string) error {
	return temporal.NewNonRetryableApplicationError(message, kind, nil)
}
