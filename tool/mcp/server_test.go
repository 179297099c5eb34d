package mcp

import (
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/tool"
)

func TestBadSettingsAreRefusedBeforeAnythingStarts(t *testing.T) {
	r := stdioRig(t, "server")
	command, url := r.server.Command, httpRig(t, sdk.StreamableHTTPOptions{}).server.URL
	for _, test := range []struct {
		server Server
		want   string
	}{
		{Server{Command: command}, "a name is"},
		{Server{Name: "a.b", Command: command}, "a name is"},
		{Server{Name: "s"}, "either command or url"},
		{Server{Name: "s", Command: command, URL: url}, "either command or url"},
		{Server{Name: "s", Command: command, Headers: http.Header{"A": {"secret"}}}, "headers have no effect"},
		{Server{Name: "s", Command: command, Env: []string{"A=1", "secret"}}, "entry 2 of env"},
		{Server{Name: "s", Command: command, Allow: []string{}}, "allow is empty"},
		{Server{Name: "s", Command: command, Policy: tool.Policy{Approval: "maybe"}}, `approval is "maybe"`},
		{Server{Name: "s", URL: url, Env: []string{"A=secret"}}, "env and dir have no effect"},
		{Server{Name: "s", URL: "file:///secret"}, "http or https"},
		{Server{Name: "s", URL: "http://me:secret@" + url[len("http://"):]}, "holds credentials"},
		{Server{Name: "s", URL: url, Headers: http.Header{"A b": {"secret"}}}, "not a header name"},
		{Server{Name: "s", URL: url, Headers: http.Header{"A": {"secret\n"}}}, "line break"},
		{Server{Name: "s", URL: url, Headers: http.Header{"idempotency-key": {"secret"}}}, "cannot be set"},
	} {
		_, err := Connect(t.Context(), test.server)
		require.ErrorContains(t, err, test.want)
		assert.NotContains(t, err.Error(), "secret")
	}
	assert.Empty(t, r.pids())
}
