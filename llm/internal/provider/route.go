package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Route returns a [Send] for one of the server's own routes, which lie beside
// /v1. It posts the body as JSON, or gets the route if the body is nil.
func Route(path string, body any) Send {
	return func(ctx context.Context, client *Endpoint) (*http.Response, error) {
		address := *client.URL
		address.Path, address.RawPath = strings.TrimSuffix(address.Path, "/v1")+path, ""
		method, content := http.MethodGet, io.Reader(http.NoBody)
		if body != nil {
			data, err := json.Marshal(body)
			if err != nil {
				return nil, err
			}
			method, content = http.MethodPost, bytes.NewReader(data)
		}
		req, err := http.NewRequestWithContext(ctx, method, address.String(), content)
		if err != nil {
			return nil, err
		}
		req.Header.Set("Content-Type", "application/json")
		return client.Do(req)
	}
}

// Ask makes a request whose answer is one JSON value.
func (e *Endpoint) Ask(ctx context.Context, send Send) (gjson.Result, error) {
	call, cancel := context.WithTimeoutCause(ctx, e.idle, errIdle)
	defer cancel()
	client, err := e.withToken(call)
	if err != nil {
		return gjson.Result{}, e.callError(call, err)
	}
	res, err := send(call, client)
	if err != nil {
		return gjson.Result{}, client.callError(call, err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxEventBytes))
	if err != nil {
		return gjson.Result{}, client.callError(call, err)
	}
	return gjson.ParseBytes(body), nil
}
