package openai

import (
	"encoding/json"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

// chatChunk is a stream's chunk or a whole completion, as compatible servers
// really write them. The SDK's types and accumulator lose their extra fields,
// and read a missing index as 0.
type chatChunk struct {
	Choices []struct {
		Delta        chatDelta  `json:"delta"`
		Message      *chatDelta `json:"message"`
		FinishReason string     `json:"finish_reason"`
	} `json:"choices"`
	Model       string     `json:"model"`
	Fingerprint string     `json:"system_fingerprint"`
	Usage       *chatUsage `json:"usage"`
	Timings     struct {
		Cached int `json:"cache_n"` // llama.cpp
	} `json:"timings"`
}

type chatDelta struct {
	Content chatContent `json:"content"`
	Refusal string      `json:"refusal"`
	chatReasoning
	ToolCalls []callDelta `json:"tool_calls"`
}

type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string        `json:"name"`
		Arguments chatArguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// chatContent is a string, or a list of parts of which some are text.
type chatContent string

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	*c = chatContent(text.String())
	return err
}

// chatArguments is JSON text in a string or, from some builds of llama.cpp, the
// JSON itself.
type chatArguments string

func (a *chatArguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || isNull(data) {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = chatArguments(data)
	return nil
}

func isNull(data json.RawMessage) bool { return len(data) == 0 || string(data) == "null" }

type chatUsage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	CacheHits     int `json:"prompt_cache_hit_tokens"`     // DeepSeek
	CacheCreation int `json:"cache_creation_input_tokens"` // LiteLLM
	Details       struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

func (c chatChunk) usage() *llm.Usage {
	u := c.Usage
	return &llm.Usage{
		InputTokens: u.Prompt,
		// Gemini counts thinking only in the total.
		OutputTokens:     max(u.Completion, u.Total-u.Prompt),
		CachedTokens:     max(u.Details.Cached, u.CacheHits, c.Timings.Cached),
		CacheWriteTokens: max(u.Details.CacheWrite, u.CacheCreation),
	}
}
