// Package guard checks what passes between a user, a model and its tools. A
// [Guard] passes, rewrites or blocks a text, at one of the four stages of a [Set].
//
// It promises that:
//   - a guard that returns an error or panics blocks, and the model learns
//     nothing of the cause;
//   - a rewritten tool call or result is still a JSON object;
//   - [StripInvisible] and [RedactSecrets] see through JSON's escapes, and
//     change no byte but those that they remove.
//
// Guards reduce prompt injection and do not solve it. An instruction in plain
// sight passes, and so does a secret of an unknown shape, or one that was
// encoded or split before it got here.
package guard

import "context"

// Subject is what a guard checks.
type Subject struct {
	// Tool names the tool that is called or has answered. It is empty for a
	// run's input and output.
	Tool string
	// Text is plain text for input and output, and a JSON object for a tool
	// call's arguments and a tool's result.
	Text string
}

// Guard judges a subject. Check must be safe for concurrent use, return when
// ctx ends, and expect to see the same subject again after a retry.
type Guard interface {
	Check(ctx context.Context, subject Subject) (Verdict, error)
}

// Func makes a Guard of a function.
type Func func(ctx context.Context, subject Subject) (Verdict, error)

// Check calls f.
func (f Func) Check(ctx context.Context, subject Subject) (Verdict, error) { return f(ctx, subject) }

// Verdict is a guard's decision. The zero value passes, and verdicts can be
// compared with ==.
type Verdict struct {
	action action
	text   string
}

type action int

const (
	pass action = iota
	rewrite
	block
)

// Pass lets the subject through as it is.
func Pass() Verdict { return Verdict{} }

// Rewrite puts text in place of the subject's. For a tool call or result it
// must be a JSON object.
func Rewrite(text string) Verdict { return Verdict{rewrite, text} }

// Block stops the subject. The reason is shown to the model or the user, and
// enters the run's history.
func Block(reason string) Verdict { return Verdict{block, reason} }

// Set holds the guards of each stage.
type Set struct {
	// Input sees the task and each later message from the user.
	Input Chain
	// ToolCall sees a call's arguments before an approver or the tool does.
	ToolCall Chain
	// ToolResult sees a result before the model does.
	ToolResult Chain
	// Output sees the model's answer.
	Output Chain
}
