package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolloop/toolloop/tool"
)

// Tools are in the order of the file.
type Tools []Tool

// Tool is one key under tools, or under tools.mcp.
type Tool struct {
	Name string
	Line int
	Common
	// Spec is a *Fetch, *Files, *Search, *Code, *Existing or *MCP.
	Spec spec
}

type spec interface{ validate() error }

// Common is what any tool takes.
type Common struct {
	Type            string        `yaml:"type"`
	Description     string        `yaml:"description"`
	Approval        tool.Approval `yaml:"approval"`
	ApprovalTimeout Duration      `yaml:"approval_timeout"`
	RequireBy       bool          `yaml:"require_by"`
	Private         bool          `yaml:"private"`
	Timeout         Duration      `yaml:"timeout"`
	Attempts        int           `yaml:"attempts"`
	TaskQueue       string        `yaml:"task_queue"`
	QueueTimeout    Duration      `yaml:"queue_timeout"`
}

func (c *Common) validate() error {
	if !slices.Contains([]tool.Approval{"", tool.Always, tool.Never, tool.AfterPrivateData}, c.Approval) {
		return keyError("approval", "is %q, not %s, %s or %s", c.Approval, tool.Always, tool.Never, tool.AfterPrivateData)
	}
	return nil
}

// Policy returns the keys as the tool's policy.
func (c Common) Policy() tool.Policy {
	return tool.Policy{
		Approval:        c.Approval,
		ApprovalTimeout: time.Duration(c.ApprovalTimeout),
		RequireBy:       c.RequireBy,
		Private:         c.Private,
		Timeout:         time.Duration(c.Timeout),
		Attempts:        c.Attempts,
		TaskQueue:       c.TaskQueue,
		QueueTimeout:    time.Duration(c.QueueTimeout),
	}
}

// The types of tool. A tool's type is its name, unless it has a type key.
const (
	typeFetch    = "http_fetch"
	typeFiles    = "files"
	typeSearch   = "web_search"
	typeCode     = "code_exec"
	typeActivity = "activity"
	typeWorkflow = "workflow"
	typeMCP      = "mcp"
)

func newSpec(kind string) spec {
	switch kind {
	case typeFetch:
		return &Fetch{}
	case typeFiles:
		return &Files{}
	case typeSearch:
		return &Search{}
	case typeCode:
		return &Code{}
	case typeActivity, typeWorkflow:
		return &Existing{IsWorkflow: kind == typeWorkflow}
	case typeMCP:
		return &MCP{}
	}
	return nil
}

func (ts *Tools) decode(d decoder, node *yaml.Node, line int, path string) error {
	pairs, err := pairsOf(node)
	if err != nil {
		return lineError(line, path, err)
	}
	for _, p := range pairs {
		entries, kind, prefix := []pair{p}, p.key, path
		if p.key == typeMCP {
			prefix += "." + typeMCP
			if entries, err = pairsOf(p.value); err != nil {
				return lineError(p.line, prefix, err)
			}
		}
		for _, entry := range entries {
			if err := ts.add(d, entry, kind, prefix+"."+entry.key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ts *Tools) add(d decoder, entry pair, kind, path string) error {
	var declared struct{ Type string }
	_ = entry.value.Decode(&declared) // What is wrong with the entry is reported below.
	t := Tool{Name: entry.key, Line: entry.line, Spec: newSpec(cmp.Or(declared.Type, kind))}
	if t.Spec == nil {
		return lineError(entry.line, path, fmt.Errorf("unknown tool %.60q; use %s, %s, %s, %s or %s, or give a name of your own with type: one of those, %s or %s",
			cmp.Or(declared.Type, kind), typeFetch, typeFiles, typeSearch, typeCode, typeMCP, typeActivity, typeWorkflow))
	}
	if err := d.mapping(entry.value, entry.line, path, reflect.ValueOf(&t.Common).Elem(), reflect.ValueOf(t.Spec).Elem()); err != nil {
		return err
	}
	if err := t.validate(kind); err != nil {
		return lineError(entry.line, path, err)
	}
	if server, ok := t.Spec.(*MCP); ok && server.URL == "" {
		server.Dir = cmp.Or(server.Dir, Path(d.dir))
	}
	*ts = append(*ts, t)
	return nil
}

// validate checks the common keys against the type, and against the key that the tool is under.
func (t Tool) validate(under string) error {
	_, isServer := t.Spec.(*MCP)
	_, isExisting := t.Spec.(*Existing)
	switch {
	case under == typeMCP && !isServer:
		return fmt.Errorf("type is %q, but only servers go under %s", t.Type, typeMCP)
	case isServer && t.Description != "":
		return errors.New("description has no effect: a server describes its own tools")
	case isExisting && t.TaskQueue == "":
		return errors.New("task_queue must name the queue of the worker that has it")
	}
	return nil
}

// link checks what tools say of each other, and finds each sandbox its file root.
func (ts Tools) link() error {
	for i, t := range ts {
		if slices.ContainsFunc(ts[:i], func(earlier Tool) bool { return earlier.Name == t.Name }) {
			return lineError(t.Line, "tools."+t.Name, errors.New("a tool and an MCP server have this same name"))
		}
		code, ok := t.Spec.(*Code)
		if !ok {
			continue
		}
		source := slices.IndexFunc(ts, func(other Tool) bool { return other.Name == cmp.Or(code.InputsFrom, typeFiles) })
		if source >= 0 {
			code.Inputs, _ = ts[source].Spec.(*Files)
		}
		if code.Inputs == nil && code.InputsFrom != "" {
			return lineError(t.Line, "tools."+t.Name, fmt.Errorf("inputs_from is %q, which is no tool of type files", code.InputsFrom))
		}
		if code.Inputs != nil && ts[source].Approval == tool.Always && cmp.Or(t.Approval, tool.Always) != tool.Always {
			return lineError(t.Line, "tools."+t.Name, fmt.Errorf("its inputs would read without approval the files of %s, which need it", ts[source].Name))
		}
	}
	return nil
}
