package starter

import (
	"context"
	"errors"
	"strings"

	"go.temporal.io/api/serviceerror"

	"github.com/toolloop/toolloop/protocol"
)

// isDescendant reports whether a workflow id is that of one of a run's children, at any depth.
func isDescendant(id, other string) bool { return strings.HasPrefix(other, id+"/") }

// callerOf returns the run that made a call which run id lists. It accepts only id or a
// descendant, or else a run could get a grant signed for any other run.
func callerOf(id string, call protocol.Pending) string {
	if isDescendant(id, call.WorkflowID) {
		return call.WorkflowID
	}
	return id
}

// heldGrant is a remembered grant, and the run whose calls it covers.
type heldGrant struct {
	protocol.Remembered
	run string
}

// remembered returns the remembered grants of a run and its children, and whether a worker answered for all.
func (s *starter) remembered(ctx context.Context, id string) (grants []heldGrant, live bool) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for runs := []string{id}; len(runs) > 0; runs = runs[1:] {
		status, err := s.client.Status(ctx, runs[0])
		// A child is listed a moment before it has started.
		if err != nil && !errors.As(err, new(*serviceerror.NotFound)) {
			return grants, false
		}
		for _, r := range status.Remembered {
			grants = append(grants, heldGrant{r, runs[0]})
		}
		for _, child := range status.Children {
			runs = append(runs, child.WorkflowID)
		}
	}
	return grants, true
}

// completeFromHistory fills in the calls whose arguments were too long for a parent to repeat.
// It drops one that the child has decided since.
func (s *starter) completeFromHistory(ctx context.Context, calls []protocol.Pending) ([]protocol.Pending, error) {
	whole := []protocol.Pending{}
	for _, call := range calls {
		if !call.Partial {
			whole = append(whole, call)
			continue
		}
		recorded, err := s.replayCalls(ctx, call.WorkflowID)
		if err != nil {
			return nil, err
		}
		if own, waits := findCall(recorded, call.CallID); waits {
			own.Agent = call.Agent
			whole = append(whole, own)
		}
	}
	return whole, nil
}
