package workflows

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

// stateVersion goes up when an older worker would misread a state.
const stateVersion = 1

// state is all of a run. It is in users' histories: a field may be added, and
// none may be renamed or given a new meaning.
type state struct {
	Version    int            `json:"version"`
	WorkflowID string         `json:"workflow_id"`
	Task       string         `json:"task"`
	Input      protocol.Input `json:"input"`
	Settings   wire.Settings  `json:"settings"`
	MaxSteps   int            `json:"max_steps"`

	Transcript transcript `json:"transcript"`
	Context    contextUse `json:"context"`
	Steps      int        `json:"steps"`
	Usage      llm.Usage  `json:"usage"`

	// Calls are those of the transcript's last message, until all have results.
	Calls        []*call  `json:"calls,omitempty"`
	DroppedCalls int      `json:"dropped_calls,omitempty"`
	Inbox        []string `json:"inbox,omitempty"`
	Stall        *stall   `json:"stall,omitempty"`
	Resumed      bool     `json:"resumed,omitempty"`
	Idle         *idle    `json:"idle,omitempty"`

	PrivateData bool            `json:"private_data,omitempty"`
	Failures    []repeat        `json:"failures,omitempty"`
	Repairs     int             `json:"repairs,omitempty"`
	Output      json.RawMessage `json:"output,omitempty"`
	Files       []protocol.File `json:"files,omitempty"`
	Blocked     string          `json:"blocked,omitempty"`
	Stop        protocol.Stop   `json:"stop,omitempty"`

	Ignored      []string  `json:"ignored,omitempty"`
	IgnoredCount int       `json:"ignored_count,omitempty"`
	Published    published `json:"published"`
}

// phase is how far a call has come.
type phase string

const (
	phaseWaiting phase = "waiting"
	phaseReady   phase = "ready"
	// phaseRunning is never handed over.
	phaseRunning phase = "running"
	phaseDone    phase = "done"
)

// call is one tool call of the current step.
type call struct {
	ID string `json:"id"`
	// Position finds the name and the arguments in the transcript's last message.
	Position int       `json:"position"`
	Plan     wire.Plan `json:"plan"`
	Phase    phase     `json:"phase"`

	RequestedAt time.Time `json:"requested_at,omitzero"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`
	Alert       alert     `json:"alert,omitzero"`
	// Approved and Edited are set by a grant, which Remark describes to the model.
	Approved bool   `json:"approved,omitempty"`
	Edited   string `json:"edited,omitempty"`
	Remark   string `json:"remark,omitempty"`

	Result json.RawMessage `json:"result,omitempty"`
	Failed bool            `json:"failed,omitempty"`
	Ran    bool            `json:"ran,omitempty"`

	// expiry and stopTimers exist while the call waits in this execution.
	expiry     workflow.Future
	stopTimers workflow.CancelFunc
}

// stall is a run that waits for an operator.
type stall struct {
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
	Alert alert     `json:"alert,omitzero"`
}

// idle is a finished turn that waits for the next message.
type idle struct {
	Stop  protocol.Stop `json:"stop"`
	Until time.Time     `json:"until"`
}
