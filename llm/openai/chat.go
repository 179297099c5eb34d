package openai

import (
	"context"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

// Chat is a model behind a Chat Completions endpoint.
type Chat struct {
	endpoint *provider.Endpoint
	service  sdk.ChatCompletionService
	settings sdk.ChatCompletionNewParams
	format   string
	dialect  dialect
}

// dialect is a service that needs something which the others would reject.
type dialect int

const (
	dialectCommon dialect = iota
	dialectOpenAI
	dialectDeepSeek
	dialectGemini
	dialectOpenRouter
)

func dialectOf(host string) dialect {
	under := func(domain string) bool { return strings.HasSuffix("."+strings.ToLower(host), "."+domain) }
	switch {
	case under("openai.com"), under("openai.azure.com"), under("cognitiveservices.azure.com"):
		return dialectOpenAI
	case under("deepseek.com"):
		return dialectDeepSeek
	case under("generativelanguage.googleapis.com"):
		return dialectGemini
	case under("openrouter.ai"):
		return dialectOpenRouter
	}
	return dialectCommon
}

// NewChat returns a model that is called at BaseURL + "/chat/completions".
func NewChat(opts llm.Options) (*Chat, error) {
	endpoint, options, err := connect(opts)
	if err != nil {
		return nil, err
	}
	dialect := dialectOf(endpoint.URL.Hostname())
	return &Chat{
		endpoint: endpoint,
		service:  sdk.NewChatCompletionService(options...),
		settings: chatSettings(opts, dialect),
		format:   provider.Format("openai-chat", opts.Model),
		dialect:  dialect,
	}, nil
}

func chatSettings(opts llm.Options, dialect dialect) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{
		Model:           opts.Model,
		Temperature:     ifNotNil(opts.Temperature),
		ReasoningEffort: shared.ReasoningEffort(opts.ReasoningEffort),
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}
	// OpenAI's reasoning models reject the old name; Ollama ignores the new one.
	if limit := ifSet(int64(opts.MaxOutputTokens)); dialect == dialectOpenAI {
		params.MaxCompletionTokens = limit
	} else {
		params.MaxTokens = limit
	}
	// Anthropic's models cache a prompt only when asked to.
	if dialect == dialectOpenRouter && strings.HasPrefix(opts.Model, "anthropic/") {
		params.SetExtraFields(map[string]any{"cache_control": map[string]string{"type": "ephemeral"}})
	}
	return params
}

// Complete implements [llm.Model].
func (c *Chat) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	params := c.settings
	params.Messages = c.messages(req)
	for _, tool := range req.Tools {
		schema, err := provider.Schema(tool)
		if err != nil {
			return llm.Reply{}, err
		}
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: ifSet(tool.Description), Parameters: schema,
		}))
	}
	send := func(ctx context.Context, client *provider.Endpoint) (res *http.Response, err error) {
		err = c.service.NewStreaming(ctx, params, option.WithHTTPClient(client), option.WithResponseInto(&res)).Err()
		return res, err
	}
	return c.endpoint.Exchange(ctx, send, newChatDecoder(req, c.format))
}
