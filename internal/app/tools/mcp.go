package tools

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/tool/mcp"
)

// MCP configures one server.
type MCP struct {
	Command []string     `yaml:"command"`
	Dir     setting.Path `yaml:"dir"`
	URL     string       `yaml:"url"`
	Allow   []string     `yaml:"allow"`
	setting.Environment
	setting.Headers
}

// Validate implements [setting.Validator].
func (m *MCP) Validate() error {
	switch {
	case (len(m.Command) == 0) == (m.URL == ""):
		return errors.New("give either command or url")
	case m.Allow != nil && len(m.Allow) == 0:
		return setting.Errorf("allow", "is empty; list the tools, or remove the key to offer all")
	case m.URL != "" && (m.Dir != "" || len(m.Env)+len(m.EnvFrom) > 0):
		return setting.Errorf("url", "takes none of dir, env and env_from, which are for command")
	case m.URL == "" && m.Count() > 0:
		return setting.Errorf("command", "takes neither headers nor headers_env, which are for url")
	}
	return nil
}

// Secrets implements [Spec].
func (m *MCP) Secrets() []setting.Variable {
	return append(m.Headers.Secrets(), m.Environment.Secrets()...)
}

func (*MCP) link(e Entry, _ []Entry) error {
	if e.Description != "" {
		return errors.New("description has no effect: a server describes its own tools")
	}
	return nil
}

// build connects even if another worker serves the tools, since only the server can list them.
func (m *MCP) build(ctx context.Context, h *Host, e Entry, _ bool) ([]*tool.Tool, error) {
	env, envErr := m.Environ()
	headers, headersErr := m.Header()
	if err := errors.Join(envErr, headersErr); err != nil {
		return nil, err
	}
	server := mcp.Server{Name: e.Name, Command: m.Command, Env: env, URL: m.URL, Headers: headers, Allow: m.Allow, Policy: e.Policy, Log: h.log}
	if m.URL == "" {
		server.Dir = cmp.Or(string(m.Dir), e.Dir)
	}
	connection, err := mcp.Connect(ctx, server)
	if err != nil {
		return nil, err
	}
	h.onClose(connection.Close)
	return connection.Tools(), nil
}
