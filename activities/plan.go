package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/internal/schema"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
)

const (
	maxArgumentBytes = 128 << 10
	maxProviderID    = 1 << 10
)

// planCalls puts each call's arguments in canonical form and attaches the
// worker's present policy, so that a tightened rule reaches runs in flight.
func (s *Set) planCalls(ctx context.Context, turn *wire.Turn, t transcript, step int) {
	message := &turn.Message
	if turn.Dropped = max(0, len(message.Calls)-wire.MaxCallsPerStep); turn.Dropped > 0 {
		message.Calls, message.Native = message.Calls[:wire.MaxCallsPerStep], nil
	}
	message.Calls = slices.Clone(message.Calls)
	for i := range message.Calls {
		call := &message.Calls[i]
		for n := 0; call.ID == "" || len(call.ID) > maxProviderID || t.hasCall(call.ID) || hasCall(message.Calls[:i], call.ID); n++ {
			call.ID = fmt.Sprintf("call_%d_%d", step, i+n)
		}
		var err error
		plan := wire.Plan{}
		if slices.ContainsFunc(t.preamble.Tools, func(offered llm.Tool) bool { return offered.Name == call.Name }) {
			plan, err = s.plan(ctx, call)
		} else {
			err = fmt.Errorf("there is no tool %.64q; the tools are: %s", call.Name, toolNames(t.preamble.Tools))
		}
		if err != nil {
			count(ctx, "toolloop_calls_rejected", 1)
			plan = wire.Plan{Rejected: text.ClipJSON(err.Error(), wire.MinResultBytes)}
			sanitizeRejected(call)
		}
		turn.Plans = append(turn.Plans, plan)
	}
}

func (t transcript) hasCall(id string) bool {
	return slices.ContainsFunc(t.messages, func(m llm.Message) bool { return hasCall(m.Calls, id) })
}

func hasCall(calls []llm.Call, id string) bool {
	return slices.ContainsFunc(calls, func(c llm.Call) bool { return c.ID == id })
}

// plan checks and guards a call, and leaves in it the arguments that would run.
func (s *Set) plan(ctx context.Context, call *llm.Call) (wire.Plan, error) {
	t := s.tools.Lookup(call.Name)
	if t == nil {
		return wire.Plan{}, errors.New("the tool did not run: the worker does not have it any more")
	}
	arguments, err := check(t, call.Arguments)
	if err != nil {
		return wire.Plan{}, err
	}
	guarded, err := applyGuards(ctx, "tool_call", s.options.Guards.ToolCall, guard.Subject{Tool: call.Name, Text: string(arguments.JSON)})
	if err != nil {
		return wire.Plan{}, fmt.Errorf("the call was blocked and did not run: %w", err)
	}
	if guarded != string(arguments.JSON) {
		if arguments, err = check(t, guarded); err != nil {
			return wire.Plan{}, err
		}
	}
	call.Arguments = string(arguments.JSON)
	return planFor(t, arguments), nil
}

func check(t *tool.Tool, written string) (tool.Arguments, error) {
	if len(written) > maxArgumentBytes {
		return tool.Arguments{}, fmt.Errorf("the arguments are %d bytes, and the limit is %d", len(written), maxArgumentBytes)
	}
	return t.Check(written)
}

func planFor(t *tool.Tool, arguments tool.Arguments) wire.Plan {
	policy := t.Policy()
	plan := wire.Plan{
		Preview:      arguments.Preview,
		Private:      arguments.Private,
		Timeout:      protocol.Duration(policy.Timeout),
		Attempts:     policy.Attempts,
		Repeatable:   policy.Repeatable,
		TaskQueue:    policy.TaskQueue,
		QueueTimeout: protocol.Duration(policy.QueueTimeout),
	}
	if policy.MayQueue {
		plan.MaxWait = protocol.Duration(maxQueueWait)
	}
	if policy.Approval != tool.Never {
		plan.Gate = &wire.Gate{
			AfterPrivateData: policy.Approval == tool.AfterPrivateData,
			Timeout:          protocol.Duration(policy.ApprovalTimeout),
			RequireBy:        policy.RequireBy,
		}
	}
	if target := t.Target(); target != nil {
		plan.Kind, plan.Target, plan.Positional = wire.KindActivity, cmp.Or(target.Activity, target.Workflow), target.Positional
		if target.Workflow != "" {
			plan.Kind = wire.KindWorkflow
		}
	}
	return plan
}

// sanitizeRejected makes a rejected call fit to send back: providers refuse, for good, a
// conversation that holds a malformed one.
func sanitizeRejected(call *llm.Call) {
	call.Name = cmp.Or(text.Name(text.Clip(call.Name, 64)), "unnamed")
	written := call.Arguments
	call.Arguments = "{}"
	if len(written) > maxArgumentBytes {
		return
	}
	if canonical, err := schema.Canonical([]byte(written)); err == nil && canonical[0] == '{' {
		call.Arguments = string(canonical)
	}
}

// checkEdit treats an approver's arguments as it would the model's, except that
// no guard may change them: what the approver wrote is what runs.
func (s *Set) checkEdit(ctx context.Context, edit wire.Edit) (wire.CheckedEdit, error) {
	defer keepAlive(ctx)()
	call := llm.Call{Name: edit.Tool, Arguments: string(edit.Arguments)}
	plan, err := s.plan(ctx, &call)
	if err == nil {
		if written, _ := s.tools.Lookup(edit.Tool).Check(string(edit.Arguments)); string(written.JSON) != call.Arguments {
			err = fmt.Errorf("a guard would rewrite these arguments as %s", text.Line(call.Arguments, 512))
		}
	}
	if err != nil {
		plan, call.Arguments = wire.Plan{Rejected: err.Error()}, ""
	}
	return wire.CheckedEdit{Arguments: call.Arguments, Plan: plan}, ctx.Err()
}
