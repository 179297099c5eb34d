// Package demo plays one run from start to end with no key and no network: a
// scripted model, real tools, and a real Temporal server that is killed half way.
package demo

import (
	"context"
	"errors"
	"io"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/app/display"
	"github.com/toolloop/toolloop/protocol"
)

// Options say where the demo plays.
type Options struct {
	Progress io.Writer
	// Image is used if a Docker engine already has it.
	Image string
	// ServerDir is where the server keeps its database, which outlasts the demo.
	ServerDir string
	// Ask puts the question to a person. Without it the demo grants the call itself.
	Ask func() (granted bool, err error)
}

type demo struct {
	Options
	stage
	show display.Progress
	id   string
}

// Run returns the model's answer.
func Run(ctx context.Context, options Options) (answer string, err error) {
	d := &demo{Options: options, stage: stage{serverDir: options.ServerDir}, show: display.Progress{Out: options.Progress}}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := d.prepare(ctx, options.Image); err != nil {
		return "", err
	}
	d.show.Linef("The model is scripted. The server, the worker and the tools are real.\nCode runs in %s.\n", d.sandbox)
	if err := d.start(ctx); err != nil {
		return "", err
	}
	if d.id, err = d.runs().Start(ctx, "demo", protocol.Input{Task: task}); err != nil {
		return "", err
	}
	asked, err := d.showUntilRequest(ctx)
	if err != nil {
		return "", err
	}
	if err := d.restart(ctx, asked); err != nil {
		return "", err
	}
	if err := d.decide(ctx, asked); err != nil {
		return "", err
	}
	return d.showRest(ctx)
}

func (d *demo) runs() *toolloop.Client { return toolloop.NewClient(d.client, toolloop.Options{}) }

func (d *demo) showUntilRequest(ctx context.Context) (callID string, err error) {
	for event, err := range d.runs().Watch(ctx, d.id) {
		if err != nil {
			return "", err
		}
		if d.show.Event(event); event.Kind == protocol.EventRequested {
			d.show.Linef("? %s waits for approval as call %s", event.Tool, event.CallID)
			return event.CallID, nil
		}
	}
	_, err = d.runs().Result(ctx, d.id)
	return "", errors.Join(errors.New("the run ended without asking for approval"), err)
}

func (d *demo) restart(ctx context.Context, callID string) error {
	d.show.Linef("\nStopping the worker, and killing the server (pid %d).", d.server.PID())
	if err := d.stop(); err != nil {
		return err
	}
	if err := d.start(ctx); err != nil {
		return err
	}
	pending, err := d.runs().Pending(ctx, d.id)
	if err != nil {
		return err
	}
	if len(pending) != 1 || pending[0].CallID != callID {
		return errors.New("the approval did not survive the restart")
	}
	d.show.Linef("Both have started again (pid %d), and the same call is still pending.\nSee it at %s/namespaces/default/workflows/%s", d.server.PID(), d.server.UIURL, d.id)
	d.show.Request(pending[0], false)
	return nil
}

func (d *demo) decide(ctx context.Context, callID string) (err error) {
	granted, by := true, "the demo"
	if d.Ask == nil {
		d.show.Linef("There is no terminal to ask at, so the demo grants it.")
	} else if granted, err = d.Ask(); err != nil {
		return err
	} else {
		by = "you"
	}
	if granted {
		return d.client.SignalWorkflow(ctx, d.id, "", protocol.SignalGranted, protocol.Grant{CallID: callID, By: by})
	}
	return d.client.SignalWorkflow(ctx, d.id, "", protocol.SignalDenied, protocol.Denial{CallID: callID, By: by})
}

// showRest skips what was shown before the restart, and the answer, which it returns.
func (d *demo) showRest(ctx context.Context) (string, error) {
	decided := false
	for event, err := range d.runs().Watch(ctx, d.id) {
		if err != nil {
			return "", err
		}
		if decided = decided || event.Kind == protocol.EventDecided; decided && event.Step == 0 {
			d.show.Event(event)
		}
	}
	result, err := d.runs().Result(ctx, d.id)
	return result.Text, err
}
