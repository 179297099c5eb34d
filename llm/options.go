package llm

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Options configures a provider. A setting left at its zero value is not sent,
// and nothing is taken from the environment.
type Options struct {
	// Model is the model's name at the provider. It is required.
	Model string
	// BaseURL defaults to the provider's own service. Its query may hold
	// api-version and nothing else.
	BaseURL string
	// APIKey may be empty if BaseURL, Token or Transport is set.
	APIKey string
	// Token, if not nil, takes the place of APIKey. Every provider sends it as
	// "Authorization: Bearer".
	Token TokenSource
	// ContextTokens is the context size to ask for, from a server that lets each
	// request choose one, as Ollama does.
	ContextTokens int
	// MaxOutputTokens limits one reply, reasoning included.
	MaxOutputTokens int
	// ReasoningEffort is one of the provider's own levels, such as "low" or "high".
	ReasoningEffort string
	Temperature     *float64
	// Headers are added to every request and replace those of the same name.
	// Like the key, their values never appear in an error.
	Headers http.Header
	// IdleTimeout fails a call as [Unavailable] when the server sends no byte
	// for this long. The default is five minutes.
	IdleTimeout time.Duration
	// Proxy chooses a proxy as in [http.Transport]. The default is none; pass
	// [http.ProxyFromEnvironment] to follow HTTPS_PROXY and NO_PROXY.
	Proxy func(*http.Request) (*url.URL, error)
	// Transport, if not nil, sends every request. It cannot be combined with
	// Proxy, and should neither retry nor follow redirects.
	Transport http.RoundTripper
}

// TokenSource returns a bearer token that is valid now. It is called for every
// request, from many goroutines, so it keeps a token until that nears its end.
// It reports a refused credential as an [*Error] of kind [Rejected]; any other
// error counts as [Unavailable].
type TokenSource func(ctx context.Context) (string, error)
