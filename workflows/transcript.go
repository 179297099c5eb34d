package workflows

import (
	"fmt"
	"slices"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

const (
	// maxInlineBytes is the most that rides in a model activity's input. The
	// activity gets anything larger by query, which history does not record.
	maxInlineBytes = 64 << 10
	maxPageBytes   = 512 << 10
)

// transcript is the conversation. Its first message is the task.
type transcript struct {
	Preamble protocol.Preamble `json:"preamble"`
	Messages []llm.Message     `json:"messages"`
	Digest   wire.Digest       `json:"digest"`
	// Bytes is the encoded size of all of it, and FixedBytes that of the preamble
	// and the task, which no compaction shrinks.
	Bytes      int `json:"bytes"`
	FixedBytes int `json:"fixed_bytes"`
	// Seen and SeenBytes mark how much a model activity has been given.
	Seen      int `json:"seen"`
	SeenBytes int `json:"seen_bytes"`
	// LastSaid is the index of the latest message that a person sent.
	LastSaid int `json:"last_said,omitempty"`
}

func newTranscript(preamble protocol.Preamble, task llm.Message) transcript {
	t := transcript{Preamble: preamble}
	encoded := wire.Encode(preamble)
	t.Digest, t.Bytes = t.Digest.Extend(encoded), len(encoded)
	t.append(task)
	t.FixedBytes = t.Bytes
	return t
}

func (t *transcript) append(message llm.Message) {
	encoded := wire.Encode(message)
	t.Messages = append(t.Messages, message)
	t.Digest = t.Digest.Extend(encoded)
	t.Bytes += len(encoded)
}

func (t *transcript) last() llm.Message { return t.Messages[len(t.Messages)-1] }

func (t *transcript) reference() wire.Reference {
	ref := wire.Reference{Length: len(t.Messages), Digest: t.Digest}
	if t.Bytes-t.SeenBytes <= maxInlineBytes {
		ref.Newest = t.Messages[t.Seen:]
		if t.Seen == 0 {
			ref.Preamble = &t.Preamble
		}
	}
	return ref
}

func (t *transcript) markSeen() { t.Seen, t.SeenBytes = len(t.Messages), t.Bytes }

// lastReply is the latest text that the model wrote.
func (t *transcript) lastReply() string {
	for _, message := range slices.Backward(t.Messages) {
		if message.Role == llm.RoleAssistant && message.Text != "" {
			return message.Text
		}
	}
	return ""
}

func (t *transcript) page(request protocol.PageRequest) (protocol.TranscriptPage, error) {
	page := protocol.TranscriptPage{Total: len(t.Messages), Messages: []llm.Message{}}
	if request.Offset < 0 || request.Offset > page.Total {
		return page, fmt.Errorf("offset %d is outside the transcript's %d messages", request.Offset, page.Total)
	}
	if request.Offset == 0 {
		page.Preamble = &t.Preamble
	}
	size := 0
	for i, message := range t.Messages[request.Offset:] {
		if size += wire.Size(message); size > maxPageBytes && i > 0 {
			page.NextOffset = request.Offset + i
			break
		}
		page.Messages = append(page.Messages, message)
	}
	return page, nil
}

func userMessage(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Text: text} }
