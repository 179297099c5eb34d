package wire

import (
	"encoding/json"

	"github.com/toolloop/toolloop/protocol"
)

// Gate is a call's need for approval.
type Gate struct {
	// AfterPrivateData limits the need to runs that have read something private.
	AfterPrivateData bool              `json:"after_private_data,omitempty"`
	Timeout          protocol.Duration `json:"timeout,omitempty"`
	RequireBy        bool              `json:"require_by,omitempty"`

	// Needs is empty if one grant by anyone will do, with no signature. Otherwise
	// each grant goes through ActivityCheckGrant.
	Needs       []protocol.Need `json:"needs,omitempty"`
	Signed      bool            `json:"signed,omitempty"`
	MaxRemember int             `json:"max_remember,omitempty"`
}

// Quorum is the fewest people who could open the gate.
func (g *Gate) Quorum() int {
	quorum := 1
	for _, need := range g.Needs {
		quorum = max(quorum, need.Quorum)
	}
	return quorum
}

// Edit is an approver's replacement for a call's arguments.
type Edit struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// MaxViewBytes is as [ReviewInput.MaxBytes].
	MaxViewBytes int `json:"max_view_bytes,omitempty"`
}

// CheckedEdit is an edit in canonical form, unless its plan rejects it.
type CheckedEdit struct {
	Arguments string `json:"arguments,omitempty"`
	Plan      Plan   `json:"plan"`
}

// GrantCheck asks whether a new grant counts, beside the earlier ones.
type GrantCheck struct {
	Statement protocol.Statement     `json:"statement"`
	Needs     []protocol.Need        `json:"needs"`
	Signed    bool                   `json:"signed,omitempty"`
	Earlier   []protocol.GrantRecord `json:"earlier,omitempty"`
	Grant     protocol.GrantRecord   `json:"grant"`
	// Editors is set for an edit: only someone who could have granted the call as
	// it was may change it.
	Editors []protocol.Need `json:"editors,omitempty"`
}

// CheckedGrant is the answer.
type CheckedGrant struct {
	Refused string `json:"refused,omitempty"`
	// Counted names those whose grants count now. A key may have been removed since.
	Counted []string `json:"counted,omitempty"`
	Met     bool     `json:"met,omitempty"`
}

// ViewShare divides MaxStepViewBytes among the calls of a step that may wait at
// once with a view of files: all that read the workspace, and one that writes it.
func ViewShare(plans []Plan) int {
	shares := 1
	for _, plan := range plans {
		if plan.Access == Reads && plan.Gate != nil {
			shares++
		}
	}
	return MaxStepViewBytes / shares
}
