package realmodels

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/internal/testkit/modelserver"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/openai"
	"github.com/toolloop/toolloop/tool"
)

// A workspace adds tools, and arguments to others. Only their schemas are sent here.
func TestACallAmongTheSchemasOfAWorkspace(t *testing.T) {
	var specs []llm.Tool
	for _, offered := range append(builtin.Files("", "", builtin.FilesOptions{Workspace: true}, tool.Policy{}),
		builtin.HTTPFetch("http_fetch", "", builtin.FetchOptions{Workspace: true}, tool.Policy{}),
		builtin.CodeExec("code_exec", "", builtin.CodeExecOptions{Workspace: true}, tool.Policy{}),
		builtin.AskUser("", tool.Policy{}),
	) {
		specs = append(specs, offered.Spec())
	}
	editor := modelserver.Toy{Tool: "edit_file", Arguments: `{"path": "a.txt", "old": "x", "new": "y", "all": true}`, Answer: answer}
	onEachServer(t, editor, func(t *testing.T, server *modelserver.Server) {
		model, err := openai.NewChat(llm.Options{Model: modelserver.Model, BaseURL: server.BaseURL})
		require.NoError(t, err)
		req := llm.Request{Tools: specs, Messages: []llm.Message{{Role: llm.RoleUser, Text: "Change x to y."}}}
		reply, err := model.Complete(t.Context(), req)
		require.NoError(t, err)
		require.Len(t, reply.Message.Calls, 1)
		call := reply.Message.Calls[0]
		assert.Equal(t, editor.Tool, call.Name)
		assert.JSONEq(t, editor.Arguments, call.Arguments)

		req.Messages = append(req.Messages, reply.Message, llm.Message{Role: llm.RoleTool, Results: []llm.Result{{CallID: call.ID, Content: "{}"}}})
		reply, err = model.Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, answer, reply.Message.Text)
		assert.False(t, wasCut(server))
	})
}
