package starter

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/demo"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/sandbox/docker"
)

func demoCommand() *cobra.Command {
	options := demo.Options{Progress: os.Stderr}
	cmd := &cobra.Command{Use: "demo", Short: "Watch an approval survive a restart; needs no key and no Docker", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&options.Image, "image", docker.DefaultImage, "the `image` to run code in, if Docker already has it")
	cmd.RunE = command.Action(func(ctx context.Context, _ []string) (err error) {
		if canAsk() {
			options.Ask = func() (bool, error) { return askYesOrNo(ctx, "Run it?") }
		}
		if options.ServerDir, err = newDemoDir(); err != nil {
			return err
		}
		answer, err := demo.Run(ctx, options)
		if err != nil {
			return errors.Join(err, os.RemoveAll(options.ServerDir))
		}
		if err := printAnswer(answer); err != nil {
			return err
		}
		serve := "TOOLLOOP_DEV_DIR=" + command.Line(options.ServerDir, os.Args[0], "serve", "--dev")
		fmt.Fprintf(os.Stderr, "\nThe run is kept until you delete its folder. To see it in the inbox, under Runs:\n  %s\n", text.Visible(serve))
		return nil
	})
	return cmd
}

// newDemoDir is apart from the database of --dev, since the demo kills its server.
func newDemoDir() (string, error) {
	dir, err := config.DevDir()
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, "demo-")
}
