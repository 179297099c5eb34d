package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// requestApproval makes a call wait. Nothing but decide makes it ready again.
func (r *run) requestApproval(ctx workflow.Context, c *call) {
	c.Phase, c.RequestedAt = phaseWaiting, workflow.Now(ctx).UTC()
	if timeout := time.Duration(tighter(c.Plan.Gate.Timeout, r.Input.ApprovalTimeout)); timeout > 0 {
		c.ExpiresAt = c.RequestedAt.Add(timeout)
	}
	summary, unattended := "approval requested: ", r.say.Unattended
	if c.isQuestion() {
		summary, unattended = "question asked: ", r.say.NobodyToAsk
	}
	r.announce(ctx, summary+r.label(c), protocol.Event{
		Kind: protocol.EventRequested, CallID: c.ID, Tool: r.name(c), Arguments: r.arguments(c),
		ExpiresAt: c.ExpiresAt, Rule: c.Plan.Rule, Question: r.question(c),
	})
	if r.Input.Unattended {
		r.recordDecision(ctx, c, protocol.Decision{CallID: c.ID, Verdict: protocol.Denied, Reason: "the run is unattended"})
		r.failCall(ctx, c, "did not run: denied", unattended.with())
		return
	}
	c.Alert = r.newAlert(ctx)
	if r.notifiesParent(ctx) {
		pending := r.describe(c)
		r.spawn(ctx, func(ctx workflow.Context) { notifyParent(ctx, pending) })
	}
}

// startTimers arms expiry and reminders for the calls that wait, from their
// absolute times, so that it serves a call from a carried state as well as a new one.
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

func (r *run) expire(ctx workflow.Context, c *call) {
	switch {
	case c.checking:
		c.deferred = append(c.deferred, func(ctx workflow.Context) { r.expire(ctx, c) })
	case c.Phase == phaseWaiting && !r.finished:
		r.recordDecision(ctx, c, protocol.Decision{CallID: c.ID, Verdict: protocol.Expired})
		expired := r.say.Expired
		if c.isQuestion() {
			expired = r.say.Unanswered
		}
		r.failCall(ctx, c, "did not run: expired", expired.with("{wait}", c.ExpiresAt.Sub(c.RequestedAt).String()))
	}
}

// recordDecision ends a wait, and puts on record how.
func (r *run) recordDecision(ctx workflow.Context, c *call, d protocol.Decision) {
	r.recordEndOfWait(ctx, c, protocol.Event{Decision: &d})
}

func (r *run) recordEndOfWait(ctx workflow.Context, c *call, event protocol.Event) {
	c.endWait()
	d, how := event.Decision, ""
	if len(d.Arguments) > 0 && !event.EditedEarlier {
		how = " with an edit"
	}
	r.noteDecision(ctx, c, how, event)
	tags := map[string]string{"agent": r.Input.Agent, "tool": r.name(c), "decision": string(d.Verdict)}
	workflow.GetMetricsHandler(ctx).WithTags(tags).Timer("toolloop_approval_wait").Record(workflow.Now(ctx).Sub(c.RequestedAt))
}

func (c *call) endWait() {
	if c.stopTimers != nil {
		c.stopTimers()
	}
	c.expiry = nil
}

// noteDecision writes a decision to the history, and a line about it for the Web UI.
func (r *run) noteDecision(ctx workflow.Context, c *call, how string, event protocol.Event) {
	summary := r.label(c) + " " + string(event.Decision.Verdict) + how
	if by := event.Decision.By; by != "" {
		summary += " by " + text.CodeSpan(text.Line(by, 60))
	}
	if event.Rule != "" {
		summary += ": " + text.CodeSpan(text.Line(event.Rule, 80))
	}
	r.Decisions = appendBounded(r.Decisions, summary, maxDecisions)
	event.Kind, event.CallID, event.Tool = cmp.Or(event.Kind, protocol.EventDecided), c.ID, r.name(c)
	if recordAs(ctx, summary, event); !c.RequestedAt.IsZero() {
		r.tellParent(event)
	}
}
