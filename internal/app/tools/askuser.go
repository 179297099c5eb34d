package tools

import (
	"context"
	"fmt"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/tool"
)

// AskUser configures ask_user. It has no keys of its own.
type AskUser struct{}

// Validate implements [setting.Validator].
func (*AskUser) Validate() error { return nil }

// Secrets implements [Spec].
func (*AskUser) Secrets() []setting.Variable { return nil }

func (*AskUser) link(e Entry, _ []Entry) error {
	if e.Name != "ask_user" {
		return fmt.Errorf("its key must be ask_user, not %q", e.Name)
	}
	return nil
}

func (*AskUser) build(_ context.Context, _ *Host, e Entry, _ bool) ([]*tool.Tool, error) {
	return []*tool.Tool{builtin.AskUser(e.Description, e.Policy)}, nil
}
