// Package anthropic connects to Anthropic's Messages API.
//
// The model always streams and has prompt caching on. It reads nothing from the
// environment, never retries, follows no redirect, and shows no key or header
// value in an error.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

// defaultMaxTokens is sent when no limit is set, because the API requires one.
const defaultMaxTokens = 32000

// Model is a model behind the Messages API.
type Model struct {
	endpoint *provider.Endpoint
	service  sdk.MessageService
	settings sdk.MessageNewParams
	format   string
}

// New returns a model that is called at BaseURL + "/v1/messages"; a BaseURL
// that already ends in "/v1" works too.
//
// MaxOutputTokens defaults to 32,000. A ReasoningEffort of "none" switches
// thinking off; any other switches adaptive thinking on, at that effort.
func New(opts llm.Options) (*Model, error) {
	endpoint, err := provider.NewEndpoint(opts, provider.Service{DefaultURL: "https://api.anthropic.com", KeyHeader: "X-Api-Key"})
	if err != nil {
		return nil, err
	}
	base := *endpoint.URL
	base.Path = strings.TrimSuffix(base.Path, "/v1")
	return &Model{
		endpoint: endpoint,
		// The service is made directly: the SDK's client would add keys from the environment.
		service: sdk.NewMessageService(
			option.WithBaseURL(base.String()),
			option.WithMaxRetries(0),
			// A variable could otherwise make the SDK copy conversations into traces.
			option.WithoutOpenTelemetry(),
		),
		settings: settings(opts),
		format:   provider.Format("anthropic", opts.Model),
	}, nil
}

func settings(opts llm.Options) sdk.MessageNewParams {
	params := sdk.MessageNewParams{
		Model:     opts.Model,
		MaxTokens: int64(cmp.Or(opts.MaxOutputTokens, defaultMaxTokens)),
		// At the top level this marks the newest block without changing any message.
		CacheControl: sdk.NewCacheControlEphemeralParam(),
	}
	switch opts.ReasoningEffort {
	case "":
	case "none":
		params.Thinking.OfDisabled = new(sdk.NewThinkingConfigDisabledParam())
	default:
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
		params.OutputConfig.Effort = sdk.OutputConfigEffort(opts.ReasoningEffort)
	}
	if opts.Temperature != nil {
		// The SDK has dropped the field, which only older models take.
		params.SetExtraFields(map[string]any{"temperature": *opts.Temperature})
	}
	return params
}

// Complete implements [llm.Model].
func (m *Model) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	params, binding, err := m.params(req)
	if err != nil {
		return llm.Reply{}, err
	}
	send := func(ctx context.Context, client *provider.Endpoint) (res *http.Response, err error) {
		err = m.service.NewStreaming(ctx, params, option.WithHTTPClient(client), option.WithResponseInto(&res)).Err()
		return res, err
	}
	return m.endpoint.Exchange(ctx, send, &decoder{Progress: provider.Progress{Request: req}, format: m.format, binding: binding})
}
