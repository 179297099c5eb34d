package openai

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/ownserver"
	"github.com/toolloop/toolloop/llm/internal/provider"
	"github.com/toolloop/toolloop/llm/internal/toolschema"
)

// Chat is a model behind a Chat Completions endpoint.
type Chat struct {
	endpoint *provider.Endpoint
	service  sdk.ChatCompletionService
	settings sdk.ChatCompletionNewParams
	opts     llm.Options
	format   string
	dialect  dialect
	schemas  toolschema.Form
	// server is nil for a hosted service, which is never asked about itself.
	server *ownserver.Server
	// strict is set once the server is known to need Mistral's rules: call ids of
	// nine letters and digits, and no user message straight after a tool's.
	strict atomic.Bool
}

// NewChat returns a model that is called at BaseURL + "/chat/completions".
func NewChat(opts llm.Options) (*Chat, error) {
	endpoint, options, err := connect(opts)
	if err != nil {
		return nil, err
	}
	dialect := dialectOf(endpoint.URL.Hostname())
	c := &Chat{
		endpoint: endpoint,
		service:  sdk.NewChatCompletionService(options...),
		settings: chatSettings(opts, dialect),
		format:   provider.Format("openai-chat", opts.Model),
		opts:     opts,
		dialect:  dialect,
		schemas:  dialect.schemaForm(opts.Model),
	}
	c.strict.Store(dialect == dialectMistral)
	if dialect == dialectCommon {
		c.server = ownserver.New(endpoint, opts)
	}
	return c, nil
}

func chatSettings(opts llm.Options, dialect dialect) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{
		Model:           opts.Model,
		Temperature:     ifNotNil(opts.Temperature),
		ReasoningEffort: shared.ReasoningEffort(opts.ReasoningEffort),
	}
	// Mistral reports usage unasked, and refuses fields that it does not know.
	if dialect != dialectMistral {
		params.StreamOptions.IncludeUsage = sdk.Bool(true)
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

// Identity implements [llm.Identifier].
func (c *Chat) Identity() llm.Identity { return c.endpoint.Identity("openai", c.opts.Model) }

// CheckTools implements [llm.ToolChecker].
func (c *Chat) CheckTools(tools []llm.Tool) error { return c.schemas.Check(tools) }

// ContextTokens implements [llm.ContextSizer] for llama.cpp and Ollama. It may
// have to wait while Ollama loads the model.
func (c *Chat) ContextTokens(ctx context.Context) (int, error) {
	if c.server == nil {
		return 0, nil
	}
	return c.server.ContextTokens(ctx)
}

// Complete implements [llm.Model].
func (c *Chat) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	isOllama, err := c.isOllama(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	complete := c.complete
	if isOllama {
		complete = c.completeWithOllama
	}
	strict := c.strict.Load()
	reply, err := complete(ctx, req, strict)
	if strict || !needsStrictForm(req, err) {
		return reply, err
	}
	// Nothing but its refusal shows that a server has Mistral's rules.
	reply, err = complete(ctx, req, true)
	if err == nil {
		c.strict.Store(true)
	}
	return reply, err
}

func (c *Chat) complete(ctx context.Context, req llm.Request, strict bool) (llm.Reply, error) {
	tools, err := chatTools(req.Tools, c.schemas)
	if err != nil {
		return llm.Reply{}, err
	}
	params := c.settings
	params.Tools, params.Messages = tools, sdkMessages(c.messages(req, strict))
	send := func(ctx context.Context, client *provider.Endpoint) (res *http.Response, err error) {
		err = c.service.NewStreaming(ctx, params, option.WithHTTPClient(client), option.WithResponseInto(&res)).Err()
		return res, err
	}
	decoder := newChatDecoder(req, c.format)
	reply, err := c.endpoint.Exchange(ctx, send, decoder)
	if err == nil && decoder.fromOllama {
		if err := ownserver.CheckUncut(req, reply.Usage); err != nil {
			return llm.Reply{Usage: reply.Usage}, err
		}
	}
	return reply, err
}

func chatTools(tools []llm.Tool, form toolschema.Form) ([]sdk.ChatCompletionToolUnionParam, error) {
	var declared []sdk.ChatCompletionToolUnionParam
	for _, tool := range tools {
		schema, err := form.Schema(tool)
		if err != nil {
			return nil, err
		}
		declared = append(declared, sdk.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: ifSet(tool.Description), Parameters: schema,
		}))
	}
	return declared, nil
}
