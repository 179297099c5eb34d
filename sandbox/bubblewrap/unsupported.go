//go:build !linux || !(amd64 || arm64)

package bubblewrap

import (
	"context"
	"errors"
	"runtime"

	"github.com/toolloop/toolloop/sandbox"
)

var errUnsupported = errors.New("the bubblewrap sandbox needs Linux on amd64 or arm64, and this is " +
	runtime.GOOS + " on " + runtime.GOARCH + ": use the docker sandbox")

type launcher struct{}

func newLauncher(Options) (*launcher, []string, error) { return nil, nil, errUnsupported }

func (*launcher) prove(context.Context, sandbox.Limits) (map[string]string, error) {
	return nil, errUnsupported
}

func (*launcher) run(context.Context, sandbox.Program, string, sandbox.Limits) (sandbox.Result, error) {
	return sandbox.Result{}, errUnsupported
}
