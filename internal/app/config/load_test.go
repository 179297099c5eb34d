package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolloop/toolloop/tool"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := parse([]byte(text), "/etc/toolloop")
	require.NoError(t, err, text)
	return config
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	data, err := os.ReadFile(path)
	require.NoError(tb, err)
	return string(data)
}

func TestSample(t *testing.T) {
	config, err := Load("testdata/sample.yaml")
	require.NoError(t, err)
	dir, err := filepath.Abs("testdata")
	require.NoError(t, err)

	assert.Equal(t, "toolloop", config.TaskQueue)
	assert.Equal(t, Model{Provider: OpenAIChat, Name: "qwen3", BaseURL: "http://127.0.0.1:11434/v1", APIKeyEnv: openAIKey, ContextTokens: 128000}, config.Model.Value)
	assert.Equal(t, 1000, config.Limits.Value.MaxSteps)
	files := &Files{Root: Path(filepath.Join(dir, "docs"))}
	assert.Equal(t, Tools{
		{Name: "http_fetch", Line: 11, Spec: &Fetch{AllowedHosts: []string{"docs.python.org", "*.readthedocs.io"}, DeniedHosts: []string{}, HTTPSOnly: true, Ports: []int{80, 443}}},
		{Name: "files", Line: 17, Spec: files},
		{Name: "web_search", Line: 19, Spec: &Search{Provider: SearXNG, URL: "http://127.0.0.1:8888"}},
		{Name: "code_exec", Line: 22, Common: Common{Approval: tool.Always, Timeout: Duration(10 * time.Second)}, Spec: &Code{
			Sandbox: Docker, Images: map[string]string{"python": "python:3.13-slim"}, OutputDir: Path(filepath.Join(dir, "out")), MemoryMB: 256, Warm: new(2), Inputs: files,
		}},
		{Name: "wiki", Line: 30, Common: Common{Type: "http_fetch"}, Spec: &Fetch{
			AllowedHosts: []string{"wiki.corp.example"}, AllowedCIDRs: []netip.Prefix{netip.MustParsePrefix("10.20.0.0/16")},
		}},
		{Name: "tracker", Line: 35, Spec: &MCP{Command: []string{"tracker-mcp", "--stdio"}, Dir: Path(dir)}},
	}, config.Tools)
}

func TestAKeyWithNothingUnderItIsOn(t *testing.T) {
	config := mustParse(t, "metrics:\ntools:\n  http_fetch:\n  web_search: {}\n  code_exec: ~\n  mcp:\n")
	assert.Equal(t, Section[Metrics]{Value: Metrics{Listen: "127.0.0.1:9464"}, On: true, Line: 1}, config.Metrics)
	assert.Equal(t, Tools{
		{Name: "http_fetch", Line: 3, Spec: &Fetch{}},
		{Name: "web_search", Line: 4, Spec: &Search{Provider: SearXNG, URL: "http://127.0.0.1:8888"}},
		{Name: "code_exec", Line: 5, Spec: &Code{Sandbox: Docker}},
	}, config.Tools)

	for _, empty := range []string{"", "# nothing yet\n", "---\n", "tools:\n"} {
		assert.Equal(t, &Config{TaskQueue: "toolloop"}, mustParse(t, empty))
	}
}

func TestPaths(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for written, want := range map[string]string{
		"docs":      "/etc/toolloop/docs",
		".":         "/etc/toolloop",
		"../shared": "/etc/shared",
		"2024":      "/etc/toolloop/2024",
		"~docs":     "/etc/toolloop/~docs",
		"~/notes":   filepath.Join(home, "notes"),
		`"~"`:       home,
		home:        home,
	} {
		config := mustParse(t, "tools:\n  files:\n    root: "+written)
		assert.Equal(t, Path(filepath.FromSlash(want)), config.Tools[0].Spec.(*Files).Root, written)
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	tools := mustParse(t, `
tools:
  wiki: &inside
    type: http_fetch
    allowed_hosts: &hosts [wiki.example]
    https_only: true
    attempts: &few 2
  copy: *inside
  tracker:
    allowed_hosts: [tracker.example]
    <<: *inside
  http_fetch: {denied_hosts: *hosts, attempts: *few}
`).Tools
	require.Len(t, tools, 4)
	assert.Equal(t, tools[0].Spec, tools[1].Spec)
	assert.Equal(t, &Fetch{AllowedHosts: []string{"tracker.example"}, HTTPSOnly: true}, tools[2].Spec)
	assert.Equal(t, &Fetch{DeniedHosts: []string{"wiki.example"}}, tools[3].Spec)
	for _, each := range tools {
		assert.Equal(t, 2, each.Attempts, each.Name)
	}
}

func TestSchemaBecomesJSON(t *testing.T) {
	spec := mustParse(t, `
tools:
  refund:
    type: workflow
    task_queue: billing
    schema: {type: object, properties: {cents: {type: integer, maximum: 9007199254740993, default: null}}}
`).Tools[0].Spec.(*Existing)
	assert.True(t, spec.IsWorkflow)
	assert.Equal(t, `{"properties":{"cents":{"default":null,"maximum":9007199254740993,"type":"integer"}},"type":"object"}`, string(spec.Schema))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := strings.Replace(read(t, "testdata/sample.yaml"), "qwen3", "café", 1)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	legacy, err := charmap.Windows1252.NewEncoder().String(clean)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"byte-order mark":  "\uFEFF" + clean,
		"UTF-16":           utf16,
		"Windows-1252":     legacy,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n"),
		"no final newline": strings.TrimSpace(clean),
		"closing marker":   clean + "---\n",
		"no-break spaces":  strings.ReplaceAll(clean, " ", "\u00A0"),
		"values in quotes": strings.NewReplacer("128000", `"128000"`, "443", `'443'`, "only: true", `only: "true"`, "warm: 2", `warm: "2"`).Replace(clean),
		"yes and no":       strings.NewReplacer("only: true", "only: yes", "networks: false", "networks: no").Replace(clean),
	} {
		assert.Equal(t, mustParse(t, clean), mustParse(t, saved), name)
	}
}

func TestEveryConfigurationInTheManualLoads(t *testing.T) {
	_, err := Load("../../../deploy/toolloop.yaml")
	require.NoError(t, err)

	pages, err := filepath.Glob("../../../docs/*.md")
	require.NoError(t, err)
	top, err := filepath.Glob("../../../*.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?ms)^ *```ya?ml *\n(.*?)^ *```")
	found := 0
	for _, page := range append(pages, top...) {
		for _, match := range block.FindAllStringSubmatch(read(t, page), -1) {
			_, err := parse([]byte(match[1]), "/etc/toolloop")
			assert.NoError(t, err, "%s:\n%s", page, match[1])
			found++
		}
	}
	assert.Positive(t, found)
}

func TestTheManualNamesEveryKey(t *testing.T) {
	manual := read(t, "../../../docs/configuration.md") + read(t, "../../../docs/models.md")
	sources, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var code string
	for _, source := range sources {
		code += read(t, source)
	}
	tags := regexp.MustCompile(`yaml:"(\w+)"`).FindAllStringSubmatch(code, -1)
	require.NotEmpty(t, tags)
	for _, tag := range tags {
		assert.True(t, strings.Contains(manual, "`"+tag[1]+"`"), tag[1])
	}
}
