//go:build unix

package localserver_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/localserver"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
)

// script returns a server program that has no help and runs body in the server's directory.
func script(t *testing.T, body string) string {
	t.Helper()
	return writeScript(t, filepath.Join(t.TempDir(), "server"), "[ \"$3\" = --help ] && exit\n"+body)
}

func writeScript(t *testing.T, path, body string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

func awaitFile(t *testing.T, dir, name string) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
}

// startInBackground returns a function that cancels the Start and gives its error.
func startInBackground(t *testing.T, opts localserver.Options) func() error {
	opts.DieWithProcess = true
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := localserver.Start(ctx, opts)
		result <- err
	}()
	return func() error {
		cancel()
		return <-result
	}
}

func TestProgramSearchOrder(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	self, err := os.Executable()
	require.NoError(t, err)
	for _, path := range []string{
		filepath.Join(bin, "toolloop-devserver"),
		filepath.Join(filepath.Dir(self), "toolloop-devserver"),
		filepath.Join(bin, "temporal"),
	} {
		require.NoFileExists(t, path)
		writeScript(t, path, `echo "ran $0"`)
		t.Cleanup(func() { os.Remove(path) })
		_, err := localserver.Start(t.Context(), localserver.Options{Dir: t.TempDir()})
		assert.ErrorContains(t, err, "ran "+path)
	}
}

func TestServerIsToldToBeFastAndQuiet(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
	program := writeScript(t, filepath.Join(t.TempDir(), "server"),
		`[ "$3" = --help ] && echo --ui-disable-news-fetch || echo "$@" traces=$OTEL_TRACES_EXPORTER`)
	_, err := localserver.Start(t.Context(), localserver.Options{Dir: t.TempDir(), Program: program})
	for _, want := range []string{
		"--ip 127.0.0.1", "system.enableActivityEagerExecution=true", "history.transferProcessorMaxPollRPS=5000",
		"frontend.enableServerVersionCheck=false", "--ui-disable-news-fetch", "traces=none",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestFailureShowsOnlyTheEndOfTheLogAsText(t *testing.T) {
	program := script(t, `echo first; seq 100000; printf '\033[2Jlast words\n' >&2; exit 1`)
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o755))
	_, err := localserver.Start(t.Context(), localserver.Options{Dir: dir, Program: program})
	require.ErrorContains(t, err, "100000\n[2Jlast words")
	assert.NotContains(t, err.Error(), "first")
	assert.Less(t, len(err.Error()), 5000)

	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestAFirstStartCutShortDoesNotSpoilTheNext(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		dir := t.TempDir()
		cancel := startInBackground(t, localserver.Options{Dir: dir, Program: script(t, "touch temporal.db; sleep 600")})
		awaitFile(t, dir, "temporal.db")
		require.ErrorIs(t, cancel(), context.Canceled)
		assertNotRunning(t, dir)

		// The same file without the record of its making is beyond the server.
		control := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(control, "temporal.db"), nil, 0o600))
		_, err := localserver.Start(t.Context(), localserver.Options{Dir: control, Program: program})
		require.ErrorContains(t, err, "no such table")

		assertServes(t, start(t, localserver.Options{Dir: dir, Program: program}))
		assert.FileExists(t, filepath.Join(dir, "unfinished-temporal.db"))
	})
}

func TestAStrangerThatWinsThePortIsNotJoined(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		// The wrapper holds the server back while a stranger takes both its ports.
		dir := t.TempDir()
		wrapper := script(t, fmt.Sprintf(`echo "$6 $8" >draft; mv draft ports
			until [ -e go ]; do sleep 0.05; done
			exec '%s' "$@"`, program))
		var own *localserver.Server
		result := make(chan error, 1)
		go func() {
			var err error
			own, err = localserver.Start(t.Context(), localserver.Options{Dir: dir, Program: wrapper, DieWithProcess: true})
			result <- err
		}()
		awaitFile(t, dir, "ports")
		ports, err := os.ReadFile(filepath.Join(dir, "ports"))
		require.NoError(t, err)
		opts := localserver.Options{Dir: t.TempDir(), Program: program}
		_, err = fmt.Sscan(string(ports), &opts.Port, &opts.UIPort)
		require.NoError(t, err)
		stranger := start(t, opts)
		require.Equal(t, opts.Port, portOf(stranger.Address))

		require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
		require.NoError(t, <-result)
		assert.NotEqual(t, stranger.Address, own.Address)
		require.NoError(t, own.Kill())
		assertServes(t, stranger)
	})
}

func TestDevserverStopsCleanlyOnSIGTERM(t *testing.T) {
	dir := t.TempDir()
	wrapper := script(t, fmt.Sprintf(`trap : TERM; '%s' "$@"; echo $? >status`, temporaltest.Devserver(t)))
	require.NoError(t, start(t, localserver.Options{Dir: dir, Program: wrapper}).Stop())
	status, err := os.ReadFile(filepath.Join(dir, "status"))
	require.NoError(t, err)
	assert.Equal(t, "0", strings.TrimSpace(string(status)))
}
