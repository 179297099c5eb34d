package search

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

// searxSettings replaces the packaged settings whole, so the only engines are
// these two, on loopback. The operator has switched the second off.
const searxSettings = `
general: {debug: false, instance_name: test}
brand: {}
search: {safe_search: 0, autocomplete: "", default_lang: "", ban_time_on_fail: 0, max_ban_time_on_fail: 0}
server: {port: %[1]d, bind_address: 127.0.0.1, secret_key: test, base_url: false, http_protocol_version: "1.0"}
ui:
  static_path: /usr/share/python3-searx/static
  templates_path: /usr/share/python3-searx/templates
  default_theme: oscar
outgoing: {request_timeout: 15.0}
locales: {en: English}
doi_resolvers: {local: "%[2]s"}
default_doi_resolver: local
engines:
  - &web
    name: web
    shortcut: web
    engine: json_engine
    categories: general
    enable_http: true
    search_url: "%[2]s/web?q={query}"
    results_query: hits
    url_query: link
    title_query: name
    content_query: text
  - <<: *web
    name: staff
    shortcut: staff
    disabled: true
    search_url: "%[2]s/staff?q={query}"
`

// startSearx runs Debian's searx in front of the engine, and returns its URL.
func startSearx(t *testing.T, engine http.HandlerFunc) string {
	program := need.Program(t, "searx-run")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	engineURL := serve(t, engine)
	require.NoError(t, free.Close())

	dir := t.TempDir()
	settings := filepath.Join(dir, "settings.yml")
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, searxSettings, free.Addr().(*net.TCPAddr).Port, engineURL), 0o600))
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	cmd.Env = []string{"SEARX_SETTINGS_PATH=" + settings, "HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	}, time.Minute, 50*time.Millisecond, "searx did not start")
	return "http://" + free.Addr().String()
}

func TestRealSearx(t *testing.T) {
	base := startSearx(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.FormValue("q"); query {
		case "broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "nothing":
			fmt.Fprint(w, `{"hits": []}`)
		case "pages":
			fmt.Fprint(w, `{"hits": [
				{"link": "ftp://files.example/", "name": "Files", "text": "dropped"},
				{"link": "https://one.example/", "name": "One &amp; only", "text": "The <b>first</b>\n page, 日本"},
				{"link": "https://two.example/", "name": "Two", "text": "The second"},
				{"link": "https://three.example/", "name": "Three", "text": "The third"}]}`)
		default:
			fmt.Fprintf(w, `{"hits": [{"link": "https://echo.example/", "name": %q, "text": %q}]}`, r.URL.Path, query)
		}
	})
	provider, err := NewSearXNG(base)
	require.NoError(t, err)

	t.Run("results", func(t *testing.T) {
		results, err := provider.Search(t.Context(), "pages", 2)
		require.NoError(t, err)
		assert.Equal(t, []Result{
			{Title: "One & only", URL: "https://one.example/", Snippet: "The first page, 日本"},
			{Title: "Two", URL: "https://two.example/", Snippet: "The second"},
		}, results)
	})
	t.Run("no results", func(t *testing.T) {
		results, err := provider.Search(t.Context(), "nothing", 5)
		require.NoError(t, err)
		assert.Equal(t, []Result{}, results)
	})
	t.Run("a query cannot pick an engine", func(t *testing.T) {
		for query, searched := range map[string]string{
			"!staff pay": `"!staff" pay`, "pay\u001f?staff": `pay "?staff"`, "!!g pay": `"!!g" pay`,
			":fr pay": `":fr" pay`, "pay & engines=staff": "pay & engines=staff",
		} {
			results, err := provider.Search(t.Context(), query, 5)
			require.NoError(t, err, query)
			assert.Equal(t, []Result{{Title: "/web", URL: "https://echo.example/", Snippet: searched}}, results)
		}
		unguarded, err := provider.endpoint.get(t.Context(), map[string][]string{"q": {"!staff pay"}, "format": {"json"}}, http.Header{})
		require.NoError(t, err)
		assert.Contains(t, string(unguarded.body), `"/staff"`, "unquoted, the word reaches the engine that is switched off")
	})
	t.Run("failed engines", func(t *testing.T) {
		_, err := provider.Search(t.Context(), "broken", 5)
		requireError(t, err, "the search engines failed", true)
		assert.ErrorContains(t, asError(t, err).Cause(), `"web"`)
	})
}
