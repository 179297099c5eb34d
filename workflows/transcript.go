package workflows

import (
	"fmt"
	"slices"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

const (
	// maxInlineBytes bounds the new messages that go in a model activity's input. Past it the
	// activity reads them by query, which adds nothing to the history.
	maxInlineBytes = 64 << 10
	maxPageBytes   = 512 << 10
)

// transcript is the conversation. Its first message is the task.
type transcript struct {
	Preamble protocol.Preamble `json:"preamble"`
	Messages []llm.Message     `json:"messages"`
	// Seen is how many messages a model activity has been given.
	Seen int `json:"seen"`
	// Said lists the messages that a person sent after the task. A state of version 1
	// has only the latest, in LastSaid.
	Said     []int `json:"said,omitempty"`
	LastSaid int   `json:"last_said,omitempty"`

	// The rest depends on how this release encodes a message, so it is computed again after continue-as-new.
	measure wire.Measure
	// fixedBytes is the size of the preamble and the task, which no compaction shrinks.
	fixedBytes, seenBytes int
}

func newTranscript(preamble protocol.Preamble, task llm.Message) transcript {
	t := transcript{Preamble: preamble, measure: wire.MeasureOf(preamble)}
	t.append(task)
	t.fixedBytes = t.measure.Bytes
	return t
}

// measured rebuilds the digest and the sizes, which continue-as-new does not carry.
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
	next.Said, next.LastSaid = t.Said, t.LastSaid
	if len(t.Said) == 0 && t.LastSaid > 0 {
		next.Said = []int{t.LastSaid}
	}
	return next
}

func (t *transcript) append(message llm.Message) {
	t.Messages, t.measure = append(t.Messages, message), t.measure.With(message)
}

// appendSaid adds a person's own words.
func (t *transcript) appendSaid(words string) {
	t.append(userMessage(words))
	t.LastSaid = len(t.Messages) - 1
	t.Said = append(t.Said, t.LastSaid)
}

// replace swaps in messages that no model activity has seen. said lists a person's own.
func (t *transcript) replace(messages []llm.Message, said []int) {
	next := transcript{Preamble: t.Preamble, Messages: messages, Said: said}
	if len(said) > 0 {
		next.LastSaid = said[len(said)-1]
	}
	*t = next.measured()
}

func (t *transcript) last() llm.Message { return t.Messages[len(t.Messages)-1] }

func (t *transcript) reference() wire.Reference {
	ref := wire.Reference{Length: len(t.Messages), Digest: t.measure.Digest}
	if t.measure.Bytes-t.seenBytes <= maxInlineBytes {
		ref.Newest = t.Messages[t.Seen:]
		if t.Seen == 0 {
			ref.Preamble = &t.Preamble
		}
	}
	return ref
}

func (t *transcript) markSeen() { t.Seen, t.seenBytes = len(t.Messages), t.measure.Bytes }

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
