package ssrf

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"time"
)

const (
	maxRedirects   = 5
	maxHeaderBytes = 256 << 10

	userAgent = "Mozilla/5.0 (compatible; Toolloop)"
	accept    = "text/html, application/xhtml+xml, text/*;q=0.9, application/json;q=0.9, */*;q=0.5"
)

// Client fetches text under a [Policy]. It is safe for concurrent use.
type Client struct {
	policy          Policy
	allowed, denied hostList
	// The pool is this client's alone, so a kept connection passed this policy.
	transport *http.Transport
}

// Response is the last reply of a fetch, whatever its status.
type Response struct {
	// URL is where the redirects ended, in canonical form and without a fragment.
	URL    string
	Status int
	// Header is as the server wrote it: pass on only what you need.
	Header http.Header
	// ContentType is as served, with its parameters. If the server named no type
	// it is sniffed from the body, and has no charset.
	ContentType string
	// Body is decompressed, and still in the server's charset. It is empty when
	// the status is not 2xx and the body is not readable text.
	Body []byte
	// Truncated says that the body went on past the policy's MaxBytes.
	Truncated bool
}

// New returns a client, or says what is malformed or contradictory in the policy.
func New(policy Policy) (*Client, error) {
	if err := policy.validate(); err != nil {
		return nil, err
	}
	allowed, err := parseHostList(policy.AllowedHosts)
	if err != nil {
		return nil, fmt.Errorf("allowed host %w", err)
	}
	denied, err := parseHostList(policy.DeniedHosts)
	if err != nil {
		return nil, fmt.Errorf("denied host %w", err)
	}
	c := &Client{policy: policy.withDefaults(), allowed: allowed, denied: denied}
	c.transport = &http.Transport{
		Proxy:                  nil, // a proxy would resolve the name again
		DialContext:            c.dial,
		TLSClientConfig:        &tls.Config{RootCAs: policy.RootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    c.policy.ConnectTimeout,
		ResponseHeaderTimeout:  c.policy.ReadTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
		MaxIdleConns:           64,
		IdleConnTimeout:        30 * time.Second,
		ForceAttemptHTTP2:      true,
		// Without pings, every retry would share the same dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: c.policy.ReadTimeout, PingTimeout: c.policy.ConnectTimeout},
	}
	return c, nil
}

// Close drops the connections that are kept for reuse.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Get fetches rawURL, following up to five redirects. The error is ctx.Err() if
// ctx ended, and otherwise an [*Error].
func (c *Client) Get(ctx context.Context, rawURL string) (*Response, error) {
	limited, cancel := context.WithTimeout(ctx, c.policy.Timeout)
	defer cancel()
	response, redirects, err := c.follow(limited, rawURL)
	if err == nil {
		return response, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	failure := *describe(err)
	if redirects > 0 {
		failure.message += " (after a redirect)"
	}
	return nil, &failure
}

// follow also returns the number of redirects that led to an error.
func (c *Client) follow(ctx context.Context, rawURL string) (*Response, int, error) {
	var from *target
	headers := c.policy.Headers
	for redirects := range maxRedirects + 1 {
		to, err := c.checkURL(rawURL, from)
		if err != nil {
			return nil, redirects, err
		}
		if from != nil && from.origin != to.origin {
			// For good: another origin must not steer them to a path of its choice.
			headers = nil
		}
		response, location, err := c.request(ctx, to, headers)
		if location == "" {
			return response, redirects, err
		}
		from, rawURL = to, location
	}
	return nil, 0, permanent(fmt.Sprintf("more than %d redirects", maxRedirects), nil)
}

// request makes one exchange, and returns a response or a redirect's location.
func (c *Client) request(ctx context.Context, to *target, headers http.Header) (*Response, string, error) {
	checked, err := c.checkAddresses(ctx, to)
	if err != nil {
		return nil, "", err
	}
	ctx, abort := context.WithCancelCause(context.WithValue(ctx, checkedKey{}, checked))
	defer abort(nil)

	request := &http.Request{Method: http.MethodGet, URL: to.url, Header: http.Header{
		"User-Agent":      {userAgent},
		"Accept":          {accept},
		"Accept-Encoding": {"gzip"},
	}}
	maps.Copy(request.Header, headers)
	reply, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, "", err
	}
	defer reply.Body.Close()
	if location := reply.Header.Get("Location"); location != "" && isRedirect(reply.StatusCode) {
		return nil, location, nil
	}
	if reply.StatusCode == http.StatusSwitchingProtocols {
		// The body is then the bare connection, which no deadline covers.
		return nil, "", permanent("the server switched to another protocol", nil)
	}

	response := &Response{URL: to.url.String(), Status: reply.StatusCode, Header: reply.Header}
	wire := &wireReader{body: reply.Body, patience: c.policy.ReadTimeout, abort: abort}
	err = response.readBody(wire, c.policy.MaxBytes)
	switch {
	case err == nil:
	case wire.fault != nil:
		return nil, "", wire.fault
	case reply.StatusCode < http.StatusMultipleChoices:
		return nil, "", err
	}
	return response, "", nil
}

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}
