// Package docs holds the manual, and the tests that keep it true to the code.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func contents(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// goSource is all of the repository's Go code, with its white space evened out.
func goSource(t *testing.T) string {
	var all strings.Builder
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".go") {
			all.WriteString(contents(t, path))
		}
		return err
	}))
	return oneLine(all.String())
}

func goBlocks(page string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```go\r?\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestTheThreatModelNamesRealTests(t *testing.T) {
	source := goSource(t)
	named := regexp.MustCompile("`((?:Test|Fuzz)\\w+)([^`]*)`").FindAllStringSubmatch(contents(t, "threat-model.md"), -1)
	require.NotEmpty(t, named)
	for _, match := range named {
		assert.True(t, strings.Contains(source, "func "+match[1]+"("), "there is no %s", match[1])
		for _, subtest := range strings.Split(match[2], "/")[1:] {
			assert.True(t, strings.Contains(source, `"`+strings.ReplaceAll(subtest, "_", " ")+`"`), "there is no %s", match[0])
		}
	}
}

func TestTheLibrarysSnippetsAreCodeThatCompiles(t *testing.T) {
	source, snippets := goSource(t), goBlocks(contents(t, "library.md"))
	require.NotEmpty(t, snippets)
	for _, snippet := range snippets {
		assert.True(t, strings.Contains(source, oneLine(snippet)), "no Go file holds:\n%s", snippet)
	}
}
