package protocol

import (
	"encoding/json"
	"time"
)

// Event is one thing that happened in a run. Its Kind says which fields are set.
type Event struct {
	Kind      EventKind       `json:"kind"`
	Time      time.Time       `json:"time,omitzero"`
	Step      int             `json:"step,omitempty"`
	Text      string          `json:"text,omitempty"`
	Offset    int             `json:"offset,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"`
	Failed    bool            `json:"failed,omitempty"`
	ExpiresAt time.Time       `json:"expires_at,omitzero"`
	Decision  *Decision       `json:"decision,omitempty"`
	Stop      Stop            `json:"stop,omitempty"`
}

// EventKind names a kind of [Event]. Later releases may add kinds.
type EventKind string

// The kinds of event, each with the fields that it sets.
const (
	EventTask      EventKind = "task"      // Text
	EventMessage   EventKind = "message"   // Text: a person's message reached the model
	EventWriting   EventKind = "writing"   // Step, Text, Offset: a piece of a reply, in bytes from its start; never recorded
	EventRetrying  EventKind = "retrying"  // Step, Text: why the model is called again; never recorded
	EventReply     EventKind = "reply"     // Step, Text: the model's whole turn
	EventRequested EventKind = "requested" // CallID, Tool, Arguments, ExpiresAt
	EventDecided   EventKind = "decided"   // CallID, Tool, Decision
	EventCall      EventKind = "call"      // CallID, Tool, Arguments: what ran
	EventResult    EventKind = "result"    // CallID, Tool, Result, Failed
	EventCompacted EventKind = "compacted" // Text: the summary
	EventStalled   EventKind = "stalled"   // Text: the cause
	EventResumed   EventKind = "resumed"
	EventIdle      EventKind = "idle"   // Stop: a turn of a conversation ended
	EventNotice    EventKind = "notice" // Text
)
