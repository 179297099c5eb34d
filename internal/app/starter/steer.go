package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

func (s *starter) approveCommand() *cobra.Command {
	var by, edit string
	cmd := &cobra.Command{Use: "approve ID CALL_ID", Short: "Let a waiting call run", Args: cobra.ExactArgs(2)}
	cmd.Flags().StringVar(&by, "by", whoami(), "the `name` to put on record")
	cmd.Flags().StringVar(&edit, "arguments", "", "run these in place of the model's: `JSON`, @FILE or - for stdin")
	cmd.RunE = s.connected(func(ctx context.Context, args []string) error {
		arguments, err := readArgument(edit)
		if err != nil {
			return err
		}
		// An empty file or an unset shell variable must not run the unedited code.
		if cmd.Flags().Changed("arguments") && !isObject(arguments) {
			return command.Usage("--arguments must be a JSON object")
		}
		err = s.client.Approve(ctx, args[0], protocol.Grant{CallID: args[1], By: by, Arguments: []byte(arguments)})
		if arguments != "" && errors.Is(err, toolloop.ErrUnconfirmed) {
			fmt.Fprintf(os.Stderr, "Sent, but no worker answered, so the edit is unchecked. If the next worker refuses it, the call keeps waiting; see why with: %s\n",
				text.Visible(s.hint("pending", args[0])))
			return nil
		}
		return confirm(err, "Approved.")
	})
	return cmd
}

func isObject(written string) bool {
	var object map[string]json.RawMessage
	return json.Unmarshal([]byte(written), &object) == nil && object != nil
}

func (s *starter) denyCommand() *cobra.Command {
	var by, reason string
	cmd := &cobra.Command{Use: "deny ID CALL_ID", Short: "Refuse a waiting call; the run goes on", Args: cobra.ExactArgs(2)}
	cmd.Flags().StringVar(&by, "by", whoami(), "the `name` to put on record")
	cmd.Flags().StringVar(&reason, "reason", "", "what to tell the model")
	cmd.RunE = s.connected(func(ctx context.Context, args []string) error {
		return confirm(s.client.Deny(ctx, args[0], protocol.Denial{CallID: args[1], By: by, Reason: reason}), "Denied.")
	})
	return cmd
}

func (s *starter) sendCommand() *cobra.Command {
	return &cobra.Command{Use: "send ID TEXT", Short: "Say something to a run; TEXT may be - for stdin", Args: cobra.ExactArgs(2),
		RunE: s.connected(func(ctx context.Context, args []string) error {
			message, err := readText(args[1])
			if err != nil {
				return err
			}
			post := protocol.Post{Text: message}
			if err := post.Validate(); err != nil {
				return command.Usage("%v", err)
			}
			return confirm(s.client.Post(ctx, args[0], post), "Sent.")
		})}
}

func (s *starter) cancelCommand() *cobra.Command {
	return &cobra.Command{Use: "cancel ID", Short: "End a run and stop its activities", Args: cobra.ExactArgs(1),
		RunE: s.connected(func(ctx context.Context, args []string) error {
			// The server takes a cancel for a run that has ended, and does nothing.
			run, err := s.client.Describe(ctx, args[0])
			if err != nil {
				return err
			}
			if run.State == protocol.StateFinished {
				return fmt.Errorf("run %s has ended", args[0])
			}
			return confirm(s.client.Cancel(ctx, args[0]), "Cancelling.")
		})}
}

func confirm(err error, done string) error {
	if errors.Is(err, toolloop.ErrUnconfirmed) {
		err, done = nil, "Sent, but "+err.Error()+"."
	}
	if err == nil {
		fmt.Fprintln(os.Stderr, done)
	}
	return err
}
