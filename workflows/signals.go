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

// signal is one of the run's signals, and what to do with its payload.
type signal struct {
	name, description string
	handle            func(ctx workflow.Context, payload json.RawMessage) error
}

// signals are in order of precedence. The SDK tells which signal of a workflow
// task came first, but not the order of the rest, so there a denial wins.
func (r *run) signals() []signal {
	return []signal{
		{protocol.SignalDenied, `Refuse a waiting call: {"call_id": "...", "by": "you", "reason": "..."}`, decoded(r.deny)},
		{protocol.SignalGranted, `Let a waiting call run: {"call_id": "...", "by": "you"}. Add "arguments" to edit it.`, decoded(r.grant)},
		{protocol.SignalMessage, `Say something to the model: {"text": "..."}`, decoded(r.enqueue)},
		{protocol.SignalResume, "Carry on a stalled run from the same step. No payload.", r.resume},
	}
}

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
				_, err := r.awaiting(d)
				return err
			},
		}),
	)
}

func (r *run) handleUpdate(ctx workflow.Context, d protocol.Decision) error {
	future, outcome := workflow.NewFuture(ctx)
	r.updates.Send(ctx, &update{d, outcome})
	return future.Get(ctx, nil)
}

// readSignals applies expiries, signals and updates one at a time, as they
// arrive. So the first decision wins, and none is kept for later.
func (r *run) readSignals(ctx workflow.Context) {
	signals := r.signals()
	for {
		selector := workflow.NewSelector(ctx)
		for _, c := range r.Calls {
			if c.expiry == nil {
				continue
			}
			selector.AddFuture(c.expiry, func(timer workflow.Future) {
				if c.expiry = nil; timer.Get(ctx, nil) == nil && !r.finished {
					r.expire(ctx, c)
				}
			})
		}
		for _, s := range signals {
			channel := workflow.GetSignalChannelWithOptions(ctx, s.name, workflow.SignalChannelOptions{Description: s.description})
			selector.AddReceive(channel, func(workflow.ReceiveChannel, bool) {
				// A payload that is not JSON leaves this empty, and the handler refuses it.
				var payload json.RawMessage
				channel.ReceiveAsync(&payload)
				if err := s.handle(ctx, payload); err != nil {
					r.ignore(ctx, s.name, err)
				}
			})
		}
		selector.AddReceive(r.updates, func(channel workflow.ReceiveChannel, _ bool) {
			var u *update
			channel.Receive(ctx, &u)
			u.outcome.Set(nil, r.decide(ctx, u.decision))
		})
		selector.AddReceive(r.barrier, func(channel workflow.ReceiveChannel, _ bool) { channel.Receive(ctx, nil) })
		selector.Select(ctx)
	}
}

// settle returns once every signal so far has been applied: the reader takes
// from the barrier only when it has nothing else.
func (r *run) settle(ctx workflow.Context) { r.barrier.Send(ctx, true) }

// drain is settle for the end of an execution, where updates must be answered too.
func (r *run) drain(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for r.settle(ctx); !workflow.AllHandlersFinished(ctx); r.settle(ctx) {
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

func (r *run) ignore(ctx workflow.Context, name string, why error) {
	r.IgnoredCount++
	r.Ignored = append(r.Ignored, text.Line(name+": "+why.Error(), 400))
	r.Ignored = r.Ignored[max(0, len(r.Ignored)-maxIgnored):]
	workflow.SetCurrentDetails(ctx, r.details())
}
