package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
)

const (
	// maxRelays bounds the decisions and answers that are on their way to children.
	maxRelays = 100
	// relayTimeout is how long a sender is kept waiting for a child's worker.
	relayTimeout = time.Minute
)

// childAsking returns this run's call whose child, or a descendant of it, has callID
// waiting. It returns nil if there is none.
func (r *run) childAsking(callID string) *call {
	return r.delegated(func(c *call) bool {
		return slices.ContainsFunc(c.Child.Waits.Calls, func(w wire.Wait) bool { return w.CallID == callID })
	})
}

// relay forwards a decision or an answer to c's child, and calls reply with the outcome.
func (r *run) relay(ctx workflow.Context, c *call, relay wire.Relay, reply func(error)) {
	if r.treeWork >= maxRelays {
		reply(fmt.Errorf("%d decisions are on their way to children already; send this one again", maxRelays))
		return
	}
	c.Child.Relays++
	relay.Number = c.Child.Relays
	r.spawnTreeWork(ctx, func(ctx workflow.Context) {
		reply(r.awaitOutcome(ctx, c, relay))
		workflow.SetCurrentDetails(ctx, r.details())
	})
}

func (r *run) awaitOutcome(ctx workflow.Context, c *call, relay wire.Relay) error {
	// Signals that are sent together can overtake each other, and the first decision must win.
	if err := workflow.Await(ctx, func() bool { return !c.Child.relaying }); err != nil {
		return err
	}
	c.Child.relaying = true
	err := r.signalChild(ctx, c, relay)
	if c.Child.relaying = false; err != nil {
		return fmt.Errorf("the child %s could not be reached: %w", c.Child.WorkflowID, err)
	}
	find := func() int {
		return slices.IndexFunc(c.Child.outcomes, func(o wire.Outcome) bool { return o.Number == relay.Number })
	}
	awaitBefore(ctx, workflow.Now(ctx).Add(relayTimeout), "child "+c.ID+" answers", func() bool { return find() >= 0 || c.Phase != phaseDelegated })
	switch i := find(); {
	case i < 0 && c.Phase == phaseDelegated:
		return fmt.Errorf("it was passed on to the child %s, and takes effect when a worker serves that run", c.Child.WorkflowID)
	case i < 0:
		return fmt.Errorf("the child %s has ended", c.Child.WorkflowID)
	case c.Child.outcomes[i].Refused != "":
		return errors.New(c.Child.outcomes[i].Refused)
	}
	return nil
}

// broadcast signals each running child that fits, and reports whether there was one.
func (r *run) broadcast(ctx workflow.Context, relay wire.Relay, fits func(*child) bool) (sent bool) {
	for _, c := range r.callsIn(phaseDelegated) {
		if fits(c.Child) && !c.Child.starting {
			sent = true
			r.spawnTreeWork(ctx, func(ctx workflow.Context) { _ = r.signalChild(ctx, c, relay) }) // A child that has closed needs nothing.
		}
	}
	return sent
}

// onRelay applies what this run's parent has passed down.
func (r *run) onRelay(ctx workflow.Context, relay wire.Relay) error {
	reply := func(err error) {
		outcome := wire.Outcome{Number: relay.Number}
		if err != nil {
			outcome.Refused = err.Error()
		}
		r.outbox.Outcomes = append(r.outbox.Outcomes, outcome)
	}
	switch {
	case r.Parent == nil:
		return errors.New("the run is no child")
	case relay.Decision != nil:
		r.decide(ctx, *relay.Decision, reply)
	case relay.Answer != nil:
		r.takeAnswer(ctx, *relay.Answer, reply)
	case relay.Withdrawal != nil:
		_ = r.withdraw(ctx, *relay.Withdrawal) // Every child is sent it, and most have no such grant.
	case relay.Resume:
		return r.resume(ctx, nil)
	case relay.Clearance != nil && relay.Clearance.Tokens > r.Parent.Cleared.Tokens:
		r.Parent.Cleared = *relay.Clearance
	}
	return nil
}
