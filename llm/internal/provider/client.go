package provider

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolloop/toolloop/llm"
)

const maxErrorBytes = 64 << 10

// withToken returns a copy of the endpoint for one call, which sends a current
// token and hides it in errors. Without a token source it returns e.
func (e *Endpoint) withToken(ctx context.Context) (*Endpoint, error) {
	if e.token == nil {
		return e, nil
	}
	token, err := e.token(ctx)
	token = strings.TrimSpace(token)
	var known *llm.Error
	switch {
	case errors.As(err, &known):
		return nil, known
	case err != nil && ctx.Err() != nil:
		return nil, err
	case err != nil:
		return nil, e.errorf(llm.Unavailable, "was not called, because signing in failed: %s", e.secrets.quote(err.Error()))
	case token == "" || !httpguts.ValidHeaderFieldValue(token):
		return nil, e.errorf(llm.Rejected, "was not called, because the token is empty or holds a control character")
	}
	signed := *e
	signed.headers = e.headers.Clone()
	signed.headers.Set("Authorization", "Bearer "+token)
	signed.secrets = slices.Concat(e.secrets, strings.Fields(token))
	return &signed, nil
}

// Do sends one request and follows no redirect. Any status but a success comes
// back as an [*llm.Error].
func (e *Endpoint) Do(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	maps.Copy(req.Header, e.headers.Clone())
	if host := e.headers.Get("Host"); host != "" {
		req.Host = host
	}
	if len(e.query) > 0 {
		query := req.URL.Query()
		maps.Copy(query, e.query)
		req.URL.RawQuery = query.Encode()
	}
	res, err := e.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode/100 == 2 {
		return res, nil
	}
	defer res.Body.Close()
	// The status says enough if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes))
	return nil, e.explain(readFailure(res.StatusCode, res.Header, body))
}
