package activities

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/tool"
)

func rootHolding(t *testing.T, files map[string]string) *confine.Root {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	root, err := confine.Open(dir, confine.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, root.Close()) })
	return root
}

// awkwardTexts take several pages of a share, and grow by different amounts as JSON.
func awkwardTexts(share int) map[string]string {
	texts := map[string]string{}
	for name, unit := range map[string]string{
		"prose":  "Line %d is plain.\n",
		"markup": "<<<<&&&&>>>>%d",
		"quotes": `""\\""\u003c%d`,
		"wide":   "日本😀é%d\u2028",
		"mixed":  "<a href=\"%d\">\t\n\n" + strings.Repeat("<", 300),
	} {
		var text strings.Builder
		for i := 0; text.Len() < share+2000; i++ {
			fmt.Fprintf(&text, unit, i)
		}
		texts[name] = text.String()
	}
	return texts
}

func readByPages(r *toolRig, path string) string {
	var text strings.Builder
	for next := (readArguments{Path: path}); ; {
		page, output := resultOf[confine.Excerpt](r, "read_file", next)
		require.NotEmpty(r.t, page.Text, "%.200s", output.Result)
		text.WriteString(page.Text)
		if !page.Truncated {
			return text.String()
		}
		next.Offset, next.Column = page.NextOffset, page.NextColumn
	}
}

func TestReadFilePagingLosesNothing(t *testing.T) {
	t.Parallel()
	for _, share := range shares() {
		texts := awkwardTexts(share)
		r := rigFor(t, Files("", "", rootHolding(t, texts), tool.Policy{})...)
		r.share = share
		for name, text := range texts {
			assert.True(t, text == readByPages(r, name), "%s at %d", name, share)
		}
	}
}

func TestAPageThatRedactionLengthensStillLeadsOn(t *testing.T) {
	root := rootHolding(t, map[string]string{"log": strings.Repeat("hunter22 ", 1000)})
	r := newToolRig(t, Options{Tools: Files("", "", root, tool.Policy{}), Secrets: []string{"hunter22"}})
	r.share = wire.MinResultBytes
	text := readByPages(r, "log")
	assert.Equal(t, 1000, strings.Count(text, "[redacted"))
	assert.NotContains(t, text, "hunter")
}

func TestListAndSearchFitTheirShare(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	var names []string
	for i := range 150 {
		names = append(names, fmt.Sprintf("%03d &&&&&&&&.html", i))
		files[names[i]] = `<p class="hit">`
	}
	r := rigFor(t, Files("hr", "", rootHolding(t, files), tool.Policy{})...)
	for _, r.share = range shares() {
		var listed []string
		for page := (confine.Listing{Truncated: true}); page.Truncated; {
			page, _ = resultOf[confine.Listing](r, "hr_list_files", listArguments{Offset: page.NextOffset})
			require.NotEmpty(t, page.Entries)
			for _, entry := range page.Entries {
				listed = append(listed, entry.Path)
			}
		}
		assert.Equal(t, names, listed)

		found, _ := resultOf[confine.Matches](r, "hr_search_files", grepArguments{Pattern: "hit"})
		require.NotEmpty(t, found.Matches)
		assert.Equal(t, len(found.Matches) < len(names), found.Truncated)
	}
}

func TestFileRefusalsAreResults(t *testing.T) {
	r := rigFor(t, Files("", "", rootHolding(t, map[string]string{".env": "A=1", "image": "\x00"}), tool.Policy{})...)
	assert.Contains(t, r.refusal("read_file", readArguments{Path: ".env"}), "path is not allowed")
	assert.Equal(t, "path is outside the allowed directory", r.refusal("read_file", readArguments{Path: "../x"}))
	assert.Contains(t, r.refusal("read_file", readArguments{Path: "image"}), "binary")
	assert.NotEmpty(t, r.refusal("search_files", grepArguments{Pattern: "("}))
}

func TestABuiltInToolCanBeRunDirectly(t *testing.T) {
	read := Files("", "", rootHolding(t, map[string]string{"a": "one\ntwo\n"}), tool.Policy{})[0]
	result, err := read.Run(t.Context(), json.RawMessage(`{"path":"a","limit":1}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"path":"a","text":"one\n","truncated":true,"next_offset":2}`, string(wire.Encode(result)))
}
