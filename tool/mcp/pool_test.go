package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/tool"
)

func TestEachCredentialHasASessionAndIdleOnesAreClosed(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "s"}, nil)
	server.AddTool(&sdk.Tool{Name: "session", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.Session.ID()}}}, nil
	})
	r := newRig(t)
	r.serve(handlerFor(server))
	r.server.HeadersFor = tool.PerRun(func(ctx context.Context) (http.Header, error) {
		return http.Header{"X-Key": {tool.CallFrom(ctx).Context["key"]}}, nil
	})
	c := r.connect()
	sessionOf := func(key int) string {
		reply, err := c.Tools()[0].Run(tool.WithCall(t.Context(), tool.Call{Context: map[string]string{"key": fmt.Sprint(key)}}), json.RawMessage(`{}`))
		require.NoError(t, err)
		return fmt.Sprintf("%s", reply)
	}
	awaitOpen := func(want int) {
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Len(t, slices.Collect(server.Sessions()), want) }, time.Minute, 10*time.Millisecond)
	}

	first := sessionOf(0)
	for key := 1; key < maxPooled+10; key++ {
		require.NotEqual(t, first, sessionOf(key))
		require.Equal(t, first, sessionOf(0), "a session in use is kept")
	}
	awaitOpen(maxPooled + 1) // and the one that listed the tools
	require.NoError(t, c.Close())
	awaitOpen(0)
}
