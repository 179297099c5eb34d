package openai

import (
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

const (
	maxChatCallID = 40
	// unsignedCall is Google's marker for a call that no Gemini model wrote.
	unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

// chatAssistant is an assistant message with the fields that compatible servers
// add. The SDK's type has no place for them.
type chatAssistant struct {
	Role    string `json:"role"`
	Content string `json:"content,omitempty"`
	chatReasoning
	ToolCalls []chatCall `json:"tool_calls,omitempty"`
}

// chatReasoning goes back under the name that it came by.
type chatReasoning struct {
	ReasoningContent *string           `json:"reasoning_content,omitempty"` // DeepSeek, llama.cpp
	Reasoning        string            `json:"reasoning,omitempty"`         // Ollama, vLLM
	Details          []reasoningDetail `json:"reasoning_details,omitempty"` // OpenRouter
	Extra            json.RawMessage   `json:"extra_content,omitempty"`     // Gemini
}

type chatCall struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function chatFunction    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (c *Chat) messages(req llm.Request) []sdk.ChatCompletionMessageParamUnion {
	var out []sdk.ChatCompletionMessageParamUnion
	if req.System != "" {
		out = append(out, sdk.SystemMessage(req.System))
	}
	// Many chat templates fail on two user messages in a row, so they are joined.
	var said []string
	flush := func() {
		if said != nil {
			out, said = append(out, sdk.UserMessage(strings.Join(said, "\n\n"))), nil
		}
	}
	for _, msg := range req.Messages {
		switch {
		case msg.Role == llm.RoleUser:
			said = append(said, provider.UserText(msg.Text))
		case msg.Role == llm.RoleTool:
			for _, result := range msg.Results {
				out = append(out, sdk.ToolMessage(result.Content, c.callID(result.CallID)))
			}
		case !isEmptyTurn(msg):
			flush()
			out = append(out, param.Override[sdk.ChatCompletionMessageParamUnion](c.assistant(msg)))
		}
	}
	flush()
	return out
}

func (c *Chat) assistant(msg llm.Message) chatAssistant {
	out := chatAssistant{Role: "assistant", Content: msg.Text}
	for _, part := range provider.Replay(msg, c.format).Parts {
		switch part.Kind {
		case provider.Opaque:
			// Reasoning that cannot be read is left out, like another model's.
			if json.Unmarshal(part.Data, &out.chatReasoning) != nil {
				out.chatReasoning = chatReasoning{}
			}
			if msg.Native.Stale {
				out.Details = slices.DeleteFunc(out.Details, reasoningDetail.coversConversation)
			}
		case provider.Call:
			out.ToolCalls = append(out.ToolCalls, chatCall{
				ID:       c.callID(part.Call.ID),
				Type:     "function",
				Function: chatFunction{Name: part.Call.Name, Arguments: part.Call.Arguments},
				Extra:    part.Data,
			})
		}
	}
	// Both services reject a turn without reasoning, even one that never had any.
	if c.dialect == dialectDeepSeek && out.ReasoningContent == nil {
		out.ReasoningContent = new("")
	}
	if c.dialect == dialectGemini && len(out.ToolCalls) > 0 && out.ToolCalls[0].Extra == nil {
		out.ToolCalls[0].Extra = json.RawMessage(unsignedCall)
	}
	return out
}

// callID leaves ids alone for compatible servers, some of which read a meaning
// into theirs.
func (c *Chat) callID(id string) string {
	if c.dialect == dialectOpenAI {
		return provider.CallID(id, maxChatCallID)
	}
	return id
}
