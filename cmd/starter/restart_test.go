package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

func TestAnApprovalOutlivesWorkerAndServer(t *testing.T) {
	t.Parallel()
	cli, server := need.Program(t, "temporal"), temporaltest.Start(t)
	model := llmtest.Script(
		llmtest.Say("I will read the note.", llmtest.Call("read_file", `{"path":"note.txt"}`)),
		llmtest.Say("I will sign.", sign("first")),
		llmtest.Echo(),
	)
	s := newSiteOn(t, server, "default", model)
	worker := s.worker()
	attached := s.start("run", "--id", s.id, "Do what the note says.")
	attached.Await(t, "To decide:")
	before := decode[[]protocol.Pending](t, s.ok("pending", s.id, "--json").stdout)
	require.Len(t, before, 1)

	worker.Kill()
	server.Kill(t)
	attached.Await(t, "Temporal does not answer")
	server.Restart(t)
	attached.Await(t, "Temporal answers again")
	s.worker()
	after, err := s.runs.Pending(t.Context(), s.id)
	require.NoError(t, err)
	require.Equal(t, before, after)
	require.Empty(t, s.ledger())

	grant := exec.Command(cli, "workflow", "signal", "--address", server.Address, "--workflow-id", s.id,
		"--name", "approval.granted", "--input", fmt.Sprintf(`{"call_id": %q, "by": "on-call"}`, before[0].CallID))
	grant.Env = []string{"HOME=" + t.TempDir()}
	printed, err := grant.CombinedOutput()
	require.NoError(t, err, "%s", printed)

	out := finish(t, attached, 0)
	assert.Equal(t, []string{"first"}, s.ledger())
	assert.Contains(t, out.stdout, "signed first")
	assert.Len(t, model.Requests(), 3, "no step is taken twice")
	for _, line := range []string{"← read_file Sign the ledger.", "waits for approval", "granted by on-call"} {
		assert.Equal(t, 1, strings.Count(out.stderr, line), line)
	}
}
