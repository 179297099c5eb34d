package starter

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolloop/toolloop/internal/app/display"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

func (s *starter) pendingCommand() *cobra.Command {
	var p paging
	cmd := &cobra.Command{Use: "pending [ID]", Short: "Show a run's waiting calls in full, or the inbox of all runs", Args: cobra.MaximumNArgs(1)}
	p.add(cmd)
	cmd.RunE = s.connected(func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return s.printInbox(ctx, p)
		}
		return s.printPending(ctx, args[0])
	})
	return cmd
}

func (s *starter) printPending(ctx context.Context, id string) error {
	run, err := s.client.Describe(ctx, id)
	if err != nil {
		return err
	}
	calls := []protocol.Pending{}
	if run.State != protocol.StateFinished {
		if calls, err = s.pending(ctx, id); err != nil {
			return err
		}
	}
	if s.asJSON {
		return display.JSON(os.Stdout, calls)
	}
	if len(calls) == 0 {
		fmt.Fprintf(os.Stderr, "Nothing waits for approval: the run is %s. %s\n", run.State, text.Line(run.Cause, 1<<10))
		if run.State == protocol.StateStalled {
			fmt.Fprintln(os.Stderr, s.afterStall(id, run.RetryAt))
		}
		return nil
	}
	out := display.Progress{Out: os.Stdout}
	out.Linef("Task: %s", text.Line(run.Task, 400))
	for _, call := range calls {
		out.Request(call)
		out.Linef("Asked %s ago. To run it: %s", age(call.RequestedAt), text.Visible(s.hint("approve", id, call.CallID)))
	}
	return nil
}

// pending asks a worker, and reads the history if none answers: under --dev, a
// run's worker has gone with the command that started it.
func (s *starter) pending(ctx context.Context, id string) ([]protocol.Pending, error) {
	queryCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if calls, err := s.client.Pending(queryCtx, id); err == nil {
		return calls, nil
	}
	calls, note := []protocol.Pending{}, ""
	for e, err := range s.client.Transcript(ctx, id) {
		if err != nil {
			return nil, err
		}
		if e.Kind == protocol.EventReply {
			note = e.Text
		}
		calls = stillWaiting(calls, e, note)
	}
	return calls, nil
}

// stillWaiting applies one event to the list of waiting calls.
func stillWaiting(calls []protocol.Pending, e protocol.Event, note string) []protocol.Pending {
	isOfEvent := func(call protocol.Pending) bool { return call.CallID == e.CallID }
	switch e.Kind {
	case protocol.EventRequested:
		return append(calls, protocol.Pending{CallID: e.CallID, Name: e.Tool, Arguments: e.Arguments, Note: note, RequestedAt: e.Time, ExpiresAt: e.ExpiresAt})
	case protocol.EventRefused:
		if i := slices.IndexFunc(calls, isOfEvent); i >= 0 {
			calls[i].Refused = e.Text
		}
	case protocol.EventDecided:
		return slices.DeleteFunc(calls, isOfEvent)
	}
	return calls
}

func (s *starter) printInbox(ctx context.Context, p paging) error {
	requests, err := s.client.Inbox(ctx)
	if err != nil {
		return err
	}
	if len(requests) == 0 && !s.asJSON {
		fmt.Fprintln(os.Stderr, "Nothing waits for approval.")
		return nil
	}
	if requests = pageOf(p, requests); s.asJSON {
		return display.JSON(os.Stdout, requests)
	}
	table := newTable("WAITED\tRUN\tCALL\tTOOL\tARGUMENTS\tTASK")
	for _, r := range requests {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", age(r.RequestedAt), text.Line(r.ID, 1000), text.Line(r.CallID, 64), text.Line(r.Name, 64), text.Line(r.Preview, 40), text.Line(r.Task, 50))
	}
	return table.Flush()
}
