package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// Chain is a list of guards. An empty one passes everything.
type Chain []Guard

// Apply runs the guards in order, each on the text that the one before left,
// and returns the last text. Its error is always a [*Blocked].
func (c Chain) Apply(ctx context.Context, subject Subject) (string, error) {
	for i, g := range c {
		verdict, err := check(ctx, g, subject)
		if err != nil {
			return "", &Blocked{
				reason: "blocked because a guard failed",
				cause:  fmt.Errorf("guard %d (%T): %w", i+1, g, err),
			}
		}
		switch verdict.action {
		case block:
			return "", &Blocked{reason: verdict.text}
		case rewrite:
			subject.Text = verdict.text
		}
	}
	return subject.Text, nil
}

func check(ctx context.Context, g Guard, subject Subject) (verdict Verdict, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	verdict, err = g.Check(ctx, subject)
	if err == nil && verdict.action == rewrite && subject.Tool != "" && !isObject(verdict.text) {
		err = errors.New("its rewrite is not a JSON object")
	}
	return verdict, err
}

func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s))
}

// Blocked is the error for a subject that a guard blocked or failed on. It has
// no Unwrap method, because Temporal records the whole chain of an error.
type Blocked struct {
	reason string
	cause  error
}

// Error is safe to show a model: the guard's reason, or fixed words if it failed.
func (b *Blocked) Error() string { return cmp.Or(b.reason, "blocked by a guard") }

// Cause is the guard's error or panic, for the operator's log. It is nil when
// the guard chose to block.
func (b *Blocked) Cause() error { return b.cause }
