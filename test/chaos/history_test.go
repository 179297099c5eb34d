package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
)

// chain returns the events of all of a run's executions, oldest first.
func chain(ctx context.Context, c client.Client, id string) (all []*history.HistoryEvent, err error) {
	for runID := ""; ; {
		var events []*history.HistoryEvent
		for pages := c.GetWorkflowHistory(ctx, id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
			event, err := pages.Next()
			if err != nil {
				return nil, err
			}
			events = append(events, event)
		}
		all = slices.Concat(events, all)
		if runID = events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); runID == "" {
			return all, nil
		}
	}
}

func decode[T any](payloads *common.Payloads) (value T, err error) {
	if len(payloads.GetPayloads()) == 0 {
		return value, errors.New("an event has no payload")
	}
	err = json.Unmarshal(payloads.GetPayloads()[0].GetData(), &value)
	return value, err
}
