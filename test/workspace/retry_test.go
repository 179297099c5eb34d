package workspace

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// awaitProcess returns a container, other than the given one, in which a process
// has marker among its arguments.
func (s *site) awaitProcess(marker, other string) (container string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		running, _ := s.engine.Command("ps", "--quiet").Output()
		for container = range strings.FieldsSeq(string(running)) {
			// A container may have ended since it was listed.
			if processes, _ := s.engine.Command("top", container).Output(); container != other && strings.Contains(string(processes), marker) {
				return true
			}
		}
		return false
	}, rig.Patience, 200*time.Millisecond)
	return container
}

func TestARetriedProgramStartsFromTheSameFiles(t *testing.T) {
	// The shell joins the halves, so the marker shows only once the log has been changed.
	marker := rand.Text()
	s := start(t, "",
		llmtest.Call("write_file", arguments{"path": "log", "content": "written\n"}),
		shell(`echo ran >> log; sh -c 'until [ -e /tmp/go ]; do sleep 0.1; done' `+marker[:8]+`""`+marker[8:]),
	)
	s.starter("approve", runID, s.awaitApproval().CallID)
	first := s.awaitProcess(marker, "")
	s.replaceWorker()
	s.engine.Docker(t, "exec", "--detach", s.awaitProcess(marker, first), "touch", "/tmp/go")
	s.finish()
	assert.Equal(t, "written\nran\n", s.starter("get", runID, "log"))
}
