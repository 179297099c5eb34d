package display

import (
	"fmt"
	"math"
	"time"

	"github.com/toolloop/toolloop/internal/callview"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

// Markdown renders one event of a transcript, in full.
func Markdown(e protocol.Event) string {
	call := text.CodeSpan(e.Tool) + " " + text.CodeSpan(e.CallID)
	arguments := func() string {
		markdown, _ := callview.Markdown(e.Arguments, math.MaxInt)
		return markdown
	}
	said := ""
	if e.Text != "" {
		said = text.CodeBlock("text", e.Text) + "\n"
	}

	var heading, body string
	switch e.Kind {
	case protocol.EventTask:
		heading, body = "## Task", said
	case protocol.EventMessage:
		heading, body = "## Message", said
	case protocol.EventReply:
		heading, body = fmt.Sprintf("## Step %d", e.Step), said
		if e.Model != "" {
			heading += " by " + text.CodeSpan(e.Model)
		}
	case protocol.EventRefused:
		heading, body = "### Refused", said
		if e.CallID != "" {
			heading = "### Refused a decision on " + text.CodeSpan(e.CallID)
		}
	case protocol.EventRequested:
		heading, body = "### Approval requested for "+call, arguments()
	case protocol.EventDecided:
		heading = "### " + call + " " + verdict(*e.Decision, text.CodeSpan)
	case protocol.EventCall:
		heading, body = "### Ran "+call, arguments()
	case protocol.EventResult:
		heading, body = "### Result of "+call, text.CodeBlock("json", string(e.Result))+"\n"
	case protocol.EventCompacted:
		heading, body = "## Older turns summarised", said
	case protocol.EventStalled:
		heading, body = "## Stalled", said
		if !e.RetryAt.IsZero() {
			body += "The next try was set for " + e.RetryAt.UTC().Format(time.RFC3339) + ".\n\n"
		}
	case protocol.EventResumed:
		heading = "## Resumed"
	case protocol.EventIdle:
		heading = "## Turn ended: " + string(e.Stop)
	default:
		heading, body = "## Notice", said
	}
	if !e.Time.IsZero() {
		heading += " (" + e.Time.UTC().Format(time.RFC3339) + ")"
	}
	return heading + "\n\n" + body
}
