package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

// transcript is a worker's copy of a conversation. It is never changed in
// place, so the cache can hand it to several attempts at once.
type transcript struct {
	preamble protocol.Preamble
	messages []llm.Message
	measure  wire.Measure
}

func startTranscript(preamble protocol.Preamble) transcript {
	return transcript{preamble: preamble, measure: wire.MeasureOf(preamble)}
}

func (t transcript) with(messages []llm.Message) transcript {
	t.messages = slices.Concat(t.messages, messages)
	for _, message := range messages {
		t.measure = t.measure.With(message)
	}
	return t
}

// resolve returns the conversation that a reference stands for. Its parts come
// from the cache, a query and the input, and the digest proves that they add up.
func (s *Set) resolve(ctx context.Context, ref wire.Reference) (transcript, error) {
	key := runKeyOf(ctx)

	// After a reset, or another worker's compaction, what is cached is no prefix of what is wanted.
	bases := []transcript{{}}
	if cached, ok := s.transcripts.get(key); ok && len(cached.messages) <= ref.Length && ref.Preamble == nil {
		bases = []transcript{cached, {}}
	}
	for _, base := range bases {
		t, err := s.complete(ctx, base, ref)
		if err != nil {
			return t, fmt.Errorf("reading the transcript from the workflow: %w", err)
		}
		if t.measure.Digest == ref.Digest {
			s.transcripts.put(key, t)
			return t, nil
		}
	}
	return transcript{}, errors.New("the workflow's transcript does not match its digest")
}

// complete extends t to the reference's length: by query up to its newest
// messages, and then with those.
func (s *Set) complete(ctx context.Context, t transcript, ref wire.Reference) (transcript, error) {
	if ref.Preamble != nil {
		t = startTranscript(*ref.Preamble)
	}
	newestAt := ref.Length - len(ref.Newest)
	for len(t.messages) < newestAt {
		count(ctx, "toolloop_transcript_queries", 1)
		value, err := s.cluster.queryTranscript(ctx, protocol.PageRequest{Offset: len(t.messages)})
		if err != nil {
			return t, err
		}
		var page protocol.TranscriptPage
		if err := value.Get(&page); err != nil || len(page.Messages) == 0 {
			return t, err
		}
		if page.Preamble != nil {
			t = startTranscript(*page.Preamble)
		}
		t = t.with(page.Messages[:min(len(page.Messages), newestAt-len(t.messages))])
	}
	return t.with(ref.Newest[len(t.messages)-newestAt:]), nil
}
