package wire

import (
	"encoding/json"
	"strings"

	"github.com/toolloop/toolloop/protocol"
)

// Kind says how a tool is run.
type Kind string

// The kinds of tool.
const (
	KindOwn      Kind = ""         // an activity that takes ToolInput
	KindActivity Kind = "activity" // someone else's activity, with bare arguments
	KindWorkflow Kind = "workflow" // someone else's workflow, run as a child
)

// Plan is a worker's current policy for one call.
type Plan struct {
	// Rejected is why the call cannot run. No other field is set with it.
	Rejected string `json:"rejected,omitempty"`
	// Preview is the gist of the arguments, on one line.
	Preview string `json:"preview,omitempty"`
	Gate    *Gate  `json:"gate,omitempty"`
	Private bool   `json:"private,omitempty"`

	Timeout      protocol.Duration `json:"timeout,omitempty"`
	Attempts     int               `json:"attempts,omitempty"`
	Repeatable   bool              `json:"repeatable,omitempty"`
	ReadOnly     bool              `json:"read_only,omitempty"`
	Polled       bool              `json:"polled,omitempty"`
	TaskQueue    string            `json:"task_queue,omitempty"`
	QueueTimeout protocol.Duration `json:"queue_timeout,omitempty"`
	// MaxWait is added to Timeout for a call that may wait its turn inside a worker.
	MaxWait protocol.Duration `json:"max_wait,omitempty"`

	Kind       Kind     `json:"kind,omitempty"`
	Target     string   `json:"target,omitempty"`
	Positional []string `json:"positional,omitempty"`
}

// Gate is a call's need for approval.
type Gate struct {
	// AfterPrivateData limits the need to runs that have read something private.
	AfterPrivateData bool              `json:"after_private_data,omitempty"`
	Timeout          protocol.Duration `json:"timeout,omitempty"`
	RequireBy        bool              `json:"require_by,omitempty"`
}

// Edit is an approver's replacement for a call's arguments.
type Edit struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// CheckedEdit is an edit in canonical form, unless its plan rejects it.
type CheckedEdit struct {
	Arguments string `json:"arguments,omitempty"`
	Plan      Plan   `json:"plan"`
}

// ToolInput runs one of our tools. The activity's id is the call's id.
type ToolInput struct {
	Arguments json.RawMessage `json:"arguments"`
	// MaxBytes is this call's share of the step.
	MaxBytes int  `json:"max_bytes"`
	Approved bool `json:"approved,omitempty"`
}

// ExistingResult is what someone else's activity or workflow returned, on its
// way to the guards. The activity's id is the call's id.
type ExistingResult struct {
	Tool string `json:"tool"`
	// JSON is cut short if the result was far past MaxBytes.
	JSON     string `json:"json"`
	MaxBytes int    `json:"max_bytes"`
}

// ToolOutput is a call's outcome, guarded and capped.
type ToolOutput struct {
	Result json.RawMessage `json:"result"`
	Failed bool            `json:"failed,omitempty"`
	Files  []protocol.File `json:"files,omitempty"`
}

// Failure is the outcome that tells the model what went wrong.
func Failure(message string) ToolOutput {
	result := struct {
		Error string `json:"error"`
	}{message}
	return ToolOutput{Result: Encode(result), Failed: true}
}

// RecordedSize is what a result takes in the transcript, where it is a string.
func RecordedSize(result json.RawMessage) int { return Size(PlainJSON(result)) }

// PlainJSON undoes the escaping of <, > and & that encoding/json applies, which
// costs a model tokens and an approver clarity.
func PlainJSON(raw json.RawMessage) string {
	plain := strings.ToValidUTF8(string(raw), "\uFFFD")
	if !strings.Contains(plain, `\u00`) {
		return plain
	}
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(plain)
}
