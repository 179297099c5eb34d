package realmodels

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelserver"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/protocol"
)

// onSmallContexts runs a test with each server holding 8,192 tokens. The worker is
// not told of llama.cpp's, and chooses Ollama's.
func onSmallContexts(t *testing.T, notes string, test func(*testing.T, site)) {
	t.Run("llama.cpp", func(t *testing.T) {
		test(t, newSite(t, modelserver.LlamaCPP(t, reader, "-c", "8192"), notes, "", fileTools))
	})
	t.Run("Ollama", func(t *testing.T) {
		server := ollama(t, reader)
		test(t, newSite(t, server, notes, "context_tokens: 8192", fileTools))
		assert.False(t, wasCut(server))
	})
}

func TestAFileIsPagedToFitTheRealContext(t *testing.T) {
	onSmallContexts(t, prose(10_000), func(t *testing.T, s site) {
		result := output[protocol.Result](t, s.run("How do I deny a call?"))
		assert.Equal(t, answer, result.Text)
		pages := s.events(protocol.EventResult)
		require.NotEmpty(t, pages)
		last := string(pages[len(pages)-1].Result)
		assert.Contains(t, last, "Line 1 says")
		assert.Contains(t, last, "next_offset")
	})
}

func TestAConversationOutgrowsTheContext(t *testing.T) {
	onSmallContexts(t, prose(500), func(t *testing.T, s site) {
		const turns = 6
		chat := rig.Command(t, s.env, "starter", "chat", "--id", t.Name(), "--stall-timeout", "2s")
		chat.Stdin = strings.NewReader(strings.Repeat(strings.ReplaceAll(prose(1000), "\n", " ")+"\n", turns))
		process := rig.Start(t, chat)
		require.Zero(t, process.Wait(t))
		assert.Equal(t, turns, strings.Count(process.Stdout.String(), answer))
		assert.NotEmpty(t, s.events(protocol.EventCompacted))
	})
}

func TestATaskThatCannotFitIsRefusedWithTheCause(t *testing.T) {
	onSmallContexts(t, "", func(t *testing.T, s site) {
		run := s.run(prose(10_000))
		assert.Equal(t, 1, run.Wait(t))
		assert.Regexp(t, "too long|context", run.Stderr.String())
		assert.Empty(t, s.events(protocol.EventCall), "the model answered a part of the task")
	})
}

func TestDoctorReportsTheContextThatItFinds(t *testing.T) {
	onSmallContexts(t, "", func(t *testing.T, s site) {
		doctor := s.starter("doctor")
		assert.Zero(t, doctor.Wait(t), doctor.Stdout.String())
		assert.Regexp(t, "8,?192", doctor.Stdout.String())
	})
}

// This shows the fault that the other tests rule out, and that wasCut can see it.
func TestLeftToItselfOllamaCutsAPromptInSilence(t *testing.T) {
	server := ollama(t, reader)
	request := fmt.Sprintf(`{"model": %q, "messages": [{"role": "user", "content": %q}]}`, modelserver.Model, prose(10_000))
	response, err := http.Post(server.BaseURL+"/chat/completions", "application/json", strings.NewReader(request))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.Eventually(t, func() bool { return wasCut(server) }, rig.Patience, 10*time.Millisecond)
}
