package demo

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/internal/app/localserver"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/bubblewrap"
	"github.com/toolloop/toolloop/sandbox/docker"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

// stage is the demo's own server and worker, and the directories that they live in.
type stage struct {
	dir, serverDir string
	tools          []*tool.Tool
	sandbox        string
	closers        []func() error

	server *localserver.Server
	client client.Client
	worker temporalworker.Worker
}

func (s *stage) prepare(ctx context.Context, image string) (err error) {
	if s.dir, err = os.MkdirTemp("", "toolloop-demo-"); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return os.RemoveAll(s.dir) })
	files := filepath.Join(s.dir, "files")
	if err := errors.Join(
		os.Mkdir(files, 0o700),
		os.WriteFile(filepath.Join(files, "note.txt"), []byte(note), 0o600),
		os.WriteFile(filepath.Join(s.dir, "secret.txt"), []byte("This is outside the root.\n"), 0o600),
	); err != nil {
		return err
	}
	root, err := confine.Open(files, confine.Options{})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, root.Close)
	fetcher, err := ssrf.New(fetchPolicy())
	if err != nil {
		return err
	}
	box, err := s.chooseSandbox(ctx, image)
	s.tools = append(builtin.Files("", "", builtin.FilesOptions{Root: root}, tool.Policy{}),
		builtin.HTTPFetch("http_fetch", "", builtin.FetchOptions{Client: fetcher}, tool.Policy{}),
		builtin.CodeExec("code_exec", "", builtin.CodeExecOptions{Sandbox: box}, tool.Policy{}))
	return err
}

// chooseSandbox may do without isolation, because the script fixes the code.
func (s *stage) chooseSandbox(ctx context.Context, image string) (sandbox.Sandbox, error) {
	engineCtx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if pool, err := docker.New(engineCtx, docker.Options{Images: map[string]string{"python": image}, NoPull: true, Warm: 1}); err == nil {
		s.sandbox, s.closers = "the Docker sandbox, with "+image, append(s.closers, pool.Close)
		return pool, nil
	}
	box, err := bubblewrap.New(ctx, bubblewrap.Options{})
	if err == nil && box.Check(sandbox.Program{Language: "python"}) == nil {
		s.sandbox = "the bubblewrap sandbox"
		return box, nil
	}
	s.sandbox = "the subprocess sandbox, which is no isolation, since bubblewrap cannot run Python here and no Docker engine has " + image
	return sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true, Path: setting.SearchPath()})
}

func (s *stage) start(ctx context.Context) (err error) {
	if s.server, err = localserver.Start(ctx, localserver.Options{Dir: s.serverDir, DieWithProcess: true}); err != nil {
		return err
	}
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	if s.client, err = client.DialContext(ctx, client.Options{HostPort: s.server.Address, Logger: quiet}); err != nil {
		return err
	}
	if s.worker, err = worker.New(s.client, protocol.DefaultTaskQueue, worker.Options{Model: script(), Tools: s.tools}); err != nil {
		return err
	}
	return s.worker.Start()
}

// stop leaves nothing of the run in memory: only the server's database survives.
func (s *stage) stop() (err error) {
	if s.worker != nil {
		s.worker.Stop()
		temporalworker.PurgeStickyWorkflowCache()
	}
	if s.client != nil {
		s.client.Close()
	}
	if s.server != nil {
		err = s.server.Kill()
	}
	s.worker, s.client, s.server = nil, nil, nil
	return err
}

func (s *stage) close() error {
	problems := []error{s.stop()}
	for _, release := range s.closers {
		problems = append(problems, release())
	}
	return errors.Join(problems...)
}
