package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/app/display"
	"github.com/toolloop/toolloop/internal/app/keyboard"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

// prompt says what the run is waiting for, if the person does not know yet.
func (f *follower) prompt() (err error) {
	for f.asking == nil && len(f.unasked) > 0 && time.Now().After(f.holdUntil) {
		call := f.unasked[0]
		f.unasked = f.unasked[1:]
		if f.interactive {
			f.asking, f.askedAt, f.told = &call, f.beginQuestion(), false
		}
		f.progress.Request(call)
		if !f.interactive {
			f.showCommands(call)
		}
	}
	if f.told {
		return nil
	}
	f.told = true
	switch {
	case f.asking != nil:
		f.showPrompt(fmt.Sprintf("Run call %s? [y]es, [n]o and a reason, [l]ater: ", f.asking.CallID))
	case f.stalled:
		f.progress.Linef("%s", f.afterStall(f.id, f.retryAt))
	case f.idle && f.chat:
		if err = f.printTurn(); f.interactive {
			f.progress.Linef("")
			f.showPrompt(chatPrompt)
		}
	case f.idle:
		f.progress.Linef("The run waits for a message: %s TEXT", text.Visible(f.hint("send", f.id)))
	}
	return err
}

// printTurn puts on stdout the answer to a message from here, and none that was given earlier.
func (f *follower) printTurn() (err error) {
	switch answer := f.progress.LastReply; {
	case f.lastSent == "":
	case f.asJSON:
		err = display.JSON(os.Stdout, protocol.Message{Text: answer})
	case !answersAreOnScreen():
		err = printAnswer(answer)
	}
	f.lastSent = ""
	return err
}

func (f *follower) showCommands(call protocol.Pending) {
	f.progress.Linef("To decide:\n  %s\n  %s --reason TEXT", text.Visible(f.hint("approve", f.id, call.CallID)), text.Visible(f.hint("deny", f.id, call.CallID)))
}

// answer acts on a line. A person is told of a failure and can try again, which a pipe cannot.
func (f *follower) answer(ctx context.Context, line keyboard.Line) (err error) {
	said := strings.TrimSpace(line.Text)
	switch {
	case f.asking != nil && line.Begun.After(f.askedAt):
		err = f.decide(ctx, said)
	case f.chat && said != "":
		err = f.send(ctx, said)
	default:
		f.told = f.told && (!f.chat || !f.idle)
		return nil
	}
	f.told = f.told && f.asking == nil && !f.idle
	if err == nil || !f.interactive {
		return err
	}
	f.progress.Linef("! %s", text.Line(f.explain(err, []string{f.id}).Error(), 1<<10))
	return nil
}

func (f *follower) send(ctx context.Context, message string) error {
	err := f.client.Post(ctx, f.id, protocol.Post{Text: message})
	if errors.Is(err, toolloop.ErrUnconfirmed) {
		f.progress.Linef("! Sent, but %v.", err)
	} else if err != nil {
		return err
	}
	f.lastSent, f.idle = message, false
	return nil
}

// decide takes only a plain yes as a grant.
func (f *follower) decide(ctx context.Context, line string) (err error) {
	call := *f.asking
	word, reason, _ := strings.Cut(line, " ")
	switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
	case (word == "y" || word == "yes") && reason == "":
		err = f.client.Approve(ctx, f.id, protocol.Grant{CallID: call.CallID, By: whoami()})
	case word == "n" || word == "no":
		err = f.client.Deny(ctx, f.id, protocol.Denial{CallID: call.CallID, By: whoami(), Reason: strings.TrimSpace(reason)})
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
