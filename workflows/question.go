package workflows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

func (c *call) isQuestion() bool { return c.Plan.Kind == wire.KindQuestion }

// question returns what a call asks, or nil if it is no question.
func (r *run) question(c *call) (question *protocol.Question) {
	if c.isQuestion() {
		_ = json.Unmarshal(r.arguments(c), &question) // The model activity has validated it.
	}
	return question
}

// checkAnswer returns the question that an answer is for. It changes nothing, so
// that the update's validator can use it.
func (r *run) checkAnswer(a protocol.Answer) (*call, error) {
	if err := a.Validate(); err != nil {
		return nil, err
	}
	c, err := r.findWaiting(a.CallID, a.By)
	switch {
	case err != nil:
		return nil, err
	case !c.isQuestion():
		return nil, fmt.Errorf("call %s is no question: it waits to be granted or denied", c.ID)
	}
	return c, r.checkRoom(r.asMessage(c, a))
}

// takeAnswer applies an answer, here or in a child, and tells reply the outcome.
func (r *run) takeAnswer(ctx workflow.Context, a protocol.Answer, reply func(error)) {
	if above := r.childAsking(a.CallID); above != nil && a.Validate() == nil {
		r.relay(ctx, above, wire.Relay{Answer: &a}, reply)
		return
	}
	reply(r.answer(ctx, a))
}

// answer passes an answer on as a message, so that it meets the input guards and
// reaches the model as a person's words.
func (r *run) answer(ctx workflow.Context, a protocol.Answer) error {
	c, err := r.checkAnswer(a)
	if err == nil {
		err = checkDeadline(ctx, c)
	}
	if err != nil {
		return err
	}
	r.Inbox = append(r.Inbox, r.asMessage(c, a))
	r.recordDecision(ctx, c, protocol.Decision{CallID: c.ID, Verdict: protocol.Answered, By: a.By})
	type answered struct {
		Note string `json:"note"`
	}
	r.complete(c, wire.ToolOutput{Result: wire.Encode(answered{r.say.AnswerFollows.with("{call}", c.ID)})})
	return nil
}

// asMessage turns an answer into a user message. It refers to the question by id, because
// the model wrote the question's text, which must not reach it as a person's words.
func (r *run) asMessage(c *call, a protocol.Answer) unread {
	// An option's number stands for its text, unless the options are numbers themselves.
	options := r.question(c).Options
	if n, err := strconv.Atoi(a.Text); err == nil && 1 <= n && n <= len(options) && !slices.Contains(options, a.Text) {
		a.Text = options[n-1]
	}
	return unread{Text: r.say.Answer.with("{call}", c.ID, "{answer}", a.Text)}
}
