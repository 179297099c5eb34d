// Package assemble turns a configuration into the options of workers.
package assemble

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/internal/app/tools"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/anthropic"
	"github.com/toolloop/toolloop/llm/openai"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

// Assembly is what one process serves.
type Assembly struct {
	// Queues holds the options for each task queue to poll.
	Queues map[string]worker.Options
	// Host holds what the tools have opened, and must be closed.
	*tools.Host

	config *config.Config
}

// New assembles the main worker or, given the names of some tools, a worker that
// serves only those, on their own queues.
func New(ctx context.Context, c *config.Config, only []string, log *slog.Logger) (*Assembly, error) {
	a := &Assembly{Queues: map[string]worker.Options{}, Host: tools.NewHost(c.TaskQueue, log), config: c}
	build := a.main
	if len(only) > 0 {
		build = func(ctx context.Context) error { return a.dedicated(ctx, only) }
	}
	if err := build(ctx); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Assembly) main(ctx context.Context) (err error) {
	c, options := a.config, a.common()
	if options.Model, err = Model(c); err != nil {
		return err
	}
	model := c.Model.Value
	options.System, options.ContextTokens = model.System, model.ContextTokens
	options.ModelTimeout, options.ModelAttempts = model.Timeout, model.Attempts
	options.NoLiveText, options.MaxSteps = setting.IsOff(model.Stream), c.Limits.Value.MaxSteps
	if err := options.Validate(); err != nil {
		return c.At(c.Model.Line, "model", err)
	}
	if options.Webhook, err = webhook(c.Webhook); err != nil {
		return c.At(c.Webhook.Line, "webhook", err)
	}
	for _, t := range c.Tools {
		if options.Tools, err = a.addTool(ctx, options.Tools, t, !t.HasOwnQueue(c.TaskQueue)); err != nil {
			return err
		}
	}
	a.Queues[c.TaskQueue] = options
	return nil
}

func (a *Assembly) dedicated(ctx context.Context, only []string) (err error) {
	c := a.config
	for _, name := range slices.Compact(slices.Sorted(slices.Values(only))) {
		i := slices.IndexFunc(c.Tools, func(t tools.Entry) bool { return t.Name == name })
		if i < 0 {
			return fmt.Errorf("--only %s: the configuration has no such key under tools", name)
		}
		t := c.Tools[i]
		if _, existing := t.Spec.(*tools.Existing); existing {
			return c.At(t.Line, "tools."+name, errors.New("--only cannot serve it: it runs on a worker of your own"))
		}
		if !t.HasOwnQueue(c.TaskQueue) {
			return c.At(t.Line, "tools."+name, errors.New("--only needs the tool to have a task_queue of its own"))
		}
		options, ok := a.Queues[t.TaskQueue]
		if !ok {
			options = a.common()
		}
		if options.Tools, err = a.addTool(ctx, options.Tools, t, true); err != nil {
			return err
		}
		a.Queues[t.TaskQueue] = options
	}
	return nil
}

// addTool checks the list as it grows, so that a clash of names has the line of the later entry.
func (a *Assembly) addTool(ctx context.Context, list []*tool.Tool, t tools.Entry, serve bool) ([]*tool.Tool, error) {
	added, err := a.Build(ctx, t, serve)
	if list = append(list, added...); err == nil {
		_, err = tool.NewRegistry(list...)
	}
	return list, a.config.At(t.Line, "tools."+t.Name, err)
}

// common returns the options that every worker has, with or without a model.
func (a *Assembly) common() worker.Options {
	guards := a.config.Guards.Value
	return worker.Options{
		ToolMemoryMB:      a.config.Limits.Value.ToolMemoryMB,
		Secrets:           a.config.Secrets(),
		KeepInvisibleText: setting.IsOff(guards.StripInvisible),
		KeepSecrets:       setting.IsOff(guards.RedactSecrets),
		TrustToolResults:  setting.IsOff(guards.MarkUntrusted),
	}
}

// Model returns the configured provider.
func Model(c *config.Config) (model llm.Model, err error) {
	if !c.Model.On {
		return nil, config.ErrNoModel
	}
	options, err := c.Model.Value.Options()
	if err == nil {
		switch c.Model.Value.Provider {
		case config.Anthropic:
			model, err = anthropic.New(options)
		case config.OpenAI:
			model, err = openai.NewResponses(options)
		default:
			model, err = openai.NewChat(options)
		}
	}
	return model, c.At(c.Model.Line, "model", err)
}

func webhook(section config.Section[config.Webhook]) (*activities.Webhook, error) {
	if !section.On {
		return nil, nil
	}
	hook := section.Value
	address, addressErr := hook.URLEnv.Value()
	secret, secretErr := hook.SecretEnv.Value()
	if err := errors.Join(addressErr, secretErr); err != nil {
		return nil, err
	}
	options := &activities.Webhook{
		URL:         hook.URL + address,
		Secret:      secret,
		Slack:       hook.Format == "slack",
		RemindEvery: hook.RemindEvery,
		WebUI:       hook.WebUI,
	}
	return options, options.Validate()
}
