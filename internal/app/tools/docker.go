package tools

import (
	"cmp"
	"context"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/docker"
)

// Docker runs each program in a container of its own.
type Docker struct {
	Images  map[string]string `yaml:"images"`
	Runtime string            `yaml:"runtime"`
	Pull    *bool             `yaml:"pull"`
	Warm    *int              `yaml:"warm"`
}

func (*Docker) accept(*Code) error { return nil }

func (*Docker) isolated() bool { return true }

func (d *Docker) open(ctx context.Context, h *Host, e Entry, c *Code) (sandbox.Sandbox, error) {
	pool, err := docker.New(ctx, d.options(h, e, c))
	if err != nil {
		return nil, err
	}
	h.Pools[e.Name] = pool
	h.onClose(pool.Close)
	return pool, nil
}

func (d *Docker) probe(ctx context.Context, h *Host, e Entry, c *Code) (string, error) {
	return "the engine enforces every limit, and has the images", docker.Check(ctx, d.options(h, e, c))
}

func (d *Docker) options(h *Host, e Entry, c *Code) docker.Options {
	options := docker.Options{Images: d.Images, Runtime: d.Runtime, MaxRunning: c.MaxRunning, NoPull: setting.IsOff(d.Pull), Limits: c.limits(e), Log: h.log}
	if d.Warm != nil {
		options.Warm = cmp.Or(*d.Warm, docker.NoWarm)
	}
	return options
}
