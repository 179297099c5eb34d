package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
)

const maxSummaryBytes = 16 << 10

func (r *run) needsCompaction() bool {
	t := &r.Transcript
	if t.measure.Bytes > wire.MaxTranscriptBytes {
		return true
	}
	return !r.Context.Compacted && (r.Context.Overflows > 0 || t.measure.Bytes-t.fixedBytes > r.turnBudget())
}

// compact replaces the older turns with a summary that the model writes.
func (r *run) compact(ctx workflow.Context) error {
	t, room := &r.Transcript, r.turnBudget()
	if r.Context.Overflows > 0 {
		room = min(room, (t.measure.Bytes-t.fixedBytes)/2)
	}
	cut := t.cutFor(room)
	input := wire.CompactInput{Transcript: t.reference(), Cut: cut, MaxBytes: min(max(room/5, 256), maxSummaryBytes)}
	input.Number = r.Context.Compactions + 1
	keep, condense := t.saidToKeep(cut, room/8)
	if r.revision == revision1 {
		keep = t.latestSaid(room / 8)
	} else if len(condense) > 0 {
		input.Condense, input.CondensedBytes = condense, min(max(room/16, 256), maxSummaryBytes)
	}
	input.Keep, input.SummaryLead, input.CondensedLead = keep, r.say.Summary.with(), r.say.Condensed.with()
	var compacted wire.Compacted
	if err := r.startActivity(r.modelContext(fmt.Sprintf("summarise %d messages", cut-1)), wire.ForAgent(wire.ActivityCompact, r.Input.Agent), input).Get(ctx, &compacted); err != nil {
		return r.handleFailure(ctx, err)
	}
	r.spend(compacted.Usage, compacted.Cost)
	r.Workspace, r.Stall = cmp.Or(compacted.Workspace, r.Workspace), nil

	t.replace(input.Apply(compacted, t.Messages, t.Said))
	r.Context.Compacted = true
	r.Context.Compactions++
	return nil
}

// cutFor returns the index of the first message to keep: the newest turns that
// fill a quarter of the room, or the last turn alone if it fills up to two
// thirds. A cut never falls between a call and its result.
func (t *transcript) cutFor(room int) int {
	cut, size, limit := len(t.Messages), 0, room*2/3
	for i := len(t.Messages) - 1; i > 1; i-- {
		if size += wire.Size(t.Messages[i]); size > limit {
			break
		}
		if t.Messages[i].Role != llm.RoleTool {
			cut, limit = i, room/4
		}
	}
	return cut
}

// saidToKeep decides what becomes of a person's messages before cut. They are
// instructions, which must not end up in a summary that the model is told not to obey. If
// they are over maxBytes, the newest are kept and the rest are condensed on their own.
func (t *transcript) saidToKeep(cut, maxBytes int) (keep, condense []int) {
	said := slices.DeleteFunc(slices.Clone(t.Said), func(i int) bool { return i >= cut })
	size, firstKept := 0, len(said)
	for n, i := range slices.Backward(said) {
		if size += wire.Size(t.Messages[i]); size <= maxBytes/2 {
			firstKept = n
		}
	}
	if size <= maxBytes {
		return said, nil
	}
	return said[firstKept:], said[:firstKept]
}

// latestSaid is all that revision 1 keeps of a person's messages.
func (t *transcript) latestSaid(maxBytes int) []int {
	if t.LastSaid == 0 || wire.Size(t.Messages[t.LastSaid]) > maxBytes {
		return nil
	}
	return []int{t.LastSaid}
}
