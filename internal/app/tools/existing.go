package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/tool"
)

// Existing offers an activity or a workflow that the team already has.
type Existing struct {
	// Name is its type in Temporal, if that differs from the tool's name.
	Name        string       `yaml:"name"`
	Schema      setting.JSON `yaml:"schema"`
	Positional  []string     `yaml:"positional"`
	WithProof   bool         `yaml:"with_proof"`
	WithContext bool         `yaml:"with_context"`
	IsWorkflow  bool
}

// Validate implements [setting.Validator].
func (x *Existing) Validate() error {
	if x.Schema == nil {
		return errors.New("schema must give the JSON Schema of the arguments, such as {type: object}")
	}
	return nil
}

// Secrets implements [Spec].
func (*Existing) Secrets() []setting.Variable { return nil }

func (*Existing) link(e Entry, _ []Entry) error {
	if e.TaskQueue == "" {
		return errors.New("task_queue must name the queue of the worker that has it")
	}
	return nil
}

func (x *Existing) build(_ context.Context, _ *Host, e Entry, _ bool) ([]*tool.Tool, error) {
	if e.TaskQueue == "" {
		return nil, errors.New("task_queue is this worker's own; it must name the queue of the worker that has it")
	}
	target := tool.Target{Positional: x.Positional, WithProof: x.WithProof, WithContext: x.WithContext}
	if name := cmp.Or(x.Name, e.Name); x.IsWorkflow {
		target.Workflow = name
	} else {
		target.Activity = name
	}
	return []*tool.Tool{tool.Existing(e.Name, e.Description, json.RawMessage(x.Schema), target, e.Policy)}, nil
}
