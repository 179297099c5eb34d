package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

const (
	// maxIgnored bounds the reasons that the status keeps.
	maxIgnored = 10
	// maxRefusals bounds the refusals that one execution adds to its history.
	maxRefusals = 50
)

// update is an update handler's work. It runs in readSignals, so that it is ordered with the signals.
type update func(workflow.Context)

// listen sets up the queries, the updates and the reader of signals.
func (r *run) listen(ctx workflow.Context) error {
	workflow.Go(ctx, r.readSignals)
	workflow.Go(ctx, r.clearChildren)
	return errors.Join(
		workflow.SetQueryHandlerWithOptions(ctx, protocol.QueryPending,
			func() ([]protocol.Pending, error) { return r.pending(), nil },
			workflow.QueryHandlerOptions{Description: "The calls that wait for approval, with their arguments in full."}),
		workflow.SetQueryHandlerWithOptions(ctx, protocol.QueryStatus,
			func() (protocol.Status, error) { return r.status(), nil },
			workflow.QueryHandlerOptions{Description: "State, steps, tokens, and why any signal was ignored."}),
		workflow.SetQueryHandlerWithOptions(ctx, protocol.QueryTranscript, r.Transcript.page,
			workflow.QueryHandlerOptions{Description: `The conversation as the model sees it, a page at a time: {"offset": 0}`}),
		workflow.SetUpdateHandlerWithOptions(ctx, protocol.UpdateDecide, r.handleDecision, workflow.UpdateHandlerOptions{
			Description: `Decide a call and learn at once of a mistake: {"call_id": "...", "decision": "granted" or "denied", "by": "you"}`,
			Validator: func(d protocol.Decision) error {
				if r.childAsking(d.CallID) != nil {
					return d.Validate()
				}
				_, err := r.waitingCall(d)
				return err
			},
		}),
		workflow.SetUpdateHandlerWithOptions(ctx, protocol.UpdateMessage, r.handlePost, workflow.UpdateHandlerOptions{
			Description: `Say something to the model, and learn at once whether the run took it: {"text": "..."}`,
			Validator:   r.validatePost,
		}),
		workflow.SetUpdateHandlerWithOptions(ctx, protocol.UpdateAnswer, r.handleAnswer, workflow.UpdateHandlerOptions{
			Description: `Answer the model's question, and learn at once of a mistake: {"call_id": "...", "text": "..."}`,
			Validator: func(a protocol.Answer) error {
				if r.childAsking(a.CallID) != nil {
					return a.Validate()
				}
				_, err := r.checkAnswer(a)
				return err
			},
		}),
	)
}

func (r *run) validatePost(post protocol.Post) error {
	if r.Steps > 0 && r.spentBudget() != "" && !r.hasPost(post) {
		return refusal(errors.New("the run has spent its budget, so the model would not read this"))
	}
	return refusal(r.checkPost(post))
}

func (r *run) handlePost(ctx workflow.Context, post protocol.Post) error {
	return refusal(r.enqueue(ctx, post))
}

// refusal gives an update's error a type, so that a client can tell it from the error of
// an older worker that has no such update.
func refusal(why error) error {
	if why == nil {
		return nil
	}
	return failure(wire.ErrorRefused, why.Error())
}

func (r *run) handleDecision(ctx workflow.Context, d protocol.Decision) error {
	future, outcome := workflow.NewFuture(ctx)
	queue := r.grants
	if d.Verdict == protocol.Denied {
		queue = r.denials
	}
	queue.Send(ctx, update(func(ctx workflow.Context) {
		r.decide(ctx, d, func(err error) { outcome.Set(nil, err) })
	}))
	return future.Get(ctx, nil)
}

func (r *run) handleAnswer(ctx workflow.Context, a protocol.Answer) error {
	future, outcome := workflow.NewFuture(ctx)
	r.grants.Send(ctx, update(func(ctx workflow.Context) {
		r.takeAnswer(ctx, a, func(err error) { outcome.Set(nil, err) })
	}))
	return future.Get(ctx, nil)
}

// readSignals applies expiries, signals and updates one at a time, as they
// arrive. So the first decision wins, and none is kept for later.
func (r *run) readSignals(ctx workflow.Context) {
	for shown := r.IgnoredCount; ; {
		r.checkForFlood(ctx)

		// The SDK tells which event of a workflow task came first, but not the order of the rest.
		// Expiries and denials are therefore listed before grants: in doubt, the call does not
		// run.
		s := workflow.NewSelector(ctx)
		r.onExpiries(ctx, s)
		r.onSignal(ctx, s, protocol.SignalDenied, `Refuse a waiting call: {"call_id": "...", "by": "you", "reason": "..."}`, onDecision[protocol.Denial](r, protocol.SignalDenied))
		r.onUpdate(ctx, s, r.denials)
		r.onSignal(ctx, s, protocol.SignalWithdraw, `End a remembered grant: {"tool": "...", "by": "you"}, or {} for all.`, decoded(r.withdraw))
		r.onSignal(ctx, s, protocol.SignalGranted, `Let a waiting call run: {"call_id": "...", "by": "you"}. Add "arguments" to edit it.`, onDecision[protocol.Grant](r, protocol.SignalGranted))
		r.onUpdate(ctx, s, r.grants)
		r.onSignal(ctx, s, protocol.SignalAnswer, `Answer the model's question: {"call_id": "...", "text": "..."}`, decoded(r.onAnswer))
		r.onSignal(ctx, s, protocol.SignalMessage, `Say something to the model: {"text": "..."}`, decoded(r.onPost))
		r.onSignal(ctx, s, protocol.SignalResume, "Carry on a stalled run from the same step. No payload.", r.resume)
		r.onSignal(ctx, s, wire.SignalFromParent, "For Toolloop's own use.", decoded(r.onRelay))
		r.onSignal(ctx, s, wire.SignalFromChild, "For Toolloop's own use.", decoded(r.onReport))

		// Render only when no signal is pending. Doing so for each of many ignored signals could
		// trip the SDK's deadlock detector.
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
			if c.expiry = nil; timer.Get(ctx, nil) == nil {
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
		var apply update
		queue.Receive(ctx, &apply)
		apply(ctx)
	})
}

// flushSignals returns once every signal so far has been applied: the reader takes
// from the barrier only when it has nothing else.
func (r *run) flushSignals(ctx workflow.Context) { r.barrier.Send(ctx, true) }

// drain prepares an execution to close. It applies every signal, and waits for the update
// handlers, the checks of grants, and the signals to a parent or a child.
func (r *run) drain(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	quiet := func() bool {
		return workflow.AllHandlersFinished(ctx) && r.treeWork == 0 && !r.hasUnsentReport() &&
			!slices.ContainsFunc(r.Calls, func(c *call) bool { return c.checking })
	}
	for r.flushSignals(ctx); !quiet(); r.flushSignals(ctx) {
		_ = workflow.Await(ctx, quiet) // Only a cancel fails it.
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

// onDecision handles a grant or a denial that came as a signal.
func onDecision[T interface{ Decision() protocol.Decision }](r *run, signal string) func(workflow.Context, json.RawMessage) error {
	return decoded(func(ctx workflow.Context, payload T) error {
		r.decide(ctx, payload.Decision(), r.ignoreIfRefused(signal))
		return nil
	})
}

func (r *run) onAnswer(ctx workflow.Context, a protocol.Answer) error {
	r.takeAnswer(ctx, a, r.ignoreIfRefused(protocol.SignalAnswer))
	return nil
}

// ignoreIfRefused returns a reply function for a signal. A signal has no reply, so an
// error goes in the run's status instead.
func (r *run) ignoreIfRefused(signal string) func(error) {
	return func(err error) {
		if err != nil {
			r.ignore(signal, err)
		}
	}
}

func (r *run) onPost(ctx workflow.Context, post protocol.Post) error {
	err := r.enqueue(ctx, post)
	if err != nil {
		r.recordRefusal(ctx, "", "A message was not taken: "+err.Error())
	}
	return err
}

func (r *run) ignore(name string, why error) {
	r.IgnoredCount++
	r.Ignored = appendBounded(r.Ignored, text.ClipJSON(text.Line(name+": "+why.Error(), 400), 512), maxIgnored)
}

func (r *run) recordRefusal(ctx workflow.Context, callID, why string) {
	if r.refusals++; r.refusals <= maxRefusals && r.revision != revision1 && !r.finished {
		r.announce(ctx, strings.TrimSpace("refused "+callID), protocol.Event{Kind: protocol.EventRefused, CallID: callID, Text: why})
	}
}
