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
	// Seen is how many messages a model activity has been given.
	Seen int `json:"seen"`
	// LastSaid is the index of the latest message that a person sent.
	LastSaid int `json:"last_said,omitempty"`

	// The rest depends on how this release encodes a message, so it is not carried.
	digest wire.Digest
	// bytes is the encoded size of all of it, and fixedBytes that of the preamble
	// and the task, which no compaction shrinks.
	bytes, fixedBytes, seenBytes int
}

func newTranscript(preamble protocol.Preamble, task llm.Message) transcript {
	t := transcript{Preamble: preamble}
	encoded := wire.Encode(preamble)
	t.digest, t.bytes = t.digest.Extend(encoded), len(encoded)
	t.append(task)
	t.fixedBytes = t.bytes
	return t
}

// measured returns a transcript that was handed over, with its digest and sizes.
func (t *transcript) measured() transcript {
	next := newTranscript(t.Preamble, t.Messages[0])
	for i, message := range t.Messages {
		if i > 0 {
			next.append(message)
		}
		if i+1 == t.Seen {
			next.markSeen()
		}
	}
	next.LastSaid = t.LastSaid
	return next
}

func (t *transcript) append(message llm.Message) {
	encoded := wire.Encode(message)
	t.Messages = append(t.Messages, message)
	t.digest = t.digest.Extend(encoded)
	t.bytes += len(encoded)
}

func (t *transcript) last() llm.Message { return t.Messages[len(t.Messages)-1] }

func (t *transcript) reference() wire.Reference {
	ref := wire.Reference{Length: len(t.Messages), Digest: t.digest}
	if t.bytes-t.seenBytes <= maxInlineBytes {
		ref.Newest = t.Messages[t.Seen:]
		if t.Seen == 0 {
			ref.Preamble = &t.Preamble
		}
	}
	return ref
}

func (t *transcript) markSeen() { t.Seen, t.seenBytes = len(t.Messages), t.bytes }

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
