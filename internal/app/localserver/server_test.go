package localserver_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/operatorservice/v1"

	"github.com/toolloop/toolloop/internal/app/localserver"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
)

func TestARunSurvivesKillAndStop(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		opts := localserver.Options{Dir: filepath.Join(t.TempDir(), "my runs #1 100%"), Program: program}
		first := start(t, opts)
		assert.False(t, first.Joined)
		temporaltest.AwaitWebUI(t, first.UIURL)
		assert.Contains(t, get(t, first.UIURL), "<html")
		assert.Contains(t, get(t, first.UIURL+"/api/v1/namespaces/default"), "ToolLoopState")
		beginRun(t, first, "run")
		require.NoError(t, first.Kill())
		assertNotRunning(t, opts.Dir)

		second := start(t, opts)
		assert.False(t, second.Joined)
		assert.Equal(t, first.Address, second.Address)
		assert.Equal(t, first.UIURL, second.UIURL)
		require.NoError(t, second.Stop())
		assertNotRunning(t, opts.Dir)

		finishRun(t, start(t, opts), "run")
	})
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(body))
	return string(body)
}

func TestEachProgramOpensTheOthersDatabase(t *testing.T) {
	cli, devserver := need.Program(t, "temporal"), temporaltest.Devserver(t)
	for name, programs := range map[string][2]string{"cli first": {cli, devserver}, "devserver first": {devserver, cli}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			maker := start(t, localserver.Options{Dir: dir, Program: programs[0]})
			beginRun(t, maker, "old")
			require.NoError(t, maker.Kill())

			other := start(t, localserver.Options{Dir: dir, Program: programs[1]})
			finishRun(t, other, "old")
			beginRun(t, other, "new")
			require.NoError(t, other.Kill())

			finishRun(t, start(t, localserver.Options{Dir: dir, Program: programs[0]}), "new")
		})
	}
}

func TestAMissingSearchAttributeIsAdded(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		opts := localserver.Options{Dir: t.TempDir(), Program: program}
		server := start(t, opts)
		_, err := dial(t, server).OperatorService().RemoveSearchAttributes(t.Context(),
			&operatorservice.RemoveSearchAttributesRequest{Namespace: "default", SearchAttributes: []string{"ToolLoopState"}})
		require.NoError(t, err)
		require.NoError(t, server.Kill())
		beginRun(t, start(t, opts), "run")
	})
}

func TestPreferredPortsAreUsedUnlessTaken(t *testing.T) {
	taken, free := listen(t, "127.0.0.1:0"), listen(t, "127.0.0.1:0")
	require.NoError(t, free.Close())
	server := start(t, localserver.Options{
		Dir: t.TempDir(), Program: temporaltest.Program(t),
		Port: portOf(taken.Addr().String()), UIPort: portOf(free.Addr().String()),
	})
	assert.NotEqual(t, taken.Addr().String(), server.Address)
	assert.Equal(t, "http://"+free.Addr().String(), server.UIURL)
}

func TestADamagedDatabaseIsReportedAndKept(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		dir, damage := t.TempDir(), strings.Repeat("not SQLite ", 100)
		database := filepath.Join(dir, "temporal.db")
		require.NoError(t, os.WriteFile(database, []byte(damage), 0o600))
		for range 2 {
			_, err := localserver.Start(t.Context(), localserver.Options{Dir: dir, Program: program})
			require.ErrorContains(t, err, "server.log ends:")
			assert.ErrorContains(t, err, "not a database")
		}
		kept, err := os.ReadFile(database)
		require.NoError(t, err)
		assert.Equal(t, damage, string(kept))
	})
}

func TestBadOptions(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for want, opts := range map[string]localserver.Options{
		"needs a directory":        {},
		"server's directory":       {Dir: file},
		"port 70000 is not":        {Dir: t.TempDir(), UIPort: 70000},
		"no-such-server":           {Dir: t.TempDir(), Program: "no-such-server"},
		"`make devserver`":         {Dir: t.TempDir()},
		"install the temporal CLI": {Dir: t.TempDir()},
	} {
		_, err := localserver.Start(t.Context(), opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestFindMakesNoDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "never used")
	assertNotRunning(t, dir)
	assert.NoDirExists(t, dir)
}
