package tools

import (
	"context"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/bubblewrap"
)

// Bubblewrap runs each program in Linux namespaces of its own.
type Bubblewrap struct {
	Root setting.Path `yaml:"root"`
}

func (*Bubblewrap) accept(*Code) error { return nil }

func (*Bubblewrap) isolated() bool { return true }

func (b *Bubblewrap) open(ctx context.Context, h *Host, e Entry, c *Code) (sandbox.Sandbox, error) {
	box, err := bubblewrap.New(ctx, bubblewrap.Options{Root: string(b.Root), Hide: h.OwnPaths, MaxRunning: c.MaxRunning, Limits: c.limits(e)})
	if err != nil {
		return nil, err
	}
	if err := box.Check(sandbox.Program{Language: "python"}); err != nil {
		h.warn(e, "Programs cannot use Python: there is no python3 in /usr/bin or /usr/local/bin of their system. Install it, or name a root that has it.")
	}
	for _, warning := range box.Warnings() {
		h.warn(e, warning)
	}
	return box, nil
}

func (b *Bubblewrap) probe(ctx context.Context, h *Host, e Entry, c *Code) (string, error) {
	_, err := b.open(ctx, h, e, c)
	return "bubblewrap isolated a trial program", err
}
