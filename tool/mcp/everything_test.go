package mcp

import (
	"bytes"
	"image/png"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/tool"
)

// The reference server runs on stdio, and none of the tools called here uses the network.
func TestServerEverything(t *testing.T) {
	t.Setenv("WORKER_KEY", "secret")
	r := newRig(t)
	r.server.Command = []string{need.Program(t, "mcp-server-everything"), "stdio"}
	r.server.Env = []string{"PATH=" + filepath.Dir(need.Program(t, "node")), "GIVEN=yes"}
	c := r.connect()
	assert.NotContains(t, r.logged(), "left out")
	assert.NotContains(t, namesOf(c), "s_trigger-sampling-request", "it is offered only to clients that allow sampling")

	assert.JSONEq(t, `{"text":"Echo: héllo"}`, mustRun(t, c, "s_echo", `{"message":"héllo"}`))
	assert.Contains(t, mustRun(t, c, "s_get-sum", `{"a":40,"b":2}`), "42")
	assert.Regexp(t, `"type":"image","mime_type":"image/png","name":"image 1","size":[1-9]`, mustRun(t, c, "s_get-tiny-image", `{}`))
	pictured, err := c.call(t.Context(), "get-tiny-image", []byte(`{}`))
	require.NoError(t, err)
	_, err = png.DecodeConfig(bytes.NewReader(pictured.(tool.Result).Images[0].Data))
	assert.NoError(t, err)
	assert.Regexp(t, `^\{"structured":\{"temperature":`, mustRun(t, c, "s_get-structured-content", `{"location":"Chicago"}`))
	assert.Contains(t, mustRun(t, c, "s_get-resource-links", `{"count":1}`), `"type":"resource_link"`)
	assert.Regexp(t, `"type":"resource".*"text":"Resource 1`, mustRun(t, c, "s_get-resource-reference", `{}`))
	environment := mustRun(t, c, "s_get-env", `{}`)
	assert.Contains(t, environment, "GIVEN")
	assert.NotContains(t, environment, "WORKER_KEY")
	_, err = run(t.Context(), c, "s_get-sum", `{"a":"forty"}`)
	requireTold(t, err, "validation")
	assert.NotContains(t, r.logged(), "reconnecting")

	require.NoError(t, c.session.child.cmd.Process.Kill())
	assert.JSONEq(t, `{"text":"Echo: back"}`, mustRun(t, c, "s_echo", `{"message":"back"}`))
}
