package composetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

// postgresQuit ends all of PostgreSQL's processes with no checkpoint, so its next
// start is a recovery from a crash. SIGKILL would end only the first of them.
const postgresQuit = syscall.SIGQUIT

// nobody runs PostgreSQL for root, whom it refuses.
const nobody = 65534

// createDatabase does what the image does at its first start.
func (s *Stack) createDatabase(tb testing.TB) {
	if os.Geteuid() == 0 {
		require.NoError(tb, os.Chown(s.dir, nobody, nobody))
	}
	env := s.services["postgres"].Environment
	user, passwordFile := env["POSTGRES_USER"], filepath.Join(s.dir, "password")
	require.NoError(tb, os.WriteFile(passwordFile, []byte(env["POSTGRES_PASSWORD"]), 0o644))
	run(tb, s.postgresCommand(tb, "initdb", "--username", user, "--pwfile", passwordFile,
		"--auth-local", "trust", "--auth-host", "scram-sha-256", "--encoding", "UTF8", "--no-sync"))
	s.startPostgres(tb)
	run(tb, s.postgresCommand(tb, "createdb", "--host", s.dir, "--username", user, user))
}

func (s *Stack) startPostgres(tb testing.TB) {
	args := s.services["postgres"].Command
	if len(args) == 0 {
		args = []string{"postgres"}
	}
	args = slices.Concat(args, []string{"-h", s.hosts["postgres"], "-k", s.dir})
	s.postgres = startDaemon(tb, s.postgresCommand(tb, args...), "ready to accept connections")
}

// CrashPostgres ends the database in mid-work, and returns when it has recovered.
func (s *Stack) CrashPostgres(tb testing.TB) {
	tb.Helper()
	s.postgres.end(postgresQuit)
	s.startPostgres(tb)
}

func (s *Stack) postgresCommand(tb testing.TB, args ...string) *exec.Cmd {
	// All must come from one installation, and PATH may have links to only some.
	initdb, err := filepath.EvalSymlinks(need.Program(tb, "initdb"))
	require.NoError(tb, err)
	program := filepath.Join(filepath.Dir(initdb), args[0])
	cmd := s.command(tb, "postgres", append([]string{program}, args[1:]...)...)
	cmd.Env = append(cmd.Env, "PGDATA="+filepath.Join(s.dir, "data"))
	if os.Geteuid() == 0 {
		runAs(cmd, nobody)
	}
	return cmd
}
