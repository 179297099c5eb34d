package e2b

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/toolloop/toolloop/internal/retryafter"
)

// maxReplyBytes bounds a reply, and one message of a stream. envd sends output in pieces of 32 KiB.
const maxReplyBytes = 1 << 20

// client speaks HTTP to the API, and to envd, the daemon in each machine.
type client struct {
	Options
	http *http.Client
}

func newClient(o Options) *client {
	return &client{o, &http.Client{
		Transport: o.Transport,
		// Go would send our headers, with the key or a token, on to the new address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// api calls the control plane. No other request carries the key.
func (c *client) api(ctx context.Context, method, path string, request, reply any) error {
	err := c.call(ctx, method, c.APIURL+path, http.Header{"X-Api-Key": {c.APIKey}}, request, reply)
	if err != nil {
		return &apiError{fmt.Errorf("E2B's API at %s: %w", c.APIURL, err)}
	}
	return nil
}

// call exchanges JSON. The request and the reply may each be nil.
func (c *client) call(ctx context.Context, method, url string, header http.Header, request, reply any) (err error) {
	var body []byte
	if request != nil {
		header.Set("Content-Type", "application/json")
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	stream, err := c.open(ctx, method, url, header, body)
	if err != nil {
		return err
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, maxReplyBytes+1))
	switch {
	case err != nil:
		return c.withoutKey(err)
	case len(data) > maxReplyBytes:
		return fmt.Errorf("the reply is larger than %d MiB", maxReplyBytes>>20)
	case reply != nil && json.Unmarshal(data, reply) != nil:
		return fmt.Errorf("the reply is not what the specification says: %.100q", c.mask(string(data)))
	}
	return nil
}

// open returns the body of a successful response.
func (c *client) open(ctx context.Context, method, url string, header http.Header, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.withoutKey(err)
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)) // the status says enough
	said := struct{ Message string }{string(data)}
	_ = json.Unmarshal(data, &said) // a proxy's page is quoted as it is
	return nil, &statusError{response.StatusCode, c.mask(said.Message), retryafter.Parse(response.Header.Get("Retry-After"))}
}

// mask is for text from a server, which may echo the key.
func (c *client) mask(s string) string { return strings.ReplaceAll(s, c.APIKey, "[key]") }

// withoutKey is for errors of net/http, which quote a malformed response.
func (c *client) withoutKey(err error) error {
	if masked := c.mask(err.Error()); masked != err.Error() {
		return errors.New(masked)
	}
	return err
}
