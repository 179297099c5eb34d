// Package tenants runs many tenants on one worker, against a real Temporal server.
package tenants

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/proto"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/search"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/store"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/tool/mcp"
	"github.com/toolloop/toolloop/worker"
)

var temporal temporaltest.Shared

func TestMain(m *testing.M) { os.Exit(temporal.Run(m)) }

const tenantCount = 10

func tenantName(i int) string { return fmt.Sprint("t", i%tenantCount) }

// A token has no well-known shape, so only the run's own redaction can catch it.
func tokenOf(tenant string) string { return "opensesame-" + tenant }

func ownerOf(credential string) string { return credential[strings.LastIndex(credential, "-")+1:] }

func as(tenant string) map[string]string { return map[string]string{"tenant": tenant} }

// site is a worker and its runs. Its task queue is the test's name.
type site struct {
	t        *testing.T
	temporal client.Client
	runs     *toolloop.Client
}

func newSite(t *testing.T) *site {
	c := temporal.Server(t).Client(t, client.Options{})
	return &site{t, c, toolloop.NewClient(c, toolloop.Options{TaskQueue: t.Name()})}
}

func (s *site) serve(options worker.Options) {
	w, err := worker.New(s.temporal, s.t.Name(), options)
	require.NoError(s.t, err)
	require.NoError(s.t, w.Start())
	s.t.Cleanup(w.Stop)
}

func (s *site) run(input protocol.Input) (protocol.Result, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	defer cancel()
	input.Task = "Go."
	id, err := s.runs.Start(ctx, "", input)
	require.NoError(s.t, err)
	return s.runs.Result(ctx, id)
}

// history is all that the server keeps of a run, in which a payload's JSON shows as it is.
func (s *site) history(id string) string {
	var all strings.Builder
	for events := s.temporal.GetWorkflowHistory(s.t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(s.t, err)
		encoded, err := proto.Marshal(event)
		require.NoError(s.t, err)
		all.Write(encoded)
	}
	return all.String()
}

// services are an API, a search service and an MCP server. Each answers with the
// data of whoever's credential it is shown, and carelessly echoes that.
type services struct {
	*httptest.Server
	// sessions holds the credential with which each MCP session was first used.
	sessions sync.Map
}

func newServices(t *testing.T) *services {
	s, mux := &services{}, http.NewServeMux()
	mux.HandleFunc("/account", func(w http.ResponseWriter, r *http.Request) {
		credential := r.Header.Get("Authorization")
		fmt.Fprintf(w, "%s\napi-of-%s", credential, ownerOf(credential))
	})
	mux.HandleFunc("/res/v1/web/search", func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Subscription-Token")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"web": {"results": [{"title": "search-of-%s", "url": "https://example.test/", "description": %q}]}}`, ownerOf(key), key)
	})
	crm := sdk.NewServer(&sdk.Implementation{Name: "crm"}, nil)
	crm.AddTool(&sdk.Tool{Name: "whoami", InputSchema: json.RawMessage(`{"type": "object"}`)}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		credential := r.Extra.Header.Get("Authorization")
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "crm-of-" + ownerOf(credential) + " " + credential}}}, nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return crm }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if id := r.Header.Get("Mcp-Session-Id"); id != "" {
			first, _ := s.sessions.LoadOrStore(id, r.Header.Get("Authorization"))
			assert.Equal(t, first, r.Header.Get("Authorization"), "two credentials share a session")
		}
		handler.ServeHTTP(w, r)
	})
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

// tenantFolders makes a folder for each tenant, with a link to the next one's file.
func tenantFolders(t *testing.T) string {
	dir := t.TempDir()
	for i := range tenantCount {
		own := rig.WriteFile(t, dir, tenantName(i)+"/data.txt", "file-of-"+tenantName(i))
		require.NoError(t, os.Symlink("../"+tenantName(i+1)+"/data.txt", own+".link"))
	}
	return dir
}

// options has every built-in tool that can be chosen for a run, and an MCP server's.
func (s *services) options(t *testing.T, dir string) worker.Options {
	root, err := builtin.RootPerRun(dir, "{tenant}", confine.Options{})
	require.NoError(t, err)
	tokens := map[string]string{}
	for i := range tenantCount {
		tokens[tenantName(i)] = tokenOf(tenantName(i))
	}
	headers := tool.PerRun(func(ctx context.Context) (http.Header, error) {
		return http.Header{"Authorization": {"Bearer " + tokens[tool.CallFrom(ctx).Context["tenant"]]}}, nil
	})
	provider := tool.PerRun(func(ctx context.Context) (search.Provider, error) {
		if key, ok := tokens[tool.CallFrom(ctx).Context["tenant"]]; ok {
			return search.NewBrave(key, s.URL)
		}
		return nil, tool.Errorf("the tenant has no search key")
	})

	address := netip.MustParseAddrPort(s.Listener.Addr().String())
	web, err := ssrf.New(ssrf.Policy{
		AllowedHosts: []string{address.Addr().String()}, Ports: []int{int(address.Port())}, AllowPrivateNetworks: true,
		Headers: http.Header{"Authorization": {"Bearer " + tokenOf("operator")}},
	})
	require.NoError(t, err)
	t.Cleanup(web.Close)
	free := tool.Policy{Approval: tool.Never, Timeout: rig.Patience, Repeatable: true}
	crm, err := mcp.Connect(t.Context(), mcp.Server{
		Name: "crm", URL: s.URL + "/mcp", Policy: free,
		Headers: http.Header{"Authorization": {"Bearer " + tokenOf("operator")}}, HeadersFor: headers,
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, crm.Close()) })
	box, err := sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true})
	require.NoError(t, err)
	files := store.Dir(t.TempDir())
	require.NoError(t, files.Init(t.Context()))

	tools := append(builtin.Files("", "", builtin.FilesOptions{RootFor: root, Workspace: true}, free),
		builtin.HTTPFetch("http_fetch", "", builtin.FetchOptions{Client: web, HeadersFor: headers, RootFor: root, Workspace: true}, free),
		builtin.WebSearchFor("web_search", "", provider, free),
		builtin.CodeExec("code_exec", "", builtin.CodeExecOptions{Sandbox: box, InputsFor: root, Workspace: true}, free),
	)
	return worker.Options{Tools: append(tools, crm.Tools()...), Store: files}
}
