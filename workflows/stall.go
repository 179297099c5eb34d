package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// handleFailure handles an activity that the run cannot go on without. Before the
// first step is done there is nothing to lose, so the run fails; later it stalls.
func (r *run) handleFailure(ctx workflow.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	kind, cause := classifyFailure(err)
	if kind == wire.ErrorContextOverflow && r.Context.Overflows < maxOverflows && len(r.Transcript.Messages) > 1 {
		r.Context.Overflows++
		r.Context.Compacted = false
		return nil
	}
	if r.Steps == 0 {
		return failure(kind, cause)
	}
	r.flushSignals(ctx) // A resume that came before the stall is not meant for it.
	r.Stall = &stall{Cause: cause, Since: workflow.Now(ctx), Alert: r.newAlert(ctx)}
	record(ctx, protocol.Event{Kind: protocol.EventStalled, Text: cause})
	return nil
}

func classifyFailure(err error) (kind, cause string) {
	var timeout *temporal.TimeoutError
	var failed *temporal.ApplicationError
	switch {
	case errors.As(err, &timeout):
		return wire.ErrorModelUnavailable, "the last attempt timed out (" + timeout.TimeoutType().String() + ")"
	case errors.As(err, &failed):
		return failed.Type(), text.Line(failed.Message(), 1<<10)
	}
	return wire.ErrorModelUnavailable, text.Line(err.Error(), 1<<10)
}

func (r *run) awaitResume(ctx workflow.Context) error {
	s := r.Stall
	id := r.derivedID(ctx, "stall", s.Since.UTC().Format(time.RFC3339Nano))
	stopAlert := r.startNotifying(ctx, &s.Alert, wire.Notification{ID: id, Cause: s.Cause})
	defer stopAlert()

	var deadline time.Time
	timeout := time.Duration(r.Input.StallTimeout)
	if timeout > 0 {
		deadline = s.Since.Add(timeout)
	}
	timedOut, err := r.awaitUntil(ctx, deadline, "the stall times out", func() bool { return r.Stall == nil })
	if timedOut {
		return failure("Stalled", fmt.Sprintf("stalled for %s: %s", timeout, s.Cause))
	}
	return err
}

func (r *run) resume(ctx workflow.Context, _ json.RawMessage) error {
	if r.Stall == nil || r.finished {
		return errors.New("the run is not stalled")
	}
	r.Stall, r.Resumed, r.Context.Overflows = nil, true, 0
	record(ctx, protocol.Event{Kind: protocol.EventResumed})
	return nil
}

// refreshSettings follows a resume, since the timeout or the context's size may
// be what the operator has mended.
func (r *run) refreshSettings(ctx workflow.Context) error {
	r.Resumed = false
	var settings wire.Settings
	if err := workflow.ExecuteActivity(withCheckOptions(ctx, "read the worker's settings"), wire.ActivitySettings).Get(ctx, &settings); err != nil {
		return r.handleFailure(ctx, err)
	}
	r.Settings = settings
	return nil
}
