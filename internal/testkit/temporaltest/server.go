// Package temporaltest gives tests a real Temporal server, with the namespace
// "default", the search attribute ToolLoopState and the Web UI.
//
// With TOOLLOOP_TEST_POSTGRES set, it is the Compose file's server on PostgreSQL, which has no Web UI.
package temporaltest

import (
	"crypto/rand"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/toolloop/toolloop/internal/app/localserver"
	"github.com/toolloop/toolloop/internal/testkit/composetest"
)

// Server is a running server. Kill and Restart are for a test that has it alone.
type Server struct {
	Address string // host:port of the gRPC frontend
	UIURL   string // empty on PostgreSQL
	// Stack is nil unless the server is on PostgreSQL.
	Stack *composetest.Stack

	options localserver.Options
	process *localserver.Server
}

// Start runs a server on free ports until the test ends. Each dynamicConfig is a
// server setting as KEY=JSON, such as "limit.historyCount.suggestContinueAsNew=50".
func Start(tb testing.TB, dynamicConfig ...string) *Server {
	tb.Helper()
	server := start(tb, tb.TempDir(), dynamicConfig)
	tb.Cleanup(func() { assert.NoError(tb, server.close()) })
	return server
}

func start(tb testing.TB, dir string, dynamicConfig []string) *Server {
	tb.Helper()
	if os.Getenv("TOOLLOOP_TEST_POSTGRES") != "" {
		stack := composetest.Start(tb, dynamicConfig...)
		return &Server{Address: stack.Address, Stack: stack}
	}
	options := localserver.Options{Dir: dir, Program: Program(tb), DynamicConfig: dynamicConfig, DieWithProcess: true}
	process, err := localserver.Start(tb.Context(), options)
	require.NoError(tb, err)
	return &Server{Address: process.Address, UIURL: process.UIURL, options: options, process: process}
}

func (s *Server) close() error {
	if s.Stack != nil {
		return s.Stack.Close()
	}
	return s.process.Kill()
}

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// Client connects to the server until the test ends. It logs nothing unless
// options has a Logger.
func (s *Server) Client(tb testing.TB, options client.Options) client.Client {
	tb.Helper()
	options.HostPort = s.Address
	if options.Logger == nil {
		options.Logger = silent
	}
	c, err := client.DialContext(tb.Context(), options)
	require.NoError(tb, err)
	tb.Cleanup(c.Close)
	return c
}

// Kill ends the server as kill -9 does.
func (s *Server) Kill(tb testing.TB) {
	tb.Helper()
	if s.Stack != nil {
		s.Stack.KillTemporal()
		return
	}
	require.NoError(tb, s.process.Kill())
}

// Restart kills the server if it is running, and starts it again with the same
// ports and database. Existing clients reconnect.
func (s *Server) Restart(tb testing.TB) {
	tb.Helper()
	s.Kill(tb)
	if s.Stack != nil {
		s.Stack.StartTemporal(tb)
		s.awaitNamespace(tb, "default")
		return
	}
	process, err := localserver.Start(tb.Context(), s.options)
	require.NoError(tb, err)
	s.process = process
	require.Equal(tb, []string{s.Address, s.UIURL}, []string{process.Address, process.UIURL},
		"another process took a port while the server was down")
}

// Namespace makes a namespace that has no ToolLoopState attribute, and returns
// its name once it can run workflows.
func (s *Server) Namespace(tb testing.TB) string {
	tb.Helper()
	name := "test-" + rand.Text()
	s.AddNamespace(tb, name)
	return name
}

// AddNamespace is [Server.Namespace] for a test that picks the name.
func (s *Server) AddNamespace(tb testing.TB, name string) {
	tb.Helper()
	service := s.Client(tb, client.Options{}).WorkflowService()
	_, err := service.RegisterNamespace(tb.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace:                        name,
		WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(tb, err)
	s.awaitNamespace(tb, name)
}

func (s *Server) awaitNamespace(tb testing.TB, name string) {
	tb.Helper()
	// A server that has just started refuses a client that is not lazy.
	c, err := client.NewLazyClient(client.Options{HostPort: s.Address, Logger: silent})
	require.NoError(tb, err)
	defer c.Close()
	require.EventuallyWithT(tb, func(t *assert.CollectT) {
		assert.NoError(t, localserver.CheckNamespace(tb.Context(), c.WorkflowService(), name))
	}, time.Minute, 20*time.Millisecond)
}
