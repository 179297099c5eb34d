//go:build !unix

package sandbox

import "context"

func (s *Subprocess) execute(context.Context, string, []string, []string) (Result, error) {
	return Result{}, errNeedsUnix
}
