package mcp

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const connectTimeout = 10 * time.Second

// endpoint carries every request of a session to the one configured URL.
type endpoint struct {
	url     *url.URL
	headers http.Header
	pool    *http.Transport
}

func newEndpoint(server Server) (*endpoint, error) {
	parsed, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	return &endpoint{url: parsed, headers: server.Headers, pool: &http.Transport{
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        time.Minute,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 256 << 10,
	}}, nil
}

func (e *endpoint) transport() sdk.Transport {
	return &sdk.StreamableClientTransport{
		// Errors quote this, and some services put a key in the path or the query.
		Endpoint:             (&url.URL{Scheme: e.url.Scheme, Host: e.url.Host}).String(),
		HTTPClient:           &http.Client{Transport: e},
		DisableStandaloneSSE: true,
	}
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL = e.url
	for name, values := range e.headers {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	response, err := e.pool.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 3 {
		response.Body.Close()
		return nil, e.redirected(response)
	}
	// The SDK bounds an event, but reads a JSON or an error body to its end.
	response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	return response, nil
}

func (e *endpoint) redirected(response *http.Response) error {
	where := "elsewhere"
	if target, err := response.Location(); err == nil && target.Host != e.url.Host {
		where = "to " + target.Host
	} else if err == nil && target.Path == e.url.Path+"/" {
		where = "to the same path with a / at its end"
	}
	return fmt.Errorf("the server redirects %s (HTTP %d), and redirects are not followed: set url to the final address", where, response.StatusCode)
}
