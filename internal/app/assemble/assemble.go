// Package assemble turns a configuration into workers: it opens the roots, the
// sandboxes and the MCP servers that the configuration names.
package assemble

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/anthropic"
	"github.com/toolloop/toolloop/llm/openai"
	"github.com/toolloop/toolloop/sandbox/docker"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

// Assembly is what one process serves.
type Assembly struct {
	// Queues holds the options for each task queue to poll.
	Queues map[string]worker.Options
	// Pools holds the Docker sandboxes by tool, for metrics.
	Pools map[string]*docker.Sandbox

	config  *config.Config
	log     *slog.Logger
	closers []func() error
}

// New assembles the main worker or, given the names of some tools, a worker that
// serves only those, on their own queues.
func New(ctx context.Context, c *config.Config, only []string, log *slog.Logger) (*Assembly, error) {
	a := &Assembly{Queues: map[string]worker.Options{}, Pools: map[string]*docker.Sandbox{}, config: c, log: log}
	build := a.main
	if len(only) > 0 {
		build = func(ctx context.Context) error { return a.dedicated(ctx, only) }
	}
	if err := build(ctx); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Close releases all that New opened.
func (a *Assembly) Close() error {
	var problems []error
	for _, release := range slices.Backward(a.closers) {
		problems = append(problems, release())
	}
	return errors.Join(problems...)
}

func (a *Assembly) main(ctx context.Context) (err error) {
	c, options := a.config, a.guarded()
	if options.Model, err = Model(c); err != nil {
		return err
	}
	model := c.Model.Value
	options.System, options.ContextTokens = model.System, model.ContextTokens
	options.ModelTimeout, options.ModelAttempts = time.Duration(model.Timeout), model.Attempts
	options.NoLiveText, options.MaxSteps = isOff(model.Stream), c.Limits.Value.MaxSteps
	if _, err := worker.NewPlugin(options); err != nil {
		return c.At(c.Model.Line, "model", err)
	}
	if options.Webhook, err = webhook(c.Webhook); err == nil {
		_, err = worker.NewPlugin(options)
	}
	if err != nil {
		return c.At(c.Webhook.Line, "webhook", err)
	}
	for _, t := range c.Tools {
		if options.Tools, err = a.addTool(ctx, options.Tools, t, !hasOwnQueue(c, t)); err != nil {
			return err
		}
	}
	a.Queues[c.TaskQueue] = options
	return nil
}

func (a *Assembly) dedicated(ctx context.Context, only []string) (err error) {
	c := a.config
	for _, name := range slices.Compact(slices.Sorted(slices.Values(only))) {
		i := slices.IndexFunc(c.Tools, func(t config.Tool) bool { return t.Name == name })
		if i < 0 {
			return fmt.Errorf("--only %s: the configuration has no such key under tools", name)
		}
		t := c.Tools[i]
		if _, foreign := t.Spec.(*config.Existing); foreign {
			return c.At(t.Line, "tools."+name, errors.New("--only cannot serve it: it runs on a worker of your own"))
		}
		if !hasOwnQueue(c, t) {
			return c.At(t.Line, "tools."+name, errors.New("--only needs the tool to have a task_queue of its own"))
		}
		options, ok := a.Queues[t.TaskQueue]
		if !ok {
			options = a.guarded()
		}
		if options.Tools, err = a.addTool(ctx, options.Tools, t, true); err != nil {
			return err
		}
		a.Queues[t.TaskQueue] = options
	}
	return nil
}

func hasOwnQueue(c *config.Config, t config.Tool) bool {
	return t.TaskQueue != "" && t.TaskQueue != c.TaskQueue
}

func (a *Assembly) addTool(ctx context.Context, tools []*tool.Tool, t config.Tool, serve bool) ([]*tool.Tool, error) {
	added, err := a.build(ctx, t, serve)
	if tools = append(tools, added...); err == nil {
		_, err = tool.NewRegistry(tools...)
	}
	return tools, a.config.At(t.Line, "tools."+t.Name, err)
}

// guarded returns options that hold only what every worker needs.
func (a *Assembly) guarded() worker.Options {
	guards := a.config.Guards.Value
	return worker.Options{
		Secrets:           a.config.Secrets(),
		KeepInvisibleText: isOff(guards.StripInvisible),
		KeepSecrets:       isOff(guards.RedactSecrets),
		TrustToolResults:  isOff(guards.MarkUntrusted),
	}
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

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
	return &activities.Webhook{
		URL:         hook.URL + address,
		Secret:      secret,
		Slack:       hook.Format == "slack",
		RemindEvery: time.Duration(hook.RemindEvery),
		WebUI:       hook.WebUI,
	}, errors.Join(addressErr, secretErr)
}
