package mcp

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/tool"
)

// rig is a fixture server, with what it did and what was logged about it.
type rig struct {
	t       *testing.T
	server  Server
	ledger  string
	logPath string
	// restart makes the server lose all that it had, as a crash does.
	restart func()
	web     *httptest.Server
}

func newRig(t *testing.T) *rig {
	dir := t.TempDir()
	r := &rig{t: t, ledger: filepath.Join(dir, "ledger"), logPath: filepath.Join(dir, "log")}
	log, err := os.Create(r.logPath)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	r.server = Server{Name: "s", Log: slog.New(slog.NewTextHandler(log, nil))}
	return r
}

func stdioRig(t *testing.T, role string) *rig {
	r := newRig(t)
	r.server.Command = as(role, r.ledger)
	r.restart = func() {
		pids := r.pids()
		process, err := os.FindProcess(pids[len(pids)-1])
		require.NoError(t, err)
		require.NoError(t, process.Kill())
	}
	return r
}

func httpRig(t *testing.T, options sdk.StreamableHTTPOptions) *rig {
	r := newRig(t)
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	var crash func()
	r.restart = func() {
		server := newFixture(r.ledger, crash)
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &options))
	}
	r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { handler.Load().ServeHTTP(w, request) }))
	crash = func() {
		r.restart()
		r.web.CloseClientConnections()
	}
	r.restart()
	return r
}

func (r *rig) serve(handler http.Handler) {
	r.web = httptest.NewServer(handler)
	r.t.Cleanup(r.web.Close)
	r.server.URL = r.web.URL
}

func handlerFor(server *sdk.Server) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

func overEachTransport(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	t.Run("stdio", func(t *testing.T) { test(t, stdioRig(t, "server")) })
	for name, options := range map[string]sdk.StreamableHTTPOptions{
		"events":    {},
		"json":      {JSONResponse: true},
		"stateless": {Stateless: true, PropagateRequestCancellation: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, httpRig(t, options)) })
	}
}

func (r *rig) connect() *Connection {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel() // the connection must outlive it
	c, err := Connect(ctx, r.server)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, c.Close()) })
	return c
}

func (r *rig) events() []string {
	data, _ := os.ReadFile(r.ledger)
	return strings.Split(string(data), "\n")
}

func (r *rig) count(event string) (n int) {
	for _, noted := range r.events() {
		if noted == event {
			n++
		}
	}
	return n
}

func (r *rig) pids() (pids []int) {
	for _, event := range r.events() {
		if pid, err := strconv.Atoi(strings.TrimPrefix(event, "pid ")); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *rig) logged() string {
	data, err := os.ReadFile(r.logPath)
	require.NoError(r.t, err)
	return string(data)
}

func (r *rig) until(what string, condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, 20*time.Second, 5*time.Millisecond, what)
}

func (r *rig) await(event string) {
	r.t.Helper()
	r.until(event, func() bool { return r.count(event) > 0 })
}

func run(ctx context.Context, c *Connection, name, arguments string) (string, error) {
	registry, err := tool.NewRegistry(c.Tools()...)
	if err != nil {
		return "", err
	}
	value, err := registry.Lookup(name).Run(ctx, json.RawMessage(arguments))
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

func mustRun(t *testing.T, c *Connection, name, arguments string) string {
	t.Helper()
	out, err := run(t.Context(), c, name, arguments)
	require.NoError(t, err)
	return out
}

func requireTold(t *testing.T, err error, words string) {
	t.Helper()
	var told *tool.Error
	require.ErrorAs(t, err, &told)
	require.Contains(t, told.Message, words)
}

func requireFault(t *testing.T, err error) {
	t.Helper()
	require.Error(t, err)
	require.NotErrorAs(t, err, new(*tool.Error))
}

func namesOf(c *Connection) (names []string) {
	for _, offered := range c.Tools() {
		names = append(names, offered.Spec().Name)
	}
	return names
}
