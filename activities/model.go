package activities

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/internal/schema"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
)

// model takes one step, and checks the reply so that the workflow need not.
func (s *Set) model(ctx context.Context, input wire.ModelInput) (wire.Turn, error) {
	ctx, onText, stop := s.stream(ctx)
	defer stop()

	t, err := s.resolve(ctx, input.Transcript)
	if err != nil {
		return wire.Turn{}, s.modelError(ctx, err)
	}
	reply, err := s.callModel(ctx, llm.Request{System: t.preamble.System, Tools: t.preamble.Tools, Messages: t.messages, OnText: onText})
	if err != nil {
		return wire.Turn{}, s.modelError(ctx, err)
	}
	count(ctx, "toolloop_steps", 1)

	turn := wire.Turn{Message: reply.Message, Stop: reply.Stop, Usage: reply.Usage, Settings: s.settings(ctx)}
	turn.Message.Role, turn.Message.Results = llm.RoleAssistant, nil
	if turn.Stop == llm.StopTruncated || turn.Stop == llm.StopRefused {
		turn.Message.Calls, turn.Message.Native = nil, nil
	}
	s.guardText(ctx, &turn)
	s.planCalls(ctx, &turn, t, input.Step)
	fitReply(&turn)
	if final := len(turn.Plans) == 0 && turn.Stop != llm.StopPaused; final && turn.Message.Text == "" {
		turn.Message.Native = nil // Providers refuse a turn that only thinks.
	}
	if len(turn.Plans) == 0 && t.preamble.OutputSchema != nil {
		if turn.Output, err = readOutput(turn.Message.Text, t.preamble.OutputSchema); err != nil {
			turn.Invalid = err.Error()
		}
	}
	// A guard that was cut off has blocked, which must not pass for its verdict.
	return turn, ctx.Err()
}

func (s *Set) callModel(ctx context.Context, request llm.Request) (llm.Reply, error) {
	reply, err := s.options.Model.Complete(ctx, request)
	count(ctx, "toolloop_tokens", reply.Usage.InputTokens, "kind", "input")
	count(ctx, "toolloop_tokens", reply.Usage.CachedTokens, "kind", "cached")
	count(ctx, "toolloop_tokens", reply.Usage.OutputTokens, "kind", "output")
	return reply, err
}

// modelError tells Temporal whether and when to try again.
func (s *Set) modelError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure := &llm.Error{Kind: llm.Unavailable, Message: err.Error()}
	errors.As(err, &failure)
	message, _ := guard.Chain{guard.RedactSecrets(s.options.Secrets...)}.Apply(ctx, guard.Subject{Text: failure.Message})
	message = text.ClipJSON(message, 1<<10)
	switch failure.Kind {
	case llm.Rejected:
		return temporal.NewNonRetryableApplicationError(message, wire.ErrorModelRejected, nil)
	case llm.Overflow:
		return temporal.NewNonRetryableApplicationError(message, wire.ErrorContextOverflow, nil)
	default:
		options := temporal.ApplicationErrorOptions{NextRetryDelay: min(failure.RetryAfter, time.Hour)}
		return temporal.NewApplicationErrorWithOptions(message, wire.ErrorModelUnavailable, options)
	}
}

func (s *Set) guardText(ctx context.Context, turn *wire.Turn) {
	message := &turn.Message
	if message.Text == "" {
		return
	}
	guarded, err := applyGuards(ctx, "output", s.options.Guards.Output, guard.Subject{Text: message.Text})
	switch {
	case err != nil:
		*message, turn.Blocked = llm.Message{Role: llm.RoleAssistant}, err.Error()
	case guarded != message.Text:
		// The provider's form may hold the old text too.
		message.Text, message.Native = guarded, nil
	}
}

// fitReply keeps a turn within its share of the run's state, giving up the least first.
func fitReply(turn *wire.Turn) {
	if wire.Size(turn.Message) <= wire.MaxReplyBytes {
		return
	}
	if turn.Message.Native = nil; wire.Size(turn.Message) <= wire.MaxReplyBytes {
		return
	}
	const note = "\n[The reply was cut here: it was too large to record.]"
	turn.Message = llm.Message{Role: llm.RoleAssistant, Text: text.ClipJSON(turn.Message.Text, wire.MaxReplyBytes-1<<10) + note}
	turn.Stop, turn.Plans, turn.Dropped = llm.StopTruncated, nil, 0
}

// readOutput takes the JSON out of an answer, which models like to put in a code block.
func readOutput(answer string, outputSchema json.RawMessage) (json.RawMessage, error) {
	resolved, err := schema.Resolve(outputSchema)
	if err != nil {
		return nil, err
	}
	output, err := schema.Canonical([]byte(answer))
	if open, end := strings.Index(answer, "```"), strings.LastIndex(answer, "```"); err != nil && open+3 <= end {
		output, err = schema.Canonical([]byte(strings.TrimPrefix(answer[open+3:end], "json")))
	}
	if err != nil {
		return nil, errors.New("it is not one JSON value: " + err.Error())
	}
	if err := schema.Validate(resolved, output); err != nil {
		return nil, err
	}
	return output, nil
}
