package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"

	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/protocol"
)

func (s *starter) chatCommand() *cobra.Command {
	flags := runFlags{input: protocol.Input{KeepOpen: protocol.Duration(24 * time.Hour)}}
	cmd := &cobra.Command{Use: "chat", Short: "Hold a conversation, a line at a time; --id takes up an open one", Args: cobra.NoArgs}
	flags.add(cmd.Flags())
	s.flags.AddWorker(cmd.Flags())
	cmd.RunE = command.Action(func(ctx context.Context, _ []string) error {
		return s.hosted(ctx, true, func(ctx context.Context) error {
			console := newConsole(true)
			id, err := s.openChat(ctx, &flags, &console)
			if id == "" || err != nil {
				return err
			}
			return s.follow(ctx, id, s.comeBack(cmd, "chat", "--id="+id), console)
		})
	})
	return cmd
}

// openChat returns no id if the person left before saying anything.
func (s *starter) openChat(ctx context.Context, flags *runFlags, c *console) (id string, err error) {
	if flags.id != "" {
		run, err := s.client.Describe(ctx, flags.id)
		var missing *serviceerror.NotFound
		if err == nil && run.State != protocol.StateFinished {
			return flags.id, nil
		} else if err != nil && !errors.As(err, &missing) {
			return "", err
		}
	}
	for {
		if c.interactive {
			fmt.Fprint(os.Stderr, "> ")
		}
		select {
		case <-ctx.Done():
			return "", nil
		case line, more := <-c.lines:
			if !more {
				return "", nil
			}
			if strings.TrimSpace(line.text) == "" {
				continue
			}
			input, err := flags.withTask(line.text)
			if err != nil {
				return "", err
			}
			c.lastSent = line.text
			return s.start(ctx, flags.id, input)
		}
	}
}
