package sandbox

import "fmt"

// Error says that the sandbox, not the program, failed. Its text is fit for a
// model or a stranger to read. It has no Unwrap method, so that nothing which
// records error chains publishes the cause.
type Error struct {
	text      string
	cause     error
	temporary bool
}

// Refusal returns the Error for a program that can never run as it is.
func Refusal(format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{text: cause.Error(), cause: cause}
}

// Outage returns a temporary Error. Only text is shown to outsiders.
func Outage(text string, cause error) *Error {
	return &Error{text: text, cause: cause, temporary: true}
}

func (e *Error) Error() string { return e.text }

// Cause is for the operator's log. It may name hosts and paths.
func (e *Error) Cause() error { return e.cause }

// Temporary reports whether the same program might run on another attempt.
func (e *Error) Temporary() bool { return e.temporary }
