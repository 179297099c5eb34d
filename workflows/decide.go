package workflows

import (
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

// namePlaceholder is the "by" of the payloads that the Web UI offers.
const namePlaceholder = "<your name>"

// waitingCall returns the call that a decision is for. It changes nothing, so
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
	case d.By == namePlaceholder && r.revision != revision1:
		return nil, fmt.Errorf(`put your own name in "by", in place of %s, and send it again`, namePlaceholder)
	}
	return r.Calls[i], nil
}

// decide applies a person's decision and tells reply the outcome, at once or after
// a worker has checked it. After an error the call still waits.
func (r *run) decide(ctx workflow.Context, d protocol.Decision, reply func(error)) {
	c, err := r.waitingCall(d)
	switch {
	case err != nil:
		reply(err)
	case c.checking:
		c.deferred = append(c.deferred, func(ctx workflow.Context) { r.decide(ctx, d, reply) })
	// Just after continue-as-new there is no timer yet to say which came first.
	case c.stopTimers == nil && !c.ExpiresAt.IsZero() && workflow.Now(ctx).After(c.ExpiresAt):
		reply(fmt.Errorf("the request for call %s has expired", c.ID))
	case d.Verdict == protocol.Denied:
		r.deny(ctx, c, d)
		reply(nil)
	case len(d.Arguments) == 0 || r.revision == revision1:
		reply(r.grant(ctx, c, d))
	default:
		r.checkAside(ctx, c, func(ctx workflow.Context) { reply(r.grant(ctx, c, d)) })
	}
}

// checkAside runs a check that needs a worker, without holding up the other calls' decisions.
func (r *run) checkAside(ctx workflow.Context, c *call, check func(workflow.Context)) {
	c.checking = true
	r.spawn(ctx, func(ctx workflow.Context) {
		check(ctx)
		deferred := c.deferred
		c.checking, c.deferred = false, nil
		for _, next := range deferred {
			next(ctx)
		}
		r.publish(ctx)
	})
}

func (r *run) deny(ctx workflow.Context, c *call, d protocol.Decision) {
	r.recordDecision(ctx, c, d)
	said, reason := r.say.Denied, text.ClipJSON(d.Reason, r.resultShare()/2)
	if d.Reason != "" {
		said = r.say.DeniedBecause
	}
	if r.revision != revision1 {
		c.Reason = reason
	}
	r.failCall(ctx, c, "did not run: denied", said.with("{who}", r.who(d.By), "{wait}", waited(ctx, c), "{reason}", reason))
}

func (r *run) grant(ctx workflow.Context, c *call, d protocol.Decision) error {
	wait := waited(ctx, c)
	if len(d.Arguments) > 0 {
		if err := r.applyEdit(ctx, c, d.Arguments); err != nil {
			return r.refuseGrant(ctx, c, fmt.Errorf("the edit of call %s is refused: %w", c.ID, err))
		}
	}
	d.Arguments = json.RawMessage(c.Edited)
	r.recordDecision(ctx, c, d)
	c.Phase, c.Approved = phaseReady, true
	c.Remark = r.say.Approved.with("{who}", r.who(d.By), "{wait}", wait)
	if c.Edited != "" {
		shown := text.ClipJSON(c.Edited, min(r.resultShare()/2, 16<<10))
		if shown != c.Edited {
			shown += r.say.CutShort.with()
		}
		c.Remark += r.say.Edited.with("{arguments}", shown)
	}
	return nil
}

// refuseGrant keeps the reason where its sender will look, since a signal has no reply.
func (r *run) refuseGrant(ctx workflow.Context, c *call, why error) error {
	c.Refused = text.ClipJSON(text.Line(why.Error(), 400), 512)
	r.recordRefusal(ctx, c.ID, c.Refused)
	return why
}

// applyEdit has a worker validate the new arguments, which is not deterministic.
func (r *run) applyEdit(ctx workflow.Context, c *call, arguments json.RawMessage) error {
	var checked wire.CheckedEdit
	edit := wire.Edit{Tool: r.name(c), Arguments: arguments}
	if err := r.start(withCheckOptions(r.work, "check the edit of "+c.ID), wire.ActivityCheckEdit, edit).Get(ctx, &checked); err != nil {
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

// who names an approver to the model. It may be a person, or a parent workflow's rule.
func (r *run) who(by string) string {
	if strings.TrimSpace(by) == "" {
		return r.say.Unnamed.with()
	}
	return "'" + text.ClipJSON(text.Line(by, 100), 100) + "'"
}

func waited(ctx workflow.Context, c *call) string {
	return workflow.Now(ctx).Sub(c.RequestedAt).Round(time.Second).String()
}
