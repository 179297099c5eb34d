package realmodels

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelserver"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/protocol"
)

// A toy makes one call in a run, so one searches and another calls. The second
// shows that a server's grammar and parser let a free-form object through.
func TestTheDeferredToolsOfAnMCPServer(t *testing.T) {
	need.Program(t, "mcp-server-everything")
	const tools = "tools: {mcp: {all: {command: [mcp-server-everything, stdio], approval: never, deferred: true}}}"
	for _, c := range []struct{ call, arguments, ran, want string }{
		{"find_tools", `{"query": "add two numbers"}`, "find_tools", `"name": ?"all_get-sum"`},
		{"call_tool", `{"name": "all_get-sum", "arguments": {"a": 40, "b": 2}}`, "all_get-sum", "is 42"},
	} {
		t.Run(c.call, func(t *testing.T) {
			onEachServer(t, modelserver.Toy{Tool: c.call, Arguments: c.arguments, Answer: answer}, func(t *testing.T, server *modelserver.Server) {
				s := newSite(t, server, "", "", tools)
				assert.Equal(t, answer, output[protocol.Result](t, s.run("What is 40 and 2?")).Text)
				results := s.events(protocol.EventResult)
				require.Len(t, results, 1)
				assert.Equal(t, c.ran, results[0].Tool)
				assert.Regexp(t, c.want, string(results[0].Result))
				assert.False(t, wasCut(server))
			})
		})
	}
}
