//go:build !unix

package sandbox

import "context"

func (s *Subprocess) execute(context.Context, Program, []string) (Result, error) {
	return Result{}, errNeedsUnix
}
