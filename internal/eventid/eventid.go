// Package eventid reads and writes the ids of a run's events. An id is a place in one
// execution's history, so it needs no state, and never names an event of another run.
package eventid

import (
	"fmt"
	"regexp"
	"strconv"
)

// ID is zero for the start of a run.
type ID struct {
	RunID string
	// Event is Temporal's number for the history event.
	Event int64
}

var syntax = regexp.MustCompile(`^([0-9a-f-]{36})\.([0-9]{1,18})$`)

// Parse reads the empty string as the zero ID.
func Parse(id string) (ID, error) {
	if id == "" {
		return ID{}, nil
	}
	parts := syntax.FindStringSubmatch(id)
	if parts == nil {
		return ID{}, fmt.Errorf("%.64q is not the id of an event", id)
	}
	event, err := strconv.ParseInt(parts[2], 10, 64)
	return ID{parts[1], event}, err
}

func (id ID) String() string { return id.RunID + "." + strconv.FormatInt(id.Event, 10) }

// Within returns how far into an execution's history id is, and zero for another execution.
func (id ID) Within(runID string) int64 {
	if id.RunID != runID {
		return 0
	}
	return id.Event
}
