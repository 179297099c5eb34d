package llm

import (
	"net/http"
	"net/url"
	"time"
)

// Options configures a provider. A setting left at its zero value is not sent,
// and nothing is taken from the environment.
type Options struct {
	// Model is the model's name at the provider. It is required.
	Model string
	// BaseURL defaults to the provider's own service.
	BaseURL string
	// APIKey may be empty if BaseURL is set.
	APIKey string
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
}
