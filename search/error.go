package search

import (
	"errors"
	"time"
)

// Error is a failed search, with two readers: its text is for whoever wrote the
// query, and its cause is for the operator. It has no Unwrap method, so that code
// which records error chains does not record the cause.
type Error struct {
	message    string
	cause      error
	temporary  bool
	retryAfter time.Duration
}

// Error returns fixed words that show no address and nothing the service wrote.
func (e *Error) Error() string { return e.message }

// Cause returns the details, which may name the service's address but never its
// key. It is never nil.
func (e *Error) Cause() error {
	if e.cause == nil {
		return errors.New(e.message)
	}
	return e.cause
}

// Temporary reports whether the same search is worth retrying.
func (e *Error) Temporary() bool { return e.temporary }

// RetryAfter returns how long the service asked to be left alone, or zero.
func (e *Error) RetryAfter() time.Duration { return e.retryAfter }

func permanent(message string, cause error) *Error {
	return &Error{message: message, cause: cause}
}

func temporary(message string, cause error) *Error {
	return &Error{message: message, cause: cause, temporary: true}
}
