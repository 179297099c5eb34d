package activities

import (
	"context"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
)

// model takes one step, and checks the reply so that the workflow need not.
func (s *Set) model(ctx context.Context, input wire.ModelInput) (_ wire.Turn, err error) {
	meter := s.newMeter(ctx, input.Step)
	defer meter.saveIfFailed(ctx, &err)
	ctx, live := s.stream(ctx, meter)
	defer live.stop()
	s.cluster.probeSearchAttribute(ctx) // The step does not wait for it.

	t, err := s.resolve(ctx, input.Transcript)
	if err != nil {
		return wire.Turn{}, s.modelError(ctx, meter, err)
	}
	scope := scopeOf(ctx)
	if scope.Workspace, err = s.files.addSaved(ctx, scope.Workspace, input.Unfiled...); err != nil {
		return wire.Turn{}, s.modelError(ctx, meter, err)
	}
	ctx = withScope(ctx, scope)

	imageTokens, fallback, failedUsage := 0, "", llm.Usage{}
	reply, author, err := s.callModel(ctx, meter, func(c *candidate) (_ llm.Reply, err error) {
		failedUsage = meter.total().Usage // All that was spent before this call went on failed ones.
		request := llm.Request{System: t.preamble.System, Tools: t.preamble.Tools, Messages: t.messages, OnText: live.onText}
		if imageTokens = 0; !c.Vision {
			request.Messages = withoutImages(t.messages)
		} else if s.files != nil {
			// The workflow gives three quarters of the context to the prompt, and text comes first.
			room := c.contextTokens(ctx)*3/4 - t.measure.Bytes/3
			if request.Messages, imageTokens, err = s.files.showImages(ctx, t.messages, room); err != nil {
				return llm.Reply{}, err
			}
		}
		return c.complete(ctx, request)
	}, func(cause string) {
		fallback = cause
		live.restart(cause)
	})
	if err != nil {
		return wire.Turn{}, s.modelError(ctx, meter, err)
	}
	count(ctx, "toolloop_steps", 1, "model", author.Name)

	turn := wire.Turn{Message: reply.Message, Stop: reply.Stop, Usage: reply.Usage, Model: author.Name, Fallback: fallback, Settings: s.settings(ctx, author)}
	turn.Cost, turn.FailedUsage = meter.total().Cost, failedUsage
	if turn.ImageTokens = imageTokens; len(input.Unfiled) > 0 {
		turn.Workspace = scope.Workspace
	}
	turn.Message.Role, turn.Message.Results, turn.Message.Images = llm.RoleAssistant, nil, nil
	if turn.Stop == llm.StopTruncated || turn.Stop == llm.StopRefused {
		turn.Message.Calls, turn.Message.Native = nil, nil
	}
	s.guardText(ctx, &turn)
	s.planCalls(ctx, &turn, t, input.Step)
	fitReply(&turn)
	if len(turn.Plans) == 0 && turn.Stop != llm.StopPaused {
		readAnswer(&turn, t.preamble)
	}
	// A guard that is cancelled blocks the turn. Fail the attempt, so that this is not
	// recorded as the guard's decision.
	return turn, ctx.Err()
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

// fitReply keeps a turn within its share of the run's state. It drops the provider's
// native form first, and only then cuts the reply.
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
