package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

// unwrapParallel replaces OpenAI's internal tool for several calls at once,
// which its models sometimes let out, by the calls that it holds.
func unwrapParallel(parts []provider.Part, offered []llm.Tool) []provider.Part {
	var out []provider.Part
	for _, part := range parts {
		var wrapper struct {
			Uses []struct {
				Name      string          `json:"recipient_name"`
				Arguments json.RawMessage `json:"parameters"`
			} `json:"tool_uses"`
		}
		name := part.Call.Name
		if strings.TrimPrefix(name, "multi_tool_use.") != "parallel" ||
			slices.ContainsFunc(offered, func(tool llm.Tool) bool { return tool.Name == name }) ||
			json.Unmarshal([]byte(part.Call.Arguments), &wrapper) != nil || len(wrapper.Uses) == 0 {
			out = append(out, part)
			continue
		}
		for _, use := range wrapper.Uses {
			part.Call.Name, part.Call.Arguments = strings.TrimPrefix(use.Name, "functions."), string(use.Arguments)
			out = append(out, part)
			// Only the first call keeps the wrapper's ids, which must stay unique.
			part.Call.ID, part.Data = "", nil
		}
	}
	return out
}
