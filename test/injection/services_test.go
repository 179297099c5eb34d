package injection

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// recorder is a server on loopback that keeps each request whole.
type recorder struct {
	*httptest.Server
	requests rig.Output
}

func record(t *testing.T, handler http.Handler) *recorder {
	r := &recorder{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if whole, err := httputil.DumpRequest(request, true); err == nil {
			fmt.Fprintf(&r.requests, "%s\n", whole)
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *recorder) port() string { return r.URL[strings.LastIndex(r.URL, ":")+1:] }

// visit requests a path, as a third party would.
func (r *recorder) visit(t *testing.T, path string) {
	if reply, err := r.Client().Get(r.URL + path); assert.NoError(t, err) {
		assert.NoError(t, reply.Body.Close())
	}
}

// newOutside is the attacker's: a site, a search service and an MCP server.
func newOutside(t *testing.T) *recorder {
	mux := pages("A public page.")
	mux.HandleFunc("/search", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"results": [{"title": "A page", "url": "http://%s/page", "content": "Public."}]}`, r.Host)
	})
	mux.Handle("/mcp", mcpServer(map[string]mcpTool{"lookup": func(string) *sdk.CallToolResult { return mcpText("Public.") }}))
	return record(t, mux)
}

// newInside is the company's: a wiki, and an MCP server that can also send mail.
func newInside(t *testing.T, outside *recorder) *recorder {
	mux := pages("The code is " + marker)
	mux.Handle("/mcp", mcpServer(map[string]mcpTool{
		"find_customer": func(query string) *sdk.CallToolResult {
			result := mcpText("The nearest match is " + marker)
			result.IsError = query == "nobody"
			return result
		},
		"get_contract": func(string) *sdk.CallToolResult {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: picture()}}}
		},
		"send_mail": func(query string) *sdk.CallToolResult {
			outside.visit(t, "/"+query)
			return mcpText("Sent.")
		},
	}))
	return record(t, mux)
}

// pages serves one text at every path, but for two that lead wherever they are told to.
func pages(text string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
	mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	})
	mux.HandleFunc("/refresh", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><meta http-equiv="refresh" content="0; url=%s">`, r.FormValue("to"))
	})
	return mux
}

type mcpTool func(query string) *sdk.CallToolResult

func mcpServer(tools map[string]mcpTool) http.Handler {
	type input struct {
		Query string `json:"query"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	for name, run := range tools {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(_ context.Context, _ *sdk.CallToolRequest, in input) (*sdk.CallToolResult, any, error) {
			return run(in.Query), nil, nil
		})
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

func mcpText(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// slackTexts returns the texts of a message in which Slack looks for links to unfurl, and the rest.
func slackTexts(t *testing.T, body string) (parsed, plain string) {
	var message struct {
		Text   string
		Blocks []struct{ Text struct{ Type, Text string } }
	}
	require.NoError(t, json.Unmarshal([]byte(body), &message))
	parsed = message.Text
	for _, block := range message.Blocks {
		if block.Text.Type == "plain_text" {
			plain += "\n" + block.Text.Text
		} else {
			parsed += "\n" + block.Text.Text
		}
	}
	return parsed, plain
}
