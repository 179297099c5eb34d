package toolloop

import (
	"encoding/json"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/toolloop/toolloop/internal/eventid"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// eventDecoder turns one execution's history into events.
type eventDecoder struct {
	converter converter.DataConverter
	runID     string
	// seen is the last history event that the reader has had. Those up to it are decoded, but not reported.
	seen int64
	// open holds, by the id of the event that scheduled it, the event that each
	// running activity will end in.
	open map[int64]protocol.Event
	// reply is the model call in progress, if there is one.
	reply *liveReply
}

func (c *Client) newEventDecoder(runID string, after eventid.ID) *eventDecoder {
	return &eventDecoder{converter: c.converter, runID: runID, seen: after.Within(runID), open: map[int64]protocol.Event{}}
}

// decode returns an event with no Kind for history that means nothing to a reader.
func (d *eventDecoder) decode(h *history.HistoryEvent) (event protocol.Event, err error) {
	switch h.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		event = d.started(h.GetWorkflowExecutionStartedEventAttributes())
	case enums.EVENT_TYPE_MARKER_RECORDED:
		// A side effect that is no event decodes to one with no kind.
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
		return event, unreadable(h, err)
	}
	if h.GetEventId() <= d.seen {
		return protocol.Event{}, nil
	}
	event.ID = eventid.ID{RunID: d.runID, Event: h.GetEventId()}.String()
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
	var task recordedTask
	// An input that does not decode fails the run, which says why.
	if predecessor(started) != "" || d.converter.FromPayloads(started.GetInput(), &task) != nil {
		return protocol.Event{}
	}
	return protocol.Event{Kind: protocol.EventTask, Text: string(task)}
}

// recordedTask reads the task alone, since an input may have keys that only a later release knows.
type recordedTask string

func (t *recordedTask) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	return json.Unmarshal(data, &struct {
		Task *string `json:"task"`
	}{(*string)(t)})
}

// predecessor is the execution that continued as this one. A retry or a cron
// run names an earlier execution too, but carries no state from it.
func predecessor(started *history.WorkflowExecutionStartedEventAttributes) string {
	if len(started.GetInput().GetPayloads()) < 2 {
		return ""
	}
	return started.GetContinuedExecutionRunId()
}

func (d *eventDecoder) scheduled(id int64, activity *history.ActivityTaskScheduledEventAttributes) (protocol.Event, error) {
	name, callID := wire.WithoutAgent(activity.GetActivityType().GetName()), activity.GetActivityId()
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
	case wire.RunsOwnTool(name, callID):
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
		event.Text, event.Model = turn.Message.Text, turn.Model
	case protocol.EventCompacted:
		var compacted wire.Compacted
		err = d.converter.FromPayloads(result, &compacted)
		event.Text = compacted.Summary
	case protocol.EventResult:
		var output wire.ToolOutput
		err = d.converter.FromPayloads(result, &output)
		event.Result, event.Failed, event.Files = output.Result, output.Failed, output.Files
	}
	return event, err
}
