package realmodels

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop/internal/testkit/modelserver"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/protocol"
)

// The file is longer than Ollama's default context of 4,096 tokens.
func TestTheOneLineRunOfTheREADME(t *testing.T) {
	need.Program(t, "temporal")
	onEachServer(t, reader, func(t *testing.T, server *modelserver.Server) {
		cmd := rig.Command(t, nil, "starter", "run", "--dev", "--files", "docs", "How do I deny a call?",
			"--base-url", server.BaseURL, "--model", modelserver.Model)
		cmd.Dir = t.TempDir()
		rig.WriteFile(t, cmd.Dir, "docs/notes.txt", prose(10_000))

		run := rig.Start(t, cmd)
		require.Zero(t, run.Wait(t))
		assert.Equal(t, answer+"\n", run.Stdout.String())
		assert.Contains(t, run.Stderr.String(), "Line 1 says", "the file was not read")
		assert.False(t, wasCut(server))
	})
}

// Nothing here is called but the MCP server, so the addresses are never dialled.
const allTools = `
tools:
  files: {root: docs}
  http_fetch: {allowed_hosts: [docs.test]}
  web_search: {provider: searxng, url: "http://127.0.0.1:1"}
  code_exec: {sandbox: subprocess, unsafe: true, output_dir: out}
  mcp:
    all: {command: [mcp-server-everything, stdio], approval: never}
`

func TestACallAmongTheSchemasOfAllTools(t *testing.T) {
	need.Program(t, "mcp-server-everything")
	adder := modelserver.Toy{Tool: "all_get-sum", Arguments: `{"a": 40, "b": 2}`, Answer: answer}
	onEachServer(t, adder, func(t *testing.T, server *modelserver.Server) {
		s := newSite(t, server, "", "", allTools)
		result := output[protocol.Result](t, s.run("What is 40 and 2?"))
		assert.Equal(t, answer, result.Text)
		results := s.events(protocol.EventResult)
		require.Len(t, results, 1)
		assert.Contains(t, string(results[0].Result), "is 42")

		var page protocol.TranscriptPage
		query, err := temporal.Server(t).Client(t, client.Options{}).QueryWorkflow(t.Context(), t.Name(), "", protocol.QueryTranscript, protocol.PageRequest{})
		require.NoError(t, err)
		require.NoError(t, query.Get(&page))
		var offered []string
		described := 0
		for _, tool := range page.Preamble.Tools {
			offered, described = append(offered, tool.Name), described+len(tool.Description)
		}
		assert.Subset(t, offered, []string{"read_file", "list_files", "search_files", "http_fetch", "web_search", "code_exec", "all_echo"})
		assert.Greater(t, result.Usage.InputTokens, result.Steps*described, "the tools are not in each prompt")
		assert.False(t, wasCut(server))
	})
}
