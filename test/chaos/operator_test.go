package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/protocol"
)

const (
	// runPatience ends the wait for a run that hangs, as one with a lost decision does.
	runPatience = 5 * time.Minute
	// requestPatience outlasts the client's fallback from the update to the signal.
	requestPatience = 20 * time.Second
)

// operator sees one run to its end, as the person on call would.
type operator struct {
	world    *world
	temporal client.Client
	runs     *toolloop.Client
	figures  *tally
	plan     plan

	// accepted holds, by call id, the decisions for which success was reported.
	// None of them is ever sent again.
	accepted map[string]protocol.Decision
	started  bool
	// lastError is what to report if the run never ends.
	lastError error
}

func (o *operator) attend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, runPatience)
	defer cancel()
	for tick := time.Tick(250 * time.Millisecond); ; {
		ended, err := o.look(ctx)
		if ended {
			return nil
		}
		if err != nil && ctx.Err() == nil {
			o.lastError = err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return errors.Join(errors.New("the run has not ended"), o.lastError)
		}
	}
}

// look does what the run needs now. Whatever fails is tried again at the next look.
func (o *operator) look(ctx context.Context) (ended bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestPatience)
	defer cancel()
	if !o.started {
		_, err := o.runs.Start(ctx, o.plan.id, protocol.Input{Task: o.plan.id})
		var duplicate *serviceerror.WorkflowExecutionAlreadyStarted
		o.started = err == nil || errors.As(err, &duplicate)
		return false, err
	}
	run, err := o.runs.Describe(ctx, o.plan.id)
	switch {
	case err != nil:
		return false, err
	case run.Status != "running" && run.Status != "continuedasnew":
		return true, nil
	case run.State == protocol.StateStalled:
		return false, o.runs.Resume(ctx, run.ID)
	}
	for _, call := range run.Waiting {
		if _, done := o.accepted[call.CallID]; !done {
			err = errors.Join(err, o.decide(ctx, call))
		}
	}
	return false, err
}

func (o *operator) decide(ctx context.Context, call protocol.Waiting) error {
	j, ok := o.world.jobIn(call.Preview)
	if !ok {
		return fmt.Errorf("no job is named in %q", call.Preview)
	}
	grant := protocol.Grant{CallID: call.CallID, By: "operator"}
	denial := protocol.Denial{CallID: call.CallID, By: "operator", Reason: j.token}
	if j.edit {
		grant.Arguments = o.world.program(j, j.value+1, 0)
	}
	decision := grant.Decision()
	if j.verdict == protocol.Denied {
		decision = denial.Decision()
	}

	var err error
	route := "update"
	switch {
	case !j.byUpdate:
		route, err = "signal", o.signal(ctx, j.verdict, grant, denial)
	case j.verdict == protocol.Granted:
		err = o.runs.Approve(ctx, o.plan.id, grant)
	default:
		err = o.runs.Deny(ctx, o.plan.id, denial)
	}
	if errors.Is(err, toolloop.ErrUnconfirmed) {
		route, err = "signal, after an update timed out", nil
	}
	if err != nil {
		return err
	}
	o.accepted[call.CallID] = decision
	kind := string(j.verdict)
	if j.edit {
		kind = "edited"
	}
	o.figures.add("accepted: " + kind + " by " + route)

	switch {
	case j.recant && j.verdict == protocol.Denied:
		return o.signal(ctx, protocol.Granted, grant, denial)
	case j.recant && route == "update": // Of two signals that arrive together, a denial may win.
		return o.signal(ctx, protocol.Denied, grant, denial)
	}
	return nil
}

func (o *operator) signal(ctx context.Context, verdict protocol.Verdict, grant protocol.Grant, denial protocol.Denial) error {
	if verdict == protocol.Granted {
		return o.temporal.SignalWorkflow(ctx, o.plan.id, "", protocol.SignalGranted, grant)
	}
	return o.temporal.SignalWorkflow(ctx, o.plan.id, "", protocol.SignalDenied, denial)
}
