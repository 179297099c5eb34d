// Package e2b is a sandbox that gives each program a virtual machine of its own, at
// E2B or on a self-hosted E2B cluster. It follows E2B's published API, and has not
// been tried against the real service.
//
// On top of what package sandbox promises:
//   - a machine serves one run and is then removed; if this process dies, it ends by
//     itself, three minutes plus the program's timeout after its start;
//   - it gets no code until the service has confirmed that it is off the internet,
//     closed to visitors, and will not be paused and kept;
//   - inside it the program is not root, and has a network namespace that leads nowhere;
//   - the API key goes to the API's address and nowhere else, and is in no error;
//   - the clock and the output cap are enforced from outside the machine.
//
// The protection ends at the service, which is trusted: it sees the code, the files
// and the environment of every program. The template, not [Options.Limits], sets a
// machine's processors, disk and total memory.
package e2b

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/lang"
	"github.com/toolloop/toolloop/sandbox/internal/prepare"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

// Sandbox implements [sandbox.TreeSandbox]. It holds no machine between runs.
type Sandbox struct {
	client       *client
	limits       sandbox.Limits
	size         Size
	interpreters []string
	slots        chan struct{} // holds a token for each machine
}

// Size is what the template gives each machine.
type Size struct {
	CPUs     int `json:"cpuCount"`
	MemoryMB int `json:"memoryMB"`
	DiskMB   int `json:"diskSizeMB"`
}

// New tries one machine and removes it again. Errors are for the operator, and name the fix.
func New(ctx context.Context, o Options) (*Sandbox, error) {
	o, err := o.resolve()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{client: newClient(o), limits: o.Limits, slots: make(chan struct{}, o.MaxRunning)}
	if err := s.try(ctx); err != nil {
		return nil, fmt.Errorf("trying a machine of the E2B template %q: %w", o.Template, err)
	}
	return s, nil
}

func (s *Sandbox) try(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*startTime)
	defer cancel()
	m, err := s.client.create(ctx)
	if err != nil {
		return err
	}
	defer m.remove(ctx)
	if err := m.checkLocked(ctx); err != nil {
		return err
	}
	r, err := m.startRunner(ctx)
	if err != nil {
		return fmt.Errorf("%w; a template needs tar, and prlimit, setsid and unshare from util-linux 2.35 or later", err)
	}
	r.HangUp()
	s.size, s.interpreters = m.size, r.interpreters
	return nil
}

// Size reports the machine that [New] tried.
func (s *Sandbox) Size() Size { return s.size }

// Check implements [sandbox.TreeSandbox].
func (s *Sandbox) Check(p sandbox.Program) error {
	if err := p.Validate(); err != nil {
		return err
	}
	if language, _ := lang.Find(p.Language); !slices.Contains(s.interpreters, language.Interpreter) {
		return sandbox.Refusal("%s is not installed in the sandbox", p.Language)
	}
	if slices.ContainsFunc(p.Env, func(entry string) bool { return strings.Contains(entry, s.client.APIKey) }) {
		return sandbox.Refusal("the program's environment holds the sandbox's own API key: the operator should remove it")
	}
	return prepare.CheckRoom(p, s.limits.FileSizeMB, maxInputMB, "the most that this sandbox sends to a machine")
}

// Run implements [sandbox.Sandbox]. Past [Options.MaxRunning] it waits its turn,
// which does not count against the program's clock. It returns when the machine is gone.
func (s *Sandbox) Run(ctx context.Context, p sandbox.Program) (sandbox.Result, error) {
	if err := s.Check(p); err != nil {
		return sandbox.Result{}, err
	}
	if err := prepare.TakeSlot(ctx, s.slots, p.OnQueue); err != nil {
		return sandbox.Result{}, err
	}
	defer func() { <-s.slots }()

	result, err := s.run(ctx, p)
	if err != nil && ctx.Err() != nil {
		return sandbox.Result{}, ctx.Err()
	}
	if source, ok := errors.AsType[*transfer.SourceError](err); ok {
		return sandbox.Result{}, source.Err
	}
	if err != nil {
		return sandbox.Result{}, s.client.explain(err)
	}
	return result, nil
}

func (s *Sandbox) run(ctx context.Context, p sandbox.Program) (sandbox.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, lifetime(s.limits))
	defer cancel()
	m, err := s.client.create(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer m.remove(ctx)
	r, err := m.startRunner(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer r.HangUp()
	return r.run(ctx, p)
}
