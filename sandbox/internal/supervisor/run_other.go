//go:build !unix

package supervisor

import (
	"context"
	"errors"
)

// Run needs process groups, which this system lacks.
func Run[O Output](context.Context, Job) (Result[O], error) {
	return Result[O]{}, errors.ErrUnsupported
}
