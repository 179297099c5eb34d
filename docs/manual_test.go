// Package docs holds the manual, and the tests that keep it true to the code.
package docs

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/daemon"
	"github.com/toolloop/toolloop/internal/app/starter"
	"github.com/toolloop/toolloop/internal/testkit/rig"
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
		if err == nil && entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".go") {
			all.WriteString(contents(t, path))
		}
		return err
	}))
	return oneLine(all.String())
}

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\r?\n(.*?)^```")
	codeSpan = regexp.MustCompile("`([^`]+)`")
)

func codeBlocks(page, language string) (blocks []string) {
	for _, match := range fenced.FindAllStringSubmatch(page, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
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

func TestGoSnippetsAreCodeThatCompiles(t *testing.T) {
	source := goSource(t)
	var snippets []string
	for _, page := range pages(t) {
		snippets = append(snippets, codeBlocks(page, "go")...)
	}
	require.NotEmpty(t, snippets)
	for _, snippet := range snippets {
		assert.True(t, strings.Contains(source, oneLine(snippet)), "no Go file holds:\n%s", snippet)
	}
}

// pages are the README and the manual, by path.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, path := range rig.Manual(t) {
		all[path] = contents(t, path)
	}
	return all
}

func prose(page string) string { return fenced.ReplaceAllString(page, "") }

// anchors are the fragments that GitHub makes of a page's headings.
func anchors(page string) (all []string) {
	dropped := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(page), -1) {
		all = append(all, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func TestRelativeLinksResolve(t *testing.T) {
	link, found := regexp.MustCompile(`\]\(([^):]+)\)`), 0
	for path, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(page), -1) {
			found++
			file, fragment, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(path), cmp.Or(file, filepath.Base(path)))
			if _, err := os.Stat(target); assert.NoError(t, err, path) && fragment != "" {
				assert.Contains(t, anchors(contents(t, target)), fragment, "%s links to %s", path, match[1])
			}
		}
	}
	assert.Positive(t, found)
}

// typed takes the prompts out of samples that show a session.
func typed(sessions []string) (scripts []string) {
	for _, session := range sessions {
		scripts = append(scripts, regexp.MustCompile(`(?m)^\$ `).ReplaceAllString(session, ""))
	}
	return scripts
}

func TestShellLinesParse(t *testing.T) {
	// A call starts a line or a $(...), and ends at a comment or an operator.
	call := regexp.MustCompile(`(?m)(?:^|\$\(|&& |\| )(?:\w+=\S* )*(?:bin/)?((?:starter|worker|make)\b(?:"[^"]*"|'[^']*'|[^"'#&|;<>)\n])*)`)
	word, found := regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`), 0
	unquote := strings.NewReplacer(`"`, "", "'", "")
	manual, dir := pages(t), t.TempDir()
	rig.WriteFile(t, dir, "data/sales.csv", "") // --attach looks for its file while it is parsed.
	t.Chdir(dir)
	for path, page := range manual {
		for _, block := range append(codeBlocks(page, "sh"), typed(codeBlocks(page, "console"))...) {
			for _, match := range call.FindAllStringSubmatch(strings.ReplaceAll(block, "\\\n", " "), -1) {
				found++
				words := word.FindAllString(match[1], -1)
				for i := range words {
					words[i] = unquote.Replace(words[i])
				}
				if words[0] == "make" {
					assertTargets(t, path, words[1:])
					continue
				}
				root := program(words[0])
				dryRun := func(*cobra.Command, []string) error { return nil }
				for _, cmd := range append(root.Commands(), root) {
					cmd.RunE = dryRun
				}
				root.SetArgs(words[1:])
				root.SilenceErrors, root.SilenceUsage = true, true
				assert.NoError(t, root.Execute(), "%s: %s", path, match[1])
			}
		}
	}
	assert.Positive(t, found)
}

// A sentence may leave out a command's arguments, so only its names are checked.
func TestCommandsNamedInProseExist(t *testing.T) {
	found := 0
	for path, page := range pages(t) {
		for _, span := range codeSpan.FindAllStringSubmatch(prose(page), -1) {
			words := strings.Fields(strings.TrimPrefix(span[1], "bin/"))
			if len(words) < 2 {
				continue
			}
			switch words[0] {
			case "make":
				assertTargets(t, path, words[1:])
			case "starter", "worker":
				found++
				cmd, rest, err := program(words[0]).Find(words[1:])
				require.NoError(t, err, "%s: %s", path, span[0])
				for _, word := range rest {
					if name, isFlag := strings.CutPrefix(word, "--"); isFlag {
						assert.NotNil(t, cmd.Flag(name), "%s: %s", path, span[0])
					}
				}
			}
		}
	}
	assert.Positive(t, found)
}

func TestEveryCommandAndFlagIsInTheManual(t *testing.T) {
	page := contents(t, "reference/commands.md")
	root := program("starter")
	for _, cmd := range append(root.Commands(), root, program("worker")) {
		assert.True(t, strings.Contains(page, "`"+cmd.Name()), cmd.Name())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			assert.True(t, regexp.MustCompile("--"+flag.Name+"[ `]").MatchString(page), "--%s", flag.Name)
		})
	}
}

// program is made anew for each line, since a command keeps the flags that it has parsed.
func program(name string) *cobra.Command {
	if name == "worker" {
		return daemon.Command()
	}
	return starter.Command()
}

func assertTargets(t *testing.T, path string, words []string) {
	makefile := contents(t, filepath.Join(rig.Root(), "Makefile"))
	for _, word := range words {
		if !strings.Contains(word, "=") {
			assert.True(t, strings.Contains(makefile, "\n"+word+":"), "%s: there is no make target %s", path, word)
		}
	}
}
