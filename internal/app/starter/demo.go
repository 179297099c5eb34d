package starter

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/internal/app/demo"
	"github.com/toolloop/toolloop/sandbox/docker"
)

func demoCommand() *cobra.Command {
	options := demo.Options{Progress: os.Stderr}
	cmd := &cobra.Command{Use: "demo", Short: "Watch an approval survive a restart; needs no key and no Docker", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&options.Image, "image", docker.DefaultImage, "the `image` to run code in, if Docker already has it")
	cmd.RunE = command.Action(func(ctx context.Context, _ []string) error {
		if canAsk() {
			options.Ask = func() (bool, error) { return askYesOrNo(ctx, "Run it?") }
		}
		answer, err := demo.Run(ctx, options)
		if err == nil {
			err = printAnswer(answer)
		}
		return err
	})
	return cmd
}
