package tool

import (
	"context"
	"fmt"

	"github.com/toolloop/toolloop/internal/toolcall"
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

// IdempotencyKey returns the id of the call that ctx belongs to. It is the same
// on every attempt and differs for every other call, in any run.
func IdempotencyKey(ctx context.Context) string {
	return toolcall.From(ctx).ID
}
