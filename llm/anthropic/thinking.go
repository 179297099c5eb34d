package anthropic

import (
	"fmt"
	"regexp"
	"strconv"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/toolloop/toolloop/llm"
)

// displayUpdates makes thinking blocks hold the model's notes before tool
// calls, and none of its reasoning. It needs updatesBeta.
const (
	displayUpdates = sdk.ThinkingConfigAdaptiveDisplay(sdk.BetaThinkingConfigAdaptiveDisplayUpdates)
	updatesBeta    = sdk.AnthropicBetaThinkingDisplayUpdates2026_08_18
)

// claudeName also matches inside a platform's name for a model, such as
// us.anthropic.claude-sonnet-5-5-v1:0 or claude-opus-4-5@20251101.
var claudeName = regexp.MustCompile(`claude-([a-z]+)(?:-(\d)\b(?:[-.](\d)\b)?)?`)

// claude is a model as far as its name tells. It is zero for any other name.
type claude struct {
	family string
	// version is 55 for 5.5.
	version int
}

func parseName(name string) claude {
	match := claudeName.FindStringSubmatch(name)
	if match == nil {
		return claude{}
	}
	// A part that is absent reads as 0.
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3])
	return claude{family: match[1], version: 10*major + minor}
}

// notesAreThinking reports whether the notes that the model writes before its
// tool calls come as thinking blocks rather than as text.
func (c claude) notesAreThinking() bool {
	switch c.family {
	case "sonnet", "opus":
		return c.version >= 55
	case "fable":
		return true
	case "mythos":
		return c.version >= 51
	}
	return false
}

func (c claude) alwaysThinks() bool {
	return c.family == "fable" || c.family == "mythos" || (c.family == "opus" && c.version >= 55)
}

// defaultMaxTokens is sent when no limit is set, because the API requires one.
// From version 5 a model thinks unasked, and that counts towards the limit.
func (c claude) defaultMaxTokens() int {
	if c.version >= 50 {
		return 64000
	}
	return 32000
}

// thinking returns the setting that gives the effort asked for and shows the model's notes.
func (c claude) thinking(opts llm.Options) (config sdk.ThinkingConfigParamUnion, err error) {
	switch off := opts.ReasoningEffort == "none"; {
	case off && c.alwaysThinks():
		err = fmt.Errorf("%s cannot turn thinking off; set the reasoning effort to low instead of none", opts.Model)
	case off && c.notesAreThinking():
		config.OfBetweenTools = new(sdk.NewThinkingConfigBetweenToolsParam())
	case off:
		config.OfDisabled = new(sdk.NewThinkingConfigDisabledParam())
	case c.notesAreThinking():
		config.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: displayUpdates}
	case opts.ReasoningEffort != "":
		config.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
	}
	return config, err
}
