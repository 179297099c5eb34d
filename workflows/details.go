package workflows

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/toolloop/toolloop/internal/callview"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

// maxDetailsBytes is shared among the arguments of the waiting calls.
const maxDetailsBytes = 32 << 10

// details is the Markdown that the Web UI shows for a run. All text that is not
// ours goes in code blocks and spans, where it cannot become a link or an image.
// Prose goes in spans, which the Web UI wraps, and no span starts a line, where
// the Web UI may take it for a fence.
func (r *run) details() string {
	var out strings.Builder
	summary := r.summary()
	fmt.Fprintf(&out, "**%s** · step %d · %d tokens in, %d out\n\n", cmp.Or(string(summary.Stop), string(summary.State)),
		r.Steps, r.Usage.InputTokens, r.Usage.OutputTokens)
	fmt.Fprintf(&out, "Task: %s\n\n", text.CodeSpan(r.Task))

	switch summary.State {
	case protocol.StateWaiting:
		if note := r.note(); note != "" {
			fmt.Fprintf(&out, "The model said: %s\n\n", text.CodeSpan(text.Line(note, maxNoteBytes)))
		}
		for _, c := range r.callsIn(phaseWaiting) {
			r.writeRequest(&out, c, maxDetailsBytes/len(summary.Waiting))
		}
	case protocol.StateStalled:
		fmt.Fprintf(&out, "Cause: %s\n\nMend it, then send the signal `%s`. Nothing is lost.\n\n", text.CodeSpan(summary.Cause), protocol.SignalResume)
	case protocol.StateIdle:
		fmt.Fprintf(&out, "Send the signal `%s` with `{\"text\": \"...\"}` by %s.\n\n", protocol.SignalMessage, formatTime(r.Idle.Until))
	}
	if r.IgnoredCount > 0 {
		fmt.Fprintf(&out, "Signals ignored: %d. The latest: %s\n", r.IgnoredCount, text.CodeSpan(r.Ignored[len(r.Ignored)-1]))
	}
	return out.String()
}

func (r *run) writeRequest(out *strings.Builder, c *call, maxBytes int) {
	fmt.Fprintf(out, "### %s waits for approval\n\nSince %s", text.CodeSpan(r.name(c)), formatTime(c.RequestedAt))
	if !c.ExpiresAt.IsZero() {
		fmt.Fprintf(out, ", until %s", formatTime(c.ExpiresAt))
	}
	arguments, whole := callview.Markdown(r.arguments(c), maxBytes)
	out.WriteString(".\n\n" + arguments)
	if !whole {
		fmt.Fprintf(out, "**This is cut short.** Before you decide, read all of it under Queries, with `%s`.\n\n", protocol.QueryPending)
	}
	fmt.Fprintf(out, "Under More Actions, send the signal `%s` to run it, or `%s` to refuse it (you may add a `\"reason\"`), with this as its data.",
		protocol.SignalGranted, protocol.SignalDenied)
	if c.Plan.Gate.RequireBy {
		out.WriteString(" **Put your name in `by`**: this tool requires it.")
	}
	fmt.Fprintf(out, "\n\n```json\n{\"call_id\": %q, \"by\": \"\"}\n```\n\n", c.ID)
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
