package temporaltest

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Shared is one server for all of a package's tests, which keep apart by task
// queue or namespace. The zero value is ready for use:
//
//	var temporal temporaltest.Shared
//
//	func TestMain(m *testing.M) { os.Exit(temporal.Run(m)) }
type Shared struct {
	// DynamicConfig is as for Start.
	DynamicConfig []string

	mu     sync.Mutex
	dir    string
	server *Server
}

// Server returns the server, which the first call starts.
func (s *Shared) Server(tb testing.TB) *Server {
	tb.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		var err error
		s.dir, err = os.MkdirTemp("", "temporaltest-")
		require.NoError(tb, err)
	}
	if s.server == nil {
		s.server = start(tb, s.dir, s.DynamicConfig)
	}
	return s.server
}

// Run runs the tests, ends the server if one was started, and returns the exit code.
func (s *Shared) Run(m interface{ Run() int }) int {
	code := m.Run()
	var err error
	if s.server != nil {
		err = s.server.close()
	}
	if err = errors.Join(err, os.RemoveAll(s.dir)); err != nil {
		fmt.Fprintln(os.Stderr, "temporaltest:", err)
		return 1
	}
	return code
}
