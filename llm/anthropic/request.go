package anthropic

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

const maxCallID = 128

// prefix is a digest of what a thinking block's signature covers: the system
// prompt, the tools and all earlier messages. Each turn keeps the digest that it
// was written under. Where that no longer matches, its thinking is left out,
// since sending it would fail this step and every later one.
type prefix struct{ digest hash.Hash }

func (p prefix) add(values ...any) {
	// A value that cannot be encoded fails the request itself.
	_ = json.NewEncoder(p.digest).Encode(values)
}

func (p prefix) String() string { return hex.EncodeToString(p.digest.Sum(nil)[:8]) }

// params returns the request, and the binding of the turn that will answer it.
func (m *Model) params(req llm.Request) (sdk.MessageNewParams, string, error) {
	params := m.settings
	tools := req.Tools
	if len(tools) == 0 {
		// Calls in the history need their tools declared, even if none may be used.
		if tools = calledTools(req.Messages); len(tools) > 0 {
			params.ToolChoice.OfNone = new(sdk.NewToolChoiceNoneParam())
		}
	}
	for _, tool := range tools {
		schema, err := provider.Schema(tool)
		if err != nil {
			return params, "", err
		}
		declared := &sdk.ToolParam{Name: tool.Name, InputSchema: param.Override[sdk.ToolInputSchemaParam](schema)}
		if tool.Description != "" {
			declared.Description = sdk.String(tool.Description)
		}
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: declared})
	}
	// A cache mark before the messages lets runs share this part, and outlasts compaction.
	if strings.TrimSpace(req.System) != "" {
		params.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	} else if len(tools) > 0 {
		params.Tools[len(tools)-1].OfTool.CacheControl = sdk.NewCacheControlEphemeralParam()
	}

	before := prefix{sha256.New()}
	before.add(req.System, tools)
	for i, msg := range req.Messages {
		switch msg.Role {
		case llm.RoleUser:
			before.add(msg.Role, msg.Text)
			params.Messages = append(params.Messages, sdk.NewUserMessage(sdk.NewTextBlock(provider.UserText(msg.Text))))
		case llm.RoleTool:
			before.add(msg.Role, msg.Results)
			params.Messages = append(params.Messages, resultsMessage(msg.Results))
		case llm.RoleAssistant:
			// The API rejects a turn that it is to continue if that ends in white space.
			if i == len(req.Messages)-1 || req.Messages[i+1].Role == llm.RoleAssistant {
				msg.Text = strings.TrimRightFunc(msg.Text, unicode.IsSpace)
			}
			if parts := m.replay(msg, before.String()); len(parts) > 0 {
				before.add(msg.Role, parts)
				params.Messages = append(params.Messages, assistantMessage(parts))
			}
		}
	}
	return params, before.String(), nil
}

func calledTools(messages []llm.Message) []llm.Tool {
	var tools []llm.Tool
	seen := map[string]bool{}
	for _, msg := range messages {
		for _, call := range msg.Calls {
			if name := provider.ToolName(call.Name); !seen[name] {
				seen[name] = true
				tools = append(tools, llm.Tool{Name: name})
			}
		}
	}
	return tools
}

// replay returns the parts of a turn that the API will take back.
func (m *Model) replay(msg llm.Message, binding string) []provider.Part {
	turn := provider.Replay(msg, m.format)
	void := turn.Binding != binding || msg.Native.Stale
	// Without its blank text the turn would end in thinking, which is rejected too.
	if msg.Text != "" && strings.TrimSpace(msg.Text) == "" && len(msg.Calls) == 0 {
		void = true
	}
	return slices.DeleteFunc(turn.Parts, func(part provider.Part) bool {
		return (void && isThinking(part)) || (part.Kind == provider.Text && strings.TrimSpace(part.Text) == "")
	})
}

func isThinking(part provider.Part) bool {
	var block struct {
		Type string `json:"type"`
	}
	return json.Unmarshal(part.Data, &block) == nil && (block.Type == "thinking" || block.Type == "redacted_thinking")
}

func assistantMessage(parts []provider.Part) sdk.MessageParam {
	blocks := make([]sdk.ContentBlockParamUnion, len(parts))
	for i, part := range parts {
		switch part.Kind {
		case provider.Text:
			blocks[i] = sdk.NewTextBlock(part.Text)
		case provider.Call:
			blocks[i] = sdk.NewToolUseBlock(provider.CallID(part.Call.ID, maxCallID), json.RawMessage(part.Call.Arguments), part.Call.Name)
		case provider.Opaque:
			blocks[i] = param.Override[sdk.ContentBlockParamUnion](part.Data)
		}
	}
	return sdk.NewAssistantMessage(blocks...)
}

func resultsMessage(results []llm.Result) sdk.MessageParam {
	blocks := make([]sdk.ContentBlockParamUnion, len(results))
	for i, result := range results {
		blocks[i] = sdk.NewToolResultBlock(provider.CallID(result.CallID, maxCallID), provider.UserText(result.Content), result.Failed)
	}
	return sdk.NewUserMessage(blocks...)
}
