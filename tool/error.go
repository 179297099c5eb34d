package tool

import (
	"fmt"
	"time"
)

// Error is an outcome to tell the model, such as "no such order". It is not
// retried, and its text enters the history.
type Error struct {
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error].
func Errorf(format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// Fault is a failure that another attempt may mend, such as a service that is
// busy. The call is retried if its policy allows.
type Fault struct {
	// Message is told to the model if no attempt succeeds. It enters the history.
	Message string
	// Cause goes to the worker's log only, so it may hold addresses and paths.
	Cause error
	// RetryAfter is the wait before the next attempt, up to two minutes. By
	// default the waits start at a second and double.
	RetryAfter time.Duration
	// Permanent says that no attempt would do better. Message is then the call's result.
	Permanent bool
}

func (f *Fault) Error() string { return f.Message }
