package workflows

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

// maxIgnored bounds the reasons that the status keeps.
const maxIgnored = 10

// update is a decision whose sender waits to hear what became of it.
type update struct {
	decision protocol.Decision
	outcome  workflow.Settable
}

// listen sets up the queries, the update and the reader of signals.
func (r *run) listen(ctx workflow.Context) error {
	workflow.Go(ctx, r.readSignals)
	return errors.Join(
		workflow.SetQueryHandlerWithOptions(ctx, protocol.QueryPending,
			func() ([]protocol.Pending, error) { return r.pending(), nil },
			workflow.QueryHandlerOptions{Description: "The calls that wait for approval, with their arguments in full."}),
		workflow.SetQueryHandlerWithOptions(ctx, protocol.QueryStatus,
			func() (protocol.Status, error) { return r.status(), nil },
			workflow.QueryHandlerOptions{Description: "State, steps, tokens, and why any signal was ignored."}),
		workflow.SetQueryHandlerWithOptions(ctx, protocol.QueryTranscript, r.Transcript.page,
			workflow.QueryHandlerOptions{Description: `The conversation as the model sees it, a page at a time: {"offset": 0}`}),
		workflow.SetUpdateHandlerWithOptions(ctx, protocol.UpdateDecide, r.handleUpdate, workflow.UpdateHandlerOptions{
			Description: `Decide a call and learn at once of a mistake: {"call_id": "...", "decision": "granted" or "denied", "by": "you"}`,
			Validator: func(d protocol.Decision) error {
				_, err := r.waitingCall(d)
				return err
			},
		}),
	)
}

func (r *run) handleUpdate(ctx workflow.Context, d protocol.Decision) error {
	future, outcome := workflow.NewFuture(ctx)
	queue := r.grants
	if d.Verdict == protocol.Denied {
		queue = r.denials
	}
	queue.Send(ctx, &update{d, outcome})
	return future.Get(ctx, nil)
}

// readSignals applies expiries, signals and updates one at a time, as they
// arrive. So the first decision wins, and none is kept for later.
func (r *run) readSignals(ctx workflow.Context) {
	for shown := r.IgnoredCount; ; {
		// The SDK tells which event of a workflow task came first, but not the order
		// of the rest. Those are taken in this order, so that in doubt nothing runs.
		s := workflow.NewSelector(ctx)
		r.onExpiries(ctx, s)
		r.onSignal(ctx, s, protocol.SignalDenied, `Refuse a waiting call: {"call_id": "...", "by": "you", "reason": "..."}`, decoded(r.deny))
		r.onUpdate(ctx, s, r.denials)
		r.onSignal(ctx, s, protocol.SignalGranted, `Let a waiting call run: {"call_id": "...", "by": "you"}. Add "arguments" to edit it.`, decoded(r.grant))
		r.onUpdate(ctx, s, r.grants)
		r.onSignal(ctx, s, protocol.SignalMessage, `Say something to the model: {"text": "..."}`, decoded(r.enqueue))
		r.onSignal(ctx, s, protocol.SignalResume, "Carry on a stalled run from the same step. No payload.", r.resume)

		// Rendering once for each of a pile of junk signals would look like a deadlock.
		if shown != r.IgnoredCount && !s.HasPending() {
			shown = r.IgnoredCount
			workflow.SetCurrentDetails(ctx, r.details())
		}
		s.AddReceive(r.barrier, func(barrier workflow.ReceiveChannel, _ bool) { barrier.Receive(ctx, nil) })
		s.Select(ctx)
	}
}

func (r *run) onExpiries(ctx workflow.Context, s workflow.Selector) {
	for _, c := range r.Calls {
		if c.expiry == nil {
			continue
		}
		s.AddFuture(c.expiry, func(timer workflow.Future) {
			if c.expiry = nil; timer.Get(ctx, nil) == nil && !r.finished {
				r.expire(ctx, c)
			}
		})
	}
}

func (r *run) onSignal(ctx workflow.Context, s workflow.Selector, name, description string, handle func(workflow.Context, json.RawMessage) error) {
	channel := workflow.GetSignalChannelWithOptions(ctx, name, workflow.SignalChannelOptions{Description: description})
	s.AddReceive(channel, func(workflow.ReceiveChannel, bool) {
		// A payload that is not JSON leaves this empty, and the handler refuses it.
		var payload json.RawMessage
		channel.ReceiveAsync(&payload)
		if err := handle(ctx, payload); err != nil {
			r.ignore(name, err)
		}
	})
}

func (r *run) onUpdate(ctx workflow.Context, s workflow.Selector, queue workflow.Channel) {
	s.AddReceive(queue, func(workflow.ReceiveChannel, bool) {
		var u *update
		queue.Receive(ctx, &u)
		u.outcome.Set(nil, r.decide(ctx, u.decision))
	})
}

// flushSignals returns once every signal so far has been applied: the reader takes
// from the barrier only when it has nothing else.
func (r *run) flushSignals(ctx workflow.Context) { r.barrier.Send(ctx, true) }

// drain is flushSignals for the end of an execution, where updates must be answered too.
func (r *run) drain(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for r.flushSignals(ctx); !workflow.AllHandlersFinished(ctx); r.flushSignals(ctx) {
		_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) }) // Only a cancel fails it.
	}
}

func decoded[T any](handle func(workflow.Context, T) error) func(workflow.Context, json.RawMessage) error {
	return func(ctx workflow.Context, payload json.RawMessage) error {
		var value T
		if err := json.Unmarshal(payload, &value); err != nil {
			return fmt.Errorf("malformed payload: %w", err)
		}
		return handle(ctx, value)
	}
}

func (r *run) grant(ctx workflow.Context, g protocol.Grant) error { return r.decide(ctx, g.Decision()) }

func (r *run) deny(ctx workflow.Context, d protocol.Denial) error { return r.decide(ctx, d.Decision()) }

func (r *run) ignore(name string, why error) {
	r.IgnoredCount++
	r.Ignored = append(r.Ignored, text.Line(name+": "+why.Error(), 400))
	r.Ignored = r.Ignored[max(0, len(r.Ignored)-maxIgnored):]
}
