package toolloop

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"go.temporal.io/api/history/v1"

	"github.com/toolloop/toolloop/protocol"
)

// position is a place in one execution's history. As text it is an event's id,
// which thus needs no state, and never names an event of another run.
type position struct {
	runID   string
	eventID int64
}

var positionSyntax = regexp.MustCompile(`^([0-9a-f-]{36})\.([0-9]{1,18})$`)

func parsePosition(id string) (position, error) {
	parts := positionSyntax.FindStringSubmatch(id)
	if parts == nil {
		return position{}, fmt.Errorf("%.64q is %w", id, ErrEventID)
	}
	eventID, err := strconv.ParseInt(parts[2], 10, 64)
	return position{parts[1], eventID}, err
}

func (p position) String() string { return p.runID + "." + strconv.FormatInt(p.eventID, 10) }

// within returns how far into an execution's history p is, and zero for another execution.
func (p position) within(runID string) int64 {
	if p.runID != runID {
		return 0
	}
	return p.eventID
}

// remainder is the part of a run that a reader has yet to be given.
type remainder struct {
	// notices come before the events.
	notices []protocol.Event
	// runIDs are the executions to read, oldest first.
	runIDs []string
	after  position
}

func (c *Client) remainder(ctx context.Context, id, eventID string) (rest remainder, err error) {
	if eventID != "" {
		if rest.after, err = parsePosition(eventID); err != nil {
			return rest, err
		}
	}
	var whole bool
	rest.runIDs, whole, err = c.chain(ctx, id, func(runID string, _ *history.WorkflowExecutionStartedEventAttributes) bool {
		return runID != rest.after.runID
	})
	if err != nil {
		return rest, err
	}
	if eventID != "" && rest.runIDs[0] != rest.after.runID {
		rest.notices = append(rest.notices, resetNotice("The last event that was read is no longer in the run's history."))
	}
	if !whole {
		start := position{runID: rest.runIDs[0]}
		rest.notices = append(rest.notices, protocol.Event{ID: start.String(), Kind: protocol.EventNotice, Text: "The start of this run is past the namespace's retention."})
	}
	return rest, nil
}

func resetNotice(why string) protocol.Event {
	return protocol.Event{Kind: protocol.EventNotice, Reset: true, Text: why + " Its history follows as it now stands."}
}
