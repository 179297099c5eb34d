package assemble

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/docker"
	"github.com/toolloop/toolloop/tool"
)

// sandboxMargin covers the wait for a free container, its start, and the files' way in and out.
const sandboxMargin = 3 * time.Minute

func (a *Assembly) codeExec(ctx context.Context, t config.Tool, spec *config.Code, policy tool.Policy, serve bool) (*tool.Tool, error) {
	limits, err := limitsOf(t, spec).Resolve()
	if err != nil {
		return nil, err
	}
	policy.Timeout = limits.Timeout + sandboxMargin
	description := fmt.Sprintf("It may run for %s and use %d MB.", limits.Timeout, limits.MemoryMB)
	if spec.Sandbox == config.Docker {
		policy.Repeatable = true
		description += " It has no network."
	}
	options := activities.CodeExecOptions{OutputDir: string(spec.OutputDir)}
	if serve {
		if err := a.equip(ctx, &options, t, spec); err != nil {
			return nil, err
		}
	}
	return activities.CodeExec(t.Name, strings.TrimSpace(description+" "+t.Description), options, policy), nil
}

func (a *Assembly) equip(ctx context.Context, options *activities.CodeExecOptions, t config.Tool, spec *config.Code) (err error) {
	if options.Env, err = spec.Environ(); err != nil {
		return err
	}
	if spec.Inputs != nil {
		if options.Inputs, err = a.open(spec.Inputs); err != nil {
			return err
		}
	}
	if options.OutputDir != "" {
		if err := os.MkdirAll(options.OutputDir, 0o750); err != nil {
			return err
		}
	}
	if spec.Sandbox == config.Subprocess {
		a.log.Warn("The subprocess sandbox is no isolation: code runs as this user, with its files and network", "tool", t.Name, "approval", cmp.Or(t.Approval, tool.Always))
		options.Sandbox, err = sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: spec.Unsafe, Limits: limitsOf(t, spec), Path: config.SearchPath()})
		return err
	}
	engine := dockerOptions(t, spec)
	engine.Log = a.log
	pool, err := docker.New(ctx, engine)
	if err != nil {
		return err
	}
	options.Sandbox, a.Pools[t.Name] = pool, pool
	a.closers = append(a.closers, pool.Close)
	return nil
}

func dockerOptions(t config.Tool, spec *config.Code) docker.Options {
	options := docker.Options{Images: spec.Images, Runtime: spec.Runtime, MaxRunning: spec.MaxRunning, NoPull: isOff(spec.Pull), Limits: limitsOf(t, spec)}
	if spec.Warm != nil {
		options.Warm = cmp.Or(*spec.Warm, docker.NoWarm)
	}
	return options
}

func limitsOf(t config.Tool, spec *config.Code) sandbox.Limits {
	return sandbox.Limits{
		Timeout:     time.Duration(t.Timeout),
		MemoryMB:    spec.MemoryMB,
		CPUs:        spec.CPUs,
		OutputBytes: spec.OutputBytes,
		OpenFiles:   spec.OpenFiles,
		FileSizeMB:  spec.FileSizeMB,
		ScratchMB:   spec.ScratchMB,
		Processes:   spec.Processes,
	}
}
