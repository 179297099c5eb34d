package tools

import (
	"cmp"
	"context"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/tool"
)

// Subprocess runs programs as the worker's own user.
type Subprocess struct {
	// These keys of Docker's may be there if they are empty, as a template leaves them.
	Images  map[string]string `yaml:"images"`
	Runtime string            `yaml:"runtime"`
}

func (s *Subprocess) accept(c *Code) error {
	switch {
	case !c.Unsafe:
		return setting.Errorf("sandbox", "subprocess runs code as the worker's own user, with no isolation; to accept that, add unsafe: true")
	case len(s.Images) > 0 || s.Runtime != "" || max(c.MaxRunning, c.ScratchMB, c.Processes) > 0:
		return setting.Errorf("sandbox", "subprocess takes none of images, runtime, max_running, scratch_mb and processes")
	}
	return nil
}

func (*Subprocess) isolated() bool { return false }

func (*Subprocess) open(_ context.Context, h *Host, e Entry, c *Code) (sandbox.Sandbox, error) {
	h.log.Warn("The subprocess sandbox is no isolation: code runs as this user, with its files and network", "tool", e.Name, "approval", cmp.Or(e.Approval, tool.Always))
	return sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: c.Unsafe, Limits: c.limits(e), Path: setting.SearchPath()})
}

func (s *Subprocess) probe(ctx context.Context, h *Host, e Entry, c *Code) (string, error) {
	_, err := s.open(ctx, h, e, c)
	return "programs run in a subprocess, with no isolation", err
}
