package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// requestApproval makes a call wait. Nothing but decide makes it ready again.
func (r *run) requestApproval(ctx workflow.Context, c *call) {
	c.Phase, c.RequestedAt = phaseWaiting, workflow.Now(ctx).UTC()
	if timeout := shortest(c.Plan.Gate.Timeout, r.Input.ApprovalTimeout); timeout > 0 {
		c.ExpiresAt = c.RequestedAt.Add(timeout)
	}
	record(ctx, protocol.Event{Kind: protocol.EventRequested, CallID: c.ID, Tool: r.name(c), Arguments: r.arguments(c), ExpiresAt: c.ExpiresAt})
	if r.Input.Unattended {
		r.recordDecision(ctx, c, protocol.Decision{CallID: c.ID, Verdict: protocol.Denied, Reason: "the run is unattended"})
		r.failCall(ctx, c, "This call needs a person's approval, and the run is unattended, so it was denied and did not run. Go on without it.")
		return
	}
	c.Alert = r.newAlert(ctx)
	if info := workflow.GetInfo(ctx); r.Input.NotifyParent && info.ParentWorkflowExecution != nil {
		request := protocol.ApprovalRequest{WorkflowID: r.WorkflowID, Pending: r.describe(c)}
		r.spawn(ctx, func(ctx workflow.Context) {
			// A parent that has gone is no reason to stop waiting.
			_ = workflow.SignalExternalWorkflow(ctx, info.ParentWorkflowExecution.ID, "", protocol.SignalRequested, request).Get(ctx, nil)
		})
	}
}

// shortest picks the tighter of two timeouts, of which zero is none.
func shortest(a, b protocol.Duration) time.Duration {
	return time.Duration(min(cmp.Or(a, b), cmp.Or(b, a)))
}

// startTimers arms expiry and reminders for the calls that wait, from their
// absolute times, so that it serves a call handed over as well as a new one.
func (r *run) startTimers(ctx workflow.Context) {
	armed := false
	for _, c := range r.callsIn(phaseWaiting) {
		if c.stopTimers != nil {
			continue
		}
		waiting := r.summarizeCall(c)
		c.stopTimers = r.startNotifying(ctx, &c.Alert, wire.Notification{ID: c.ID, Approval: &waiting, Note: r.note()})
		if !c.ExpiresAt.IsZero() {
			timerCtx, stopExpiry := workflow.WithCancel(ctx)
			stopAlert := c.stopTimers
			c.stopTimers = func() { stopAlert(); stopExpiry() }
			c.expiry = timerUntil(timerCtx, c.ExpiresAt, "approval of "+c.ID+" expires")
			armed = true
		}
	}
	if armed {
		r.flushSignals(ctx) // The signal reader must wake to learn of the new timers.
	}
}

func timerUntil(ctx workflow.Context, deadline time.Time, summary string) workflow.Future {
	return workflow.NewTimerWithOptions(ctx, max(0, deadline.Sub(workflow.Now(ctx))), workflow.TimerOptions{Summary: summary})
}

// waitingCall returns the call that a decision would settle. It changes nothing, so
// that the update's validator can use it.
func (r *run) waitingCall(d protocol.Decision) (*call, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(r.Calls, func(c *call) bool { return c.ID == d.CallID && !c.RequestedAt.IsZero() })
	switch {
	case i < 0:
		return nil, fmt.Errorf("no call %.40q is waiting for approval", d.CallID)
	case r.Calls[i].Phase != phaseWaiting:
		return nil, fmt.Errorf("call %s has already been decided", d.CallID)
	case r.Calls[i].Plan.Gate.RequireBy && strings.TrimSpace(d.By) == "":
		return nil, fmt.Errorf(`a decision on call %s must say who made it, in "by"`, d.CallID)
	}
	return r.Calls[i], nil
}

// decide applies a person's decision. After an error the call still waits.
func (r *run) decide(ctx workflow.Context, d protocol.Decision) error {
	c, err := r.waitingCall(d)
	if err != nil {
		return err
	}
	// Just after a hand-over there is no timer yet to say which came first.
	if c.stopTimers == nil && !c.ExpiresAt.IsZero() && workflow.Now(ctx).After(c.ExpiresAt) {
		return fmt.Errorf("the request for call %s has expired", c.ID)
	}
	waited := workflow.Now(ctx).Sub(c.RequestedAt).Round(time.Second)
	if d.Verdict == protocol.Denied {
		r.recordDecision(ctx, c, d)
		reason := "They gave no reason."
		if d.Reason != "" {
			reason = "Their reason: " + text.ClipJSON(d.Reason, r.resultShare()/2)
		}
		r.failCall(ctx, c, fmt.Sprintf("A person denied this call after %s, so it did not run. %s", waited, reason))
		return nil
	}
	if len(d.Arguments) > 0 {
		if err := r.applyEdit(ctx, c, d.Arguments); err != nil {
			return fmt.Errorf("the edit of call %s is refused: %w", c.ID, err)
		}
	}
	d.Arguments = json.RawMessage(c.Edited)
	r.recordDecision(ctx, c, d)
	c.Phase, c.Approved = phaseReady, true
	c.Remark = fmt.Sprintf("A person approved this call after %s.", waited)
	if c.Edited != "" {
		shown := text.ClipJSON(c.Edited, min(r.resultShare()/2, 16<<10))
		if shown != c.Edited {
			shown += " (cut short here)"
		}
		c.Remark += " They edited its arguments first, and this is the result of running: " + shown
	}
	return nil
}

// applyEdit has a worker validate the new arguments, which is not deterministic.
func (r *run) applyEdit(ctx workflow.Context, c *call, arguments json.RawMessage) error {
	var checked wire.CheckedEdit
	edit := wire.Edit{Tool: r.name(c), Arguments: arguments}
	if err := workflow.ExecuteActivity(withCheckOptions(ctx, "check the edit of "+c.ID), wire.ActivityCheckEdit, edit).Get(ctx, &checked); err != nil {
		return errors.New("it could not be checked; send it again")
	}
	if checked.Plan.Rejected != "" {
		return errors.New(checked.Plan.Rejected)
	}
	if !slices.Contains(r.Calls, c) {
		return errors.New("the run has ended")
	}
	size := wire.Size(checked.Arguments)
	for _, other := range r.Calls {
		size += wire.Size(other.Edited)
	}
	if size > wire.MaxStepEditBytes {
		return fmt.Errorf("the edits of one step are limited to %d bytes", wire.MaxStepEditBytes)
	}
	if checked.Arguments != r.modelCall(c).Arguments {
		c.Edited, c.Plan = checked.Arguments, checked.Plan
	}
	return nil
}

func (r *run) expire(ctx workflow.Context, c *call) {
	r.recordDecision(ctx, c, protocol.Decision{CallID: c.ID, Verdict: protocol.Expired})
	r.failCall(ctx, c, fmt.Sprintf("Nobody approved this call within %s, so the request expired and it did not run.", c.ExpiresAt.Sub(c.RequestedAt)))
}

// recordDecision ends a wait, and puts on record how.
func (r *run) recordDecision(ctx workflow.Context, c *call, d protocol.Decision) {
	if c.stopTimers != nil {
		c.stopTimers()
	}
	c.expiry = nil
	record(ctx, protocol.Event{Kind: protocol.EventDecided, CallID: c.ID, Tool: r.name(c), Decision: &d})
	tags := map[string]string{"tool": r.name(c), "decision": string(d.Verdict)}
	workflow.GetMetricsHandler(ctx).WithTags(tags).Timer("toolloop_approval_wait").Record(workflow.Now(ctx).Sub(c.RequestedAt))
}
