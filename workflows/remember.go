package workflows

import (
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// maxRememberedBytes bounds the remembered grants in the state. Past it the oldest
// is forgotten, and its tool asks again.
const maxRememberedBytes = 16 << 10

// remembered is a grant that covers a tool's next calls, if they need the same approvers
// as the call that it was given for.
type remembered struct {
	Tool  string               `json:"tool"`
	Left  int                  `json:"left"`
	Needs []protocol.Need      `json:"needs,omitempty"`
	Grant protocol.GrantRecord `json:"grant"`
}

// rememberLimit is zero for a call that needs more than one person.
func rememberLimit(gate *wire.Gate) int {
	if gate.Quorum() > 1 || len(gate.Needs) > 1 {
		return 0
	}
	return gate.MaxRemember
}

func checkRemember(gate *wire.Gate, count int) error {
	if limit := rememberLimit(gate); count > limit {
		return fmt.Errorf("remember is %d, and this call allows at most %d (see the tool's max_remember)", count, limit)
	}
	return nil
}

// remember keeps the grant of c if its sender asked for that, and covers the calls that wait now.
func (r *run) remember(ctx workflow.Context, c *call) {
	grant := c.Grants[0]
	if grant.Remember == 0 || rememberLimit(c.Plan.Gate) == 0 {
		return
	}
	if c.Plan.Gate.Signed {
		grant.Earlier = r.statement(c)
	}
	r.forget(r.name(c))
	r.Remembered = append(r.Remembered, remembered{r.name(c), grant.Remember, c.Plan.Gate.Needs, grant})
	for wire.Size(r.Remembered) > maxRememberedBytes {
		r.Remembered = r.Remembered[1:]
	}
	for _, other := range r.callsIn(phaseWaiting) {
		if !other.checking && checkDeadline(ctx, other) == nil {
			r.applyRememberedGrant(ctx, other)
		}
	}
}

// applyRememberedGrant grants a call if a remembered grant covers it.
func (r *run) applyRememberedGrant(ctx workflow.Context, c *call) bool {
	gate := c.Plan.Gate
	i := slices.IndexFunc(r.Remembered, func(m remembered) bool {
		// The limit may have been lowered since, or signatures required.
		return m.Tool == r.name(c) && slices.Equal(m.Needs, gate.Needs) && m.Grant.Remember <= rememberLimit(gate) && gate.Signed == (m.Grant.Signature != "")
	})
	if i < 0 {
		return false
	}
	m := &r.Remembered[i]
	m.Left--
	c.Grants, c.Remark = []protocol.GrantRecord{m.Grant}, r.say.Remembered.with("{who}", r.who(m.Grant.By))
	c.endWait()
	r.noteDecision(ctx, c, " in advance", protocol.Event{
		Text:     fmt.Sprintf("A remembered grant covers this call, and %d more.", m.Left),
		Decision: &protocol.Decision{CallID: c.ID, Verdict: protocol.Granted, By: m.Grant.By},
	})
	r.release(c)
	if m.Left == 0 {
		r.forget(m.Tool)
	}
	return true
}

// forget ends what is remembered for a tool, or for all if it is "".
func (r *run) forget(tool string) {
	r.Remembered = slices.DeleteFunc(r.Remembered, func(m remembered) bool { return tool == "" || m.Tool == tool })
}

func (r *run) withdraw(ctx workflow.Context, w protocol.Withdrawal) error {
	before, passedOn := len(r.Remembered), r.broadcast(ctx, wire.Relay{Withdrawal: &w}, func(*child) bool { return true })
	if r.forget(w.Tool); len(r.Remembered) == before {
		if passedOn {
			return nil
		}
		return errors.New("no such grant is remembered")
	}
	record(ctx, protocol.Event{Kind: protocol.EventNotice, Tool: w.Tool, Text: text.Line(r.who(w.By)+" withdrew a remembered grant.", 200)})
	workflow.SetCurrentDetails(ctx, r.details())
	return nil
}

func (r *run) listRemembered() (list []protocol.Remembered) {
	for _, m := range r.Remembered {
		list = append(list, protocol.Remembered{Tool: m.Tool, By: m.Grant.By, Left: m.Left})
	}
	return list
}
