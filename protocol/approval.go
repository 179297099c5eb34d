package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Pending is a call that waits for a decision.
type Pending struct {
	// CallID is bound to the run, the tool and these very arguments.
	CallID string `json:"call_id"`
	Name   string `json:"name"`
	// Arguments are in canonical form: what is shown is what runs.
	Arguments json.RawMessage `json:"arguments"`
	// Note is what the model said with the call.
	Note        string    `json:"note,omitempty"`
	RequestedAt time.Time `json:"requested_at"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`
	// RequireBy means that a decision must name who made it.
	RequireBy bool `json:"require_by,omitempty"`
	// Refused says why the latest grant of this call had no effect.
	Refused string `json:"refused,omitempty"`
}

// ApprovalRequest tells a parent workflow that its child waits.
type ApprovalRequest struct {
	WorkflowID string `json:"workflow_id"`
	Pending
}

// Grant lets a call run. As JSON, a bare string is the call id.
type Grant struct {
	CallID string `json:"call_id"`
	By     string `json:"by,omitempty"`
	// Arguments, if set, replace the model's and are validated again.
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (g *Grant) UnmarshalJSON(data []byte) error {
	type grant Grant
	return decodeShorthand(data, &g.CallID, (*grant)(g))
}

// Decision returns the grant as the payload of [UpdateDecide].
func (g Grant) Decision() Decision {
	return Decision{CallID: g.CallID, Verdict: Granted, By: g.By, Arguments: withoutNull(g.Arguments)}
}

// Denial refuses a call. As JSON, a bare string is the call id.
type Denial struct {
	CallID string `json:"call_id"`
	By     string `json:"by,omitempty"`
	// Reason is told to the model.
	Reason string `json:"reason,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler. Unknown keys are ignored, since
// no misspelling makes a denial mean something else.
func (d *Denial) UnmarshalJSON(data []byte) error {
	if isString(data) {
		return json.Unmarshal(data, &d.CallID)
	}
	type denial Denial
	return json.Unmarshal(data, (*denial)(d))
}

// Decision returns the denial as the payload of [UpdateDecide].
func (d Denial) Decision() Decision {
	return Decision{CallID: d.CallID, Verdict: Denied, By: d.By, Reason: d.Reason}
}

// Verdict is what became of a request for approval.
type Verdict string

// A client sends Granted or Denied. Expired appears only in a run's record.
const (
	Granted Verdict = "granted"
	Denied  Verdict = "denied"
	Expired Verdict = "expired"
)

// Decision is either a [Grant] or a [Denial].
type Decision struct {
	CallID    string          `json:"call_id"`
	Verdict   Verdict         `json:"decision"`
	By        string          `json:"by,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Decision) UnmarshalJSON(data []byte) error {
	type decision Decision
	err := decodeShorthand(data, &d.CallID, (*decision)(d))
	d.Arguments = withoutNull(d.Arguments)
	return err
}

// Validate reports what no run would accept.
func (d Decision) Validate() error {
	switch {
	case d.CallID == "":
		return errors.New("call_id is missing")
	case d.Verdict != Granted && d.Verdict != Denied:
		return fmt.Errorf("decision must be %q or %q", Granted, Denied)
	case d.Verdict == Denied && len(d.Arguments) > 0:
		return errors.New("a denial takes no arguments")
	}
	return errors.Join(
		checkSize("call_id", d.CallID, maxNameBytes),
		checkSize("by", d.By, maxNameBytes),
		checkSize("reason", d.Reason, maxReasonBytes),
		checkSize("the edit", d.Arguments, maxEditBytes),
	)
}
