// Package command holds what the two programs share: exit codes, the version,
// and errors that are safe to print.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolloop/toolloop/internal/text"
)

// version is set by the linker for a release.
var version string

// Version is the release, or what Go recorded of the module.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// failure is an error of a command that was used rightly.
type failure struct{ error }

// usageError is a mistake in the command line.
type usageError struct{ error }

// Usage returns an error that exits with 2.
func Usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Action makes a command's function. Its errors exit with 1, unless made by Usage.
func Action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		switch {
		case err == nil || errors.As(err, &usageError{}):
			return err
		case cmd.Context().Err() != nil && errors.Is(err, context.Canceled):
			return failure{errors.New("interrupted")}
		}
		return failure{err}
	}
}

// Main runs a command until it ends or is interrupted, and returns the exit code.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C does not wait for the clean-up.

	root.Version, root.SilenceErrors, root.SilenceUsage = Version(), true, true
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), text.Visible(err.Error()))
	if errors.As(err, &failure{}) {
		return 1
	}
	fmt.Fprintf(os.Stderr, "See %s --help.\n", cmd.CommandPath())
	return 2
}
