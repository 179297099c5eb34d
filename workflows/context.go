package workflows

import (
	"cmp"

	"github.com/toolloop/toolloop/internal/wire"
)

const (
	// maxOverflows bounds the compactions that one step may ask for.
	maxOverflows = 3
	// smallestContextBytes fits in any model's context, so a smaller prompt is never taken to have overflowed.
	smallestContextBytes = 4 << 10
)

// contextUse relates the transcript's size to the model's context.
type contextUse struct {
	// BytesPerKilotoken is measured at each step.
	BytesPerKilotoken int `json:"bytes_per_kilotoken,omitempty"`
	// Overflows counts the provider's refusals of the current step, and Compacted
	// says that the transcript has been compacted since the latest one.
	Overflows   int  `json:"overflows,omitempty"`
	Compacted   bool `json:"compacted,omitempty"`
	Compactions int  `json:"compactions,omitempty"`

	// AcceptedBytes is the largest prompt that the model has accepted. RefusedBytes is the
	// latest that overflowed, although the known context size should have held it.
	AcceptedBytes int `json:"accepted_bytes,omitempty"`
	RefusedBytes  int `json:"refused_bytes,omitempty"`
	// Suspected says that a rejection has been taken for an overflow before.
	Suspected bool `json:"suspected,omitempty"`
}

// observe learns from a step that succeeded. The ratio is bounded because some
// servers count only what they kept of a prompt, and others nothing.
func (u *contextUse) observe(bytes, tokens int) {
	u.Overflows, u.Compacted, u.AcceptedBytes = 0, false, max(u.AcceptedBytes, bytes)
	if tokens > 0 {
		u.BytesPerKilotoken = min(max(1000*bytes/tokens, 1000), 4000)
	}
}

// turnBudget is how many bytes of turns may follow the task. A quarter of the context
// is left for the reply.
func (r *run) turnBudget() int {
	usable := r.Settings.ContextTokens * 3 / 4
	limit := min(usable*cmp.Or(r.Context.BytesPerKilotoken, 3000)/1000, wire.MaxTranscriptBytes)
	if refused := r.Context.RefusedBytes; refused > 0 {
		limit = min(limit, refused*3/4)
	}
	return max(limit-r.Transcript.fixedBytes, limit/4)
}

// noteOverflow reports whether a compaction may mend a failure, and if so asks for one.
func (r *run) noteOverflow(f activityFailure) bool {
	u, bytes := &r.Context, r.Transcript.measure.Bytes
	certain := f.kind == wire.ErrorContextOverflow
	likely := f.MaybeOverflow && bytes > max(u.AcceptedBytes, smallestContextBytes) && r.revision != revision1
	if !certain && !likely || u.Overflows >= maxOverflows || len(r.Transcript.Messages) <= 1 {
		return false
	}
	u.Overflows++
	u.Compacted = false

	// Lower the limit for later results too, or the model would read as much again and overflow again.
	switch {
	case r.revision == revision1:
	case f.ContextTokens > 0 && f.ContextTokens < r.Settings.ContextTokens:
		r.Settings.ContextTokens = f.ContextTokens
	case certain || u.Suspected: // One stray rejection must not shrink the context for good.
		u.RefusedBytes = bytes
	default:
		u.Suspected = true
	}
	return true
}
