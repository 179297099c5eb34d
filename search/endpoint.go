package search

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolloop/toolloop/internal/retryafter"
)

const (
	requestTimeout = 20 * time.Second
	maxReplyBytes  = 4 << 20
	// A longer wait than this is a spent quota, which retrying will not cure.
	longestWait = 5 * time.Minute
	// SearXNG's limiter turns away Go's default user agent.
	userAgent = "Mozilla/5.0 (compatible; Toolloop)"
)

// endpoint is the search URL of one service.
type endpoint struct {
	url    *url.URL
	key    secret
	client *http.Client
}

// newEndpoint adds path to baseURL, unless the operator already has. Its error
// does not quote the URL, which may hold a password.
func newEndpoint(baseURL, path string, key secret) (endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return endpoint{}, errors.New("the search service's URL must start with http:// or https:// and name a host")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path) + path
	return endpoint{url: u, key: key, client: &http.Client{
		Timeout: requestTimeout,
		// A redirect would take the query, and the key, to another site.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// reply is a service's whole answer, whatever its status.
type reply struct {
	status int
	header http.Header
	body   []byte
	key    secret
}

func (e endpoint) get(ctx context.Context, params url.Values, header http.Header) (*reply, error) {
	u := *e.url
	query := u.Query()
	for name := range params {
		query.Set(name, params.Get(name))
	}
	u.RawQuery = query.Encode()
	header.Set("User-Agent", userAgent)

	request := &http.Request{Method: http.MethodGet, URL: &u, Header: header}
	response, err := e.client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	if len(body) > maxReplyBytes {
		return nil, permanent(fmt.Sprintf("the search service's reply is larger than %d MiB", maxReplyBytes>>20), nil)
	}
	return &reply{status: response.StatusCode, header: response.Header, body: body, key: e.key}, nil
}

func (e endpoint) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL holds the query
	}
	cause := errors.New(e.key.redact(err.Error()))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return permanent("the search service's TLS certificate is not trusted", cause)
	}
	return temporary("the search service did not answer", cause)
}

// decode reads a 200 into value, and describes any other status.
func (r *reply) decode(value any) error {
	switch {
	case r.status == http.StatusOK:
		if json.Unmarshal(r.body, value) != nil {
			return r.unexpected()
		}
		return nil
	case r.status == http.StatusTooManyRequests:
		return r.rateLimited(r.retryAfter())
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout:
		failure := temporary(fmt.Sprintf("the search service failed with HTTP %d", r.status), r.cause())
		failure.retryAfter = min(r.retryAfter(), longestWait)
		return failure
	case r.status >= http.StatusMultipleChoices && r.status < http.StatusBadRequest:
		return permanent("the search service answered with a redirect, which is not followed: check its URL", r.cause())
	default:
		return permanent(fmt.Sprintf("the search service refused the request with HTTP %d", r.status), r.cause())
	}
}

func (r *reply) unexpected() error {
	return permanent("the search service's reply is not the expected JSON: check its URL", r.cause())
}

func (r *reply) rateLimited(wait time.Duration) error {
	if wait > longestWait {
		return &Error{message: "the search service's quota is used up", cause: r.cause(), retryAfter: wait}
	}
	return &Error{message: "the search service is limiting requests", cause: r.cause(), retryAfter: wait, temporary: true}
}

func (r *reply) cause() error {
	return fmt.Errorf("HTTP %d: %s", r.status, shorten(r.key.redact(oneLine(string(r.body))), maxSnippetLength))
}

func (r *reply) retryAfter() time.Duration {
	return retryafter.Parse(r.header.Get("Retry-After"))
}
