package workflows

import (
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
	c, err := r.findWaiting(d.CallID, d.By)
	if err != nil || d.Verdict == protocol.Denied {
		return c, err
	}
	switch gate := c.Plan.Gate; {
	case c.isQuestion():
		return nil, fmt.Errorf("call %s is a question: send %q with its call_id and a text, or deny it", c.ID, protocol.SignalAnswer)
	case len(gate.Needs) > 0 && strings.TrimSpace(d.By) == "":
		return nil, fmt.Errorf(`a grant of call %s must say who made it, in "by"`, c.ID)
	case gate.Signed && d.Signature == "":
		return nil, fmt.Errorf("a grant of call %s must be signed: use starter approve, or sign the statement in %s", c.ID, protocol.QueryPending)
	}
	return c, checkRemember(c.Plan.Gate, d.Remember)
}

func (r *run) findWaiting(callID, by string) (*call, error) {
	i := slices.IndexFunc(r.Calls, func(c *call) bool { return c.ID == callID && !c.RequestedAt.IsZero() })
	switch {
	case i < 0:
		return nil, fmt.Errorf("no call %.40q is waiting for approval", callID)
	case r.Calls[i].Phase != phaseWaiting:
		return nil, fmt.Errorf("call %s has already been decided", callID)
	case r.Calls[i].Plan.Gate.RequireBy && strings.TrimSpace(by) == "":
		return nil, fmt.Errorf(`a decision on call %s must say who made it, in "by"`, callID)
	case by == namePlaceholder && r.revision != revision1:
		return nil, fmt.Errorf(`put your own name in "by", in place of %s, and send it again`, namePlaceholder)
	}
	return r.Calls[i], nil
}

// checkDeadline refuses a decision on an expired call just after continue-as-new, before
// the call's expiry timer has been started again.
func checkDeadline(ctx workflow.Context, c *call) error {
	if c.stopTimers == nil && !c.ExpiresAt.IsZero() && workflow.Now(ctx).After(c.ExpiresAt) {
		return fmt.Errorf("the request for call %s has expired", c.ID)
	}
	return nil
}

// decide applies a person's decision and tells reply the outcome, at once or after
// a worker has checked it. After an error the call still waits.
func (r *run) decide(ctx workflow.Context, d protocol.Decision, reply func(error)) {
	if above := r.childAsking(d.CallID); above != nil && d.Validate() == nil {
		r.relay(ctx, above, wire.Relay{Decision: &d}, reply)
		return
	}
	c, err := r.waitingCall(d)
	switch {
	case err != nil:
		reply(err)
	case c.checking:
		c.deferred = append(c.deferred, func(ctx workflow.Context) { r.decide(ctx, d, reply) })
	case checkDeadline(ctx, c) != nil:
		reply(checkDeadline(ctx, c))
	case d.Verdict == protocol.Denied:
		r.deny(ctx, c, d)
		reply(nil)
	case len(c.Plan.Gate.Needs) == 0 && (len(d.Arguments) == 0 || r.revision == revision1):
		reply(r.grant(ctx, c, d))
	default:
		r.checkAsync(ctx, c, func(ctx workflow.Context) { reply(r.grant(ctx, c, d)) })
	}
}

// checkAsync runs a check that needs a worker, without holding up the other calls' decisions.
func (r *run) checkAsync(ctx workflow.Context, c *call, check func(workflow.Context)) {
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
	if c.isQuestion() {
		said = r.say.Declined
	}
	if r.revision != revision1 {
		c.Reason = reason
	}
	r.failCall(ctx, c, "did not run: denied", said.with("{who}", r.who(d.By), "{wait}", waited(ctx, c), "{reason}", reason))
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
