package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/toolloop/toolloop/internal/app/assemble"
	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/launch"
	"github.com/toolloop/toolloop/internal/app/telemetry"
)

// hosted runs a command that needs a worker. With --dev it brings its own, unless
// it was given no settings for one and another process already polls the queue.
// newRun is nil for a command that starts none.
func (s *starter) hosted(ctx context.Context, newRun *runFlags, run func(context.Context) error) error {
	if err := s.load(); err != nil {
		return err
	}
	// The SDK's errors repeat what the run's events already say.
	if err := s.connect(ctx, telemetry.NewLogger(zapcore.DPanicLevel, false)); err != nil {
		return err
	}
	defer s.connection.Close()

	stopInbox, err := s.startInbox(ctx)
	if err != nil {
		return err
	}
	defer stopInbox()
	switch startsRun := newRun != nil; {
	case s.dev && s.wantsOwnWorker(ctx, startsRun):
		if startsRun && s.flags.File == "" {
			if err := newRun.checkNeedsFile(); err != nil {
				return err
			}
		}
		stop, err := s.startWorker(ctx)
		if errors.Is(err, config.ErrNoModel) {
			return fmt.Errorf("%w task queue %s, and this command cannot start one: %w", errNoWorker, s.config.TaskQueue, err)
		} else if err != nil {
			return err
		}
		defer stop()
	case startsRun:
		if err := s.requireWorker(ctx, s.config.TaskQueue); err != nil {
			return err
		}
	}
	return s.explain(run(ctx), nil)
}

func (s *starter) wantsOwnWorker(ctx context.Context, startsRun bool) bool {
	if pollers, _ := s.connection.Pollers(ctx, s.config.TaskQueue); pollers == 0 {
		return startsRun || s.config.Model.On
	}
	described := s.flags.File != "" && s.config.Model.On || s.flags.DescribesWorker()
	if described {
		fmt.Fprintf(os.Stderr, "Another worker polls task queue %s too, and may take steps with its own model and tools. To keep apart, add --task-queue NAME.\n", s.config.TaskQueue)
	}
	return described
}

func (s *starter) startWorker(ctx context.Context) (stop func(), err error) {
	s.config.CacheDir = s.connection.Local.CacheDir()
	assembly, err := assemble.New(ctx, s.config, nil, telemetry.NewLogger(zapcore.InfoLevel, false))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	wait, err := launch.Serve(ctx, s.connection, assembly.Queues)
	if err != nil {
		cancel()
		return nil, errors.Join(err, assembly.Close())
	}
	return func() {
		cancel()
		slow := time.AfterFunc(2*time.Second, func() {
			fmt.Fprintln(os.Stderr, "The worker is finishing what it was doing. Ctrl-C leaves at once, and the run is still kept.")
		})
		defer slow.Stop()
		// The run is safe in the server, and the sandbox sweeps what is left over.
		_ = errors.Join(wait(), assembly.Close())
	}, nil
}

var errNoWorker = errors.New("no worker is polling")

// requireWorker gives one that is just starting a moment to show.
func (s *starter) requireWorker(ctx context.Context, queue string) error {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if pollers, err := s.connection.Pollers(ctx, queue); pollers > 0 || err != nil {
			return err
		}
	}
	return fmt.Errorf("%w task queue %s; start one with: %s", errNoWorker, queue, s.workerCommand(queue))
}

// workerCommand starts a worker on a queue, for the same server and file as this command's.
func (s *starter) workerCommand(queue string) string {
	words := []string{"worker", "--config", cmp.Or(s.flags.File, "FILE")}
	if s.dev {
		words = append(words, "--dev")
	}
	if s.flags.Store != "" {
		words = append(words, "--store", s.flags.Store)
	}
	if s.flags.TaskQueue != "" || queue != s.config.TaskQueue {
		words = append(words, "--task-queue", queue)
	}
	return command.Line(words...)
}
