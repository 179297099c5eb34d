package toolloop

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// eventDecoder turns one execution's history into events.
type eventDecoder struct {
	converter converter.DataConverter
	// open holds, by the id of the event that scheduled it, the event that each
	// running activity will end in.
	open map[int64]protocol.Event
	// reply is the model call in progress, if there is one.
	reply *liveReply
}

func (c *Client) newEventDecoder() *eventDecoder {
	return &eventDecoder{converter: c.converter, open: map[int64]protocol.Event{}}
}

// decode returns an event with no Kind for history that means nothing to a reader.
func (d *eventDecoder) decode(h *history.HistoryEvent) (event protocol.Event, err error) {
	switch h.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		event = d.started(h.GetWorkflowExecutionStartedEventAttributes())
	case enums.EVENT_TYPE_MARKER_RECORDED:
		// The workflow's only side effect is to record an event.
		if marker := h.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "SideEffect" {
			var recorded protocol.Event
			if d.converter.FromPayloads(marker.GetDetails()["data"], &recorded) == nil {
				event = recorded
			}
		}
	case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		event, err = d.scheduled(h.GetEventId(), h.GetActivityTaskScheduledEventAttributes())
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := h.GetActivityTaskCompletedEventAttributes()
		event, err = d.completed(d.close(completed.GetScheduledEventId()), completed.GetResult())
	case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		d.close(h.GetActivityTaskFailedEventAttributes().GetScheduledEventId())
	case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		d.close(h.GetActivityTaskTimedOutEventAttributes().GetScheduledEventId())
	}
	if err != nil {
		return event, fmt.Errorf("event %d cannot be read; does the run use a data converter of its own? %w", h.GetEventId(), err)
	}
	event.Time = h.GetEventTime().AsTime()
	event.Arguments, event.Result = plain(event.Arguments), plain(event.Result)
	return event, nil
}

func plain(raw json.RawMessage) json.RawMessage {
	if raw == nil {
		return nil
	}
	return json.RawMessage(wire.PlainJSON(raw))
}

func (d *eventDecoder) started(started *history.WorkflowExecutionStartedEventAttributes) protocol.Event {
	var input protocol.Input
	// An input that does not decode fails the run, which says why.
	if predecessor(started) != "" || d.converter.FromPayloads(started.GetInput(), &input) != nil {
		return protocol.Event{}
	}
	return protocol.Event{Kind: protocol.EventTask, Text: input.Task}
}

// predecessor is the execution that handed over to this one. A retry or a cron
// run names its forerunner too, but carries no state from it.
func predecessor(started *history.WorkflowExecutionStartedEventAttributes) string {
	if len(started.GetInput().GetPayloads()) < 2 {
		return ""
	}
	return started.GetContinuedExecutionRunId()
}

func (d *eventDecoder) scheduled(id int64, activity *history.ActivityTaskScheduledEventAttributes) (protocol.Event, error) {
	name, callID := activity.GetActivityType().GetName(), activity.GetActivityId()
	switch {
	case name == wire.ActivityModel:
		var input wire.ModelInput
		err := d.converter.FromPayloads(activity.GetInput(), &input)
		d.open[id] = protocol.Event{Kind: protocol.EventReply, Step: input.Step}
		d.reply = &liveReply{activityID: activity.GetActivityId(), step: input.Step, attempt: 1}
		return protocol.Event{}, err
	case name == wire.ActivityCompact:
		d.open[id] = protocol.Event{Kind: protocol.EventCompacted}
	case name == wire.ActivityScreenResult:
		var input wire.ExistingResult
		err := d.converter.FromPayloads(activity.GetInput(), &input)
		d.open[id] = protocol.Event{Kind: protocol.EventResult, CallID: callID, Tool: input.Tool}
		return protocol.Event{}, err
	case strings.Contains(name, "."), strings.Contains(callID, "/"):
		// Housekeeping, or someone else's activity, whose call the workflow records.
	default:
		var input wire.ToolInput
		err := d.converter.FromPayloads(activity.GetInput(), &input)
		d.open[id] = protocol.Event{Kind: protocol.EventResult, CallID: callID, Tool: name}
		return protocol.Event{Kind: protocol.EventCall, CallID: callID, Tool: name, Arguments: input.Arguments}, err
	}
	return protocol.Event{}, nil
}

func (d *eventDecoder) close(scheduledID int64) protocol.Event {
	event := d.open[scheduledID]
	delete(d.open, scheduledID)
	if event.Kind == protocol.EventReply {
		d.reply = nil
	}
	return event
}

func (d *eventDecoder) completed(event protocol.Event, result *common.Payloads) (_ protocol.Event, err error) {
	switch event.Kind {
	case protocol.EventReply:
		var turn wire.Turn
		err = d.converter.FromPayloads(result, &turn)
		event.Text = turn.Message.Text
	case protocol.EventCompacted:
		var compacted wire.Compacted
		err = d.converter.FromPayloads(result, &compacted)
		event.Text = compacted.Summary
	case protocol.EventResult:
		var output wire.ToolOutput
		err = d.converter.FromPayloads(result, &output)
		event.Result, event.Failed = output.Result, output.Failed
	}
	return event, err
}
