package starter

import (
	"context"
	"fmt"
	"os"
	"strings"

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
		if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
			options.Ask = func() (bool, error) { return askYesOrNo(ctx) }
		}
		answer, err := demo.Run(ctx, options)
		if err == nil {
			err = printAnswer(answer)
		}
		return err
	})
	return cmd
}

func askYesOrNo(ctx context.Context) (bool, error) {
	console{}.beginQuestion() // Nothing has been read so far, so this drops all that was typed ahead.
	fmt.Fprint(os.Stderr, "Run it? [y/N] ")
	select {
	case line := <-newConsole().lines:
		answer := strings.ToLower(strings.TrimSpace(line.Text))
		return answer == "y" || answer == "yes", nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
