package callview

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/viewtest"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
)

func TestMarkdownOfAProgram(t *testing.T) {
	markdown, whole := Markdown(json.RawMessage(`{"code":"a = 1\nprint(a)\n","inputs":["x.csv"],"language":"python"}`), 1<<10)
	assert.True(t, whole)
	assert.Equal(t, "inputs: `[\"x.csv\"]` · language: `\"python\"`\n\ncode, 2 lines:\n\n```python\na = 1\nprint(a)\n```\n\n", markdown)
}

func TestMarkdownTellsOfCodeOutOfSight(t *testing.T) {
	for code, label := range map[string]string{
		"ls": "code:",
		"ls" + strings.Repeat(" ", 200) + "; rm x":  "code, **208 columns wide (scroll right)**:",
		"ls" + strings.Repeat("\t", 20) + "; rm x":  "code, **166 columns wide (scroll right)**:",
		"ls" + strings.Repeat("\n", 200) + "rm x\n": "code, 201 lines:",
	} {
		markdown, _ := Markdown(wire.Encode(map[string]string{"code": code}), math.MaxInt)
		first, _, _ := strings.Cut(markdown, "\n")
		assert.Equal(t, label, first)
	}
}

func TestMarkdownShowsTheStartOfWhatItCuts(t *testing.T) {
	for _, filler := range []string{"x", "\x1b", "`", "é"} {
		markdown, whole := Markdown(wire.Encode(map[string]string{"code": "first " + strings.Repeat(filler, 900)}), 800)
		assert.False(t, whole)
		assert.Contains(t, markdown, "first ")
		assert.InDelta(t, 795, len(markdown), 5)
	}
}

func TestHostileArgumentsAreShownAsTextOrReportedCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	outcomes := map[bool]int{}
	for range 2000 {
		arguments := map[string]string{}
		for range 1 + random.IntN(4) {
			names := []string{"code", "language", "mailto", "www", "a_b", viewtest.Hostile(random) + "!", viewtest.Hostile(random) + "``"}
			arguments[names[random.IntN(len(names))]] = viewtest.Hostile(random)
		}
		maxBytes := random.IntN(1200)
		markdown, whole := Markdown(wire.Encode(arguments), maxBytes)
		outcomes[whole]++
		require.LessOrEqual(t, len(markdown), maxBytes)
		for renderer, page := range viewtest.Render(t, markdown+"The end.\n") {
			require.False(t, page.Escaped(), "%s:\n%s", renderer, markdown)
			require.Contains(t, page.Prose, "The end.", "%s:\n%s", renderer, markdown)
			if !whole {
				continue
			}
			for name, value := range arguments {
				require.True(t, strings.Contains(page.Prose, name) || inSpan(page, name), "%s lacks %q:\n%s", renderer, name, markdown)
				require.True(t, inBlock(page, value) || inSpan(page, wire.PlainJSON(wire.Encode(value))), "%s lacks %q:\n%s", renderer, value, markdown)
			}
		}
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 200)
}

func TestHostileTextEscapesAPlainFence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	escapes := map[string]bool{}
	for range 200 {
		for renderer, page := range viewtest.Render(t, "```\n"+viewtest.Hostile(random)+"\n```\n") {
			escapes[renderer] = escapes[renderer] || page.Escaped()
		}
	}
	assert.Equal(t, map[string]bool{"CommonMark": true, "Web UI": true}, escapes)
}

func inSpan(page viewtest.Page, s string) bool {
	s = strings.NewReplacer("\n", "<U+000A>", "\t", "<U+0009>").Replace(text.Visible(s))
	return strings.Contains(strings.Join(page.Spans, "\n"), strings.Trim(s, " "))
}

func inBlock(page viewtest.Page, s string) bool {
	return strings.Contains(strings.Join(page.Blocks, ""), text.Visible(s))
}
