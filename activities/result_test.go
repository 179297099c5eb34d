package activities

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/tool"
)

func fixedTool(result string, policy tool.Policy) *tool.Tool {
	return tool.New("fixed", "", func(context.Context, struct{}) (string, error) { return result, nil }, policy)
}

// sampleToken is in two parts so that no scanner takes it for a leak.
const sampleToken = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"

func TestDefaultResultGuardsAndTheirSwitches(t *testing.T) {
	const hidden, own = "\U000E0041", "our-own-key"
	for name, c := range map[string]struct {
		options Options
		left    []string
	}{
		"defaults":       {Options{}, nil},
		"keep invisible": {Options{KeepInvisibleText: true}, []string{hidden}},
		"keep secrets":   {Options{KeepSecrets: true}, []string{sampleToken, own}},
	} {
		c.options.Secrets = []string{own}
		c.options.Tools = []*tool.Tool{fixedTool("a"+hidden+" "+sampleToken+" "+own, tool.Policy{})}
		got, _ := resultOf[struct{ Result string }](newToolRig(t, c.options), "fixed", struct{}{})
		var left []string
		for _, part := range []string{hidden, sampleToken, own} {
			if strings.Contains(got.Result, part) {
				left = append(left, part)
			}
		}
		assert.Equal(t, c.left, left, name)
	}
}

func TestAResultThatAGuardBlocksIsWithheld(t *testing.T) {
	for want, check := range map[string]guard.Func{
		"the tool ran, but its result was withheld: not for you": func(context.Context, guard.Subject) (guard.Verdict, error) {
			return guard.Block("not for you"), nil
		},
		"the tool ran, but its result was withheld: blocked because a guard failed": func(context.Context, guard.Subject) (guard.Verdict, error) {
			return guard.Pass(), assert.AnError
		},
	} {
		r := newToolRig(t, Options{Tools: []*tool.Tool{fixedTool("salaries", tool.Policy{})}, Guards: guard.Set{ToolResult: guard.Chain{check}}})
		assert.Equal(t, want, r.refusal("fixed", struct{}{}))
	}
}

func TestAResultThatCannotPageIsCutAndSaysSo(t *testing.T) {
	r := rigFor(t, fixedTool(strings.Repeat(`<"é`, 40_000), tool.Policy{}))
	for _, r.share = range shares() {
		got, output := resultOf[struct {
			Truncated bool
			Partial   string
		}](r, "fixed", struct{}{})
		assert.True(t, got.Truncated)
		assert.True(t, strings.HasPrefix(got.Partial, `{"result":"<\"é<`))
		assert.Greater(t, recordedSize(output.Result), r.share*3/4)
	}
	assert.Contains(t, rigFor(t, fixedTool(strings.Repeat("a", maxRawResultBytes), tool.Policy{})).refusal("fixed", struct{}{}), "ask for less")
}

const unclosedSample = `{"a":[1,{"b\"]":"x,\\\u00e9}"},[],true],"c":{"d":null},"e":"end"}`

func TestEveryStartOfAnObjectClosesToAnObject(t *testing.T) {
	for end := 1; end < len(unclosedSample); end++ {
		closed := closeJSON(unclosedSample[:end])
		require.True(t, json.Valid(closed), "%s", closed)
		require.True(t, strings.HasPrefix(unclosedSample, strings.TrimRight(string(closed), `"]}`)), "%s", closed)
	}
	assert.Equal(t, `{"a":[1,{"b\"]":"x,\\"}]}`, string(closeJSON(`{"a":[1,{"b\"]":"x,\\\u00`)))
	assert.Equal(t, `"text"`, string(closeJSON(`"text`)))
}

func FuzzCloseJSON(f *testing.F) {
	for _, seed := range []string{unclosedSample[:20], `]`, `[{"a":`, `"\`, `tru`, `{]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) { require.True(t, json.Valid(closeJSON(start))) })
}
