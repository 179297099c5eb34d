package mcp

import (
	"encoding/json"
	"os"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// BenchmarkCall shows what the check before each call costs, over stdio.
func BenchmarkCall(b *testing.B) {
	c, err := Connect(b.Context(), Server{Name: "s", Command: as("server", os.DevNull)})
	require.NoError(b, err)
	defer c.Close()
	arguments := json.RawMessage(`{"n":1}`)
	b.Run("unchecked", func(b *testing.B) {
		for b.Loop() {
			_, err := c.session.client.CallTool(b.Context(), &sdk.CallToolParams{Name: "say.back", Arguments: arguments})
			require.NoError(b, err)
		}
	})
	b.Run("checked", func(b *testing.B) {
		for b.Loop() {
			_, err := c.call(b.Context(), "say.back", arguments)
			require.NoError(b, err)
		}
	})
}
