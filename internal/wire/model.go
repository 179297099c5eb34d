package wire

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

// Reference stands for a transcript, so that history holds each message a fixed
// number of times rather than once a step.
type Reference struct {
	Length int    `json:"length"`
	Digest Digest `json:"digest"`
	// Newest is the end of the transcript, which no worker has seen yet. The
	// preamble comes with it when it is the whole.
	Newest   []llm.Message      `json:"newest,omitempty"`
	Preamble *protocol.Preamble `json:"preamble,omitempty"`
}

// Digest is a hash chain over a preamble and the messages after it.
type Digest string

// Extend returns the digest with one more encoded part.
func (d Digest) Extend(part json.RawMessage) Digest {
	sum := sha256.Sum256(append([]byte(d), part...))
	return Digest(base64.RawURLEncoding.EncodeToString(sum[:]))
}

// ModelInput asks for one step.
type ModelInput struct {
	Step       int       `json:"step"`
	Transcript Reference `json:"transcript"`
}

// Turn is the model's reply, checked and ready for the workflow to act on.
type Turn struct {
	Message llm.Message `json:"message"`
	Stop    llm.Stop    `json:"stop"`
	Usage   llm.Usage   `json:"usage"`
	// Plans has one entry for each of Message.Calls.
	Plans []Plan `json:"plans,omitempty"`
	// Dropped counts the calls past MaxCallsPerStep.
	Dropped int `json:"dropped,omitempty"`
	// Blocked is why an output guard withheld the turn.
	Blocked string `json:"blocked,omitempty"`
	// With an output schema, a final turn has either Output or Invalid.
	Output   json.RawMessage `json:"output,omitempty"`
	Invalid  string          `json:"invalid,omitempty"`
	Settings Settings        `json:"settings"`
}

// Live is the heartbeat of a model call: the end of the text so far.
type Live struct {
	Attempt int `json:"attempt"`
	// Offset is where Tail starts in the text, in bytes.
	Offset int    `json:"offset"`
	Tail   string `json:"tail"`
}

// CompactInput asks for a summary of the messages after the task and before Cut.
type CompactInput struct {
	Transcript Reference `json:"transcript"`
	Cut        int       `json:"cut"`
	MaxBytes   int       `json:"max_bytes"`
}

// Compacted is that summary.
type Compacted struct {
	Summary string    `json:"summary"`
	Usage   llm.Usage `json:"usage"`
}
