package realmodels

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelserver"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/protocol"
)

var temporal temporaltest.Shared

func TestMain(m *testing.M) { os.Exit(temporal.Run(m)) }

const answer = "Type n, and a reason."

// reader is a model that reads notes.txt, and then answers.
var reader = modelserver.Toy{Tool: "read_file", Arguments: `{"path": "notes.txt"}`, Answer: answer}

// onEachServer runs a test with each server at its default settings.
func onEachServer(t *testing.T, toy modelserver.Toy, test func(*testing.T, *modelserver.Server)) {
	t.Run("llama.cpp", func(t *testing.T) { test(t, modelserver.LlamaCPP(t, toy)) })
	t.Run("Ollama", func(t *testing.T) { test(t, ollama(t, toy)) })
}

// ollama logs in detail, since only then does it say that it has cut a prompt.
func ollama(t *testing.T, toy modelserver.Toy) *modelserver.Server {
	return modelserver.Ollama(t, toy, "OLLAMA_DEBUG=1")
}

// cutMark is in Ollama's log if it has dropped messages or tokens from a prompt.
const cutMark = "truncating input"

func wasCut(server *modelserver.Server) bool { return strings.Contains(server.Log(), cutMark) }

// prose returns numbered lines, of about so many bytes in all.
func prose(size int) string {
	var text strings.Builder
	for line := 1; text.Len() < size; line++ {
		fmt.Fprintf(&text, "Line %d says how a call is denied.\n", line)
	}
	return text.String()
}

// site is a worker that calls a model server. Its task queue and its one run are
// named after the test.
type site struct {
	t   *testing.T
	env []string
}

// newSite takes further keys for the model, and the rest of the configuration.
func newSite(t *testing.T, server *modelserver.Server, notes, modelKeys, rest string) site {
	dir := t.TempDir()
	rig.WriteFile(t, dir, "docs/notes.txt", notes)
	config := rig.WriteFile(t, dir, "toolloop.yaml", fmt.Sprintf("task_queue: %s\nmodel: {provider: openai-chat, name: %s, base_url: %q, %s}\n%s",
		t.Name(), modelserver.Model, server.BaseURL, modelKeys, rest))
	s := site{t, []string{"TEMPORAL_ADDRESS=" + temporal.Server(t).Address, "TOOLLOOP_CONFIG=" + config}}
	rig.Worker(t, s.env)
	return s
}

const fileTools = "tools: {files: {root: docs}}"

func (s site) starter(args ...string) *rig.Process {
	return rig.Start(s.t, rig.Command(s.t, s.env, "starter", args...))
}

// run starts the test's run. Its limits end it soon if it cannot go on.
func (s site) run(task string) *rig.Process {
	return s.starter("run", "--json", "--id", s.t.Name(), "--max-steps", "12", "--stall-timeout", "2s", task)
}

// events returns those of one kind from the run's transcript.
func (s site) events(kind protocol.EventKind) []protocol.Event {
	events := output[[]protocol.Event](s.t, s.starter("transcript", "--json", s.t.Name()))
	return slices.DeleteFunc(events, func(event protocol.Event) bool { return event.Kind != kind })
}

// output decodes what a command prints. The command must succeed.
func output[T any](t *testing.T, command *rig.Process) (value T) {
	t.Helper()
	require.Zero(t, command.Wait(t), command.Stdout.String())
	require.NoError(t, json.Unmarshal([]byte(command.Stdout.String()), &value))
	return value
}
