package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/display"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

const (
	// caughtUp is the silence after which history is taken to be the present: an
	// old request is followed at once by its decision.
	caughtUp = 150 * time.Millisecond
	// afterWithdrawal keeps an answer to a question that has gone from landing on the next.
	afterWithdrawal = 2 * time.Second
)

// follower shows a run and talks to the person who watches it.
type follower struct {
	*starter
	console
	id       string
	progress display.Progress

	// unasked are the waiting calls not shown yet, and asking the one on screen.
	unasked []protocol.Pending
	asking  *protocol.Pending
	// idle and stalled are the run's state; told is set once the person knows it.
	idle, stalled, told bool
	// lastSent is a message that is on the screen already, as it was typed.
	lastSent  string
	holdUntil time.Time
}

type watched struct {
	event protocol.Event
	err   error
}

// follow prints a run until it ends, and then its result. An interrupt detaches.
func (s *starter) follow(ctx context.Context, id, comeBack string, c console) error {
	f := &follower{starter: s, console: c, id: id, progress: display.Progress{Out: os.Stderr}}
	err := f.loop(ctx)
	if ctx.Err() != nil || errors.Is(err, errEndOfInput) {
		f.progress.Linef("\nDetached. The run is kept; come back with:\n  %s", text.Visible(comeBack))
		return nil
	}
	if err != nil {
		return err
	}
	onScreen := ""
	if f.chat || isTerminal(os.Stdout) && isTerminal(os.Stderr) {
		onScreen = f.progress.LastReply
	}
	return s.printResult(ctx, id, onScreen)
}

var errEndOfInput = errors.New("the input has ended")

func (f *follower) loop(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := make(chan watched)
	go func() {
		defer close(events)
		for event, err := range f.client.Watch(ctx, f.id) {
			select {
			case events <- watched{event, err}:
			case <-ctx.Done():
				return
			}
		}
	}()

	quiet := time.NewTicker(caughtUp)
	defer quiet.Stop()
	for {
		// A terminal is always read, so that nothing typed ahead answers a later
		// question. A pipe is read only when the model has had its say.
		lines := f.lines
		if !f.interactive && (!f.idle || !f.told) {
			lines = nil
		}
		select {
		case w, more := <-events:
			if !more || w.err != nil {
				return w.err
			}
			f.take(w.event)
			quiet.Reset(caughtUp)
		case <-quiet.C:
			f.prompt()
		case line, more := <-lines:
			if !more {
				return errEndOfInput
			}
			f.answer(ctx, line)
		}
	}
}

func (f *follower) take(e protocol.Event) {
	if f.asking != nil {
		fmt.Fprintln(os.Stderr)
		f.told = false
	}
	switch e.Kind {
	case protocol.EventRequested:
		f.unasked = append(f.unasked, protocol.Pending{CallID: e.CallID, Name: e.Tool, Arguments: e.Arguments, ExpiresAt: e.ExpiresAt})
	case protocol.EventDecided:
		f.unasked = slices.DeleteFunc(f.unasked, func(call protocol.Pending) bool { return call.CallID == e.CallID })
		if f.asking != nil && f.asking.CallID == e.CallID {
			f.asking, f.holdUntil = nil, time.Now().Add(afterWithdrawal)
		}
	case protocol.EventIdle, protocol.EventStalled, protocol.EventResumed, protocol.EventMessage, protocol.EventTask:
		f.idle, f.stalled, f.told = e.Kind == protocol.EventIdle, e.Kind == protocol.EventStalled, false
		if f.chat && f.interactive && e.Text != "" && e.Text == f.lastSent {
			return
		}
	}
	f.progress.Event(e)
	if e.Kind == protocol.EventIdle && f.chat && !isTerminal(os.Stdout) {
		fmt.Println(text.Visible(f.progress.LastReply))
	}
}

// prompt says what the run is waiting for, if the person does not know yet.
func (f *follower) prompt() {
	for f.asking == nil && len(f.unasked) > 0 && time.Now().After(f.holdUntil) {
		call := f.unasked[0]
		f.unasked = f.unasked[1:]
		f.progress.Request(call)
		if f.interactive {
			f.asking, f.told = &call, false
		} else {
			f.showCommands(call)
		}
	}
	if f.told {
		return
	}
	f.told = true
	switch {
	case f.asking != nil:
		fmt.Fprintf(os.Stderr, "Run call %s? [y]es, [n]o and a reason, [l]ater: ", f.asking.CallID)
	case f.stalled:
		f.progress.Linef("Mend the cause, then: %s", text.Visible(f.hint("resume", f.id)))
	case f.idle && f.chat && f.interactive:
		fmt.Fprint(os.Stderr, "\n> ")
	case f.idle && !f.chat:
		f.progress.Linef("The run waits for a message: %s TEXT", text.Visible(f.hint("send", f.id)))
	}
}

func (f *follower) showCommands(call protocol.Pending) {
	f.progress.Linef("To decide:\n  %s\n  %s --reason TEXT", text.Visible(f.hint("approve", f.id, call.CallID)), text.Visible(f.hint("deny", f.id, call.CallID)))
}

func (f *follower) answer(ctx context.Context, line string) {
	line = strings.TrimSpace(line)
	var err error
	switch {
	case f.asking != nil:
		err = f.decide(ctx, line)
	case f.chat && line != "":
		if err = f.client.Send(ctx, f.id, line); err == nil {
			f.lastSent, f.idle = line, false
		}
	}
	f.told = f.told && f.asking == nil && !f.idle
	if err != nil {
		f.progress.Linef("! %s", text.Line(f.explain(err, []string{f.id}).Error(), 1<<10))
	}
}

// decide takes only a plain yes as a grant.
func (f *follower) decide(ctx context.Context, line string) (err error) {
	call := *f.asking
	word, reason, _ := strings.Cut(line, " ")
	switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
	case (word == "y" || word == "yes") && reason == "":
		err = f.client.Approve(ctx, f.id, protocol.Grant{CallID: call.CallID, By: whoami()})
	case word == "n" || word == "no":
		err = f.client.Deny(ctx, f.id, protocol.Denial{CallID: call.CallID, By: whoami(), Reason: reason})
	case word == "l" || word == "later":
		f.showCommands(call)
	default:
		return nil
	}
	if err == nil || errors.Is(err, toolloop.ErrUnconfirmed) {
		f.asking = nil
	}
	return err
}
