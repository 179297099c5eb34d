package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// stubTransport answers every request with one body, and opens no socket.
type stubTransport struct {
	body     string
	requests []*http.Request
}

func (s *stubTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	s.requests = append(s.requests, req)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(s.body))}, nil
}

func TestATransportSendsEveryRequestWithTheAPIVersion(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		stub := &stubTransport{body: unstreamed[format]}
		model := connect(t, format, canned(t, http.StatusForbidden, "")+"/openai/deployments/d/?api-version=2024-10-21",
			func(o *llm.Options) { o.Transport = stub })
		assert.Equal(t, "Hello", step(t, model, new(task())).Message.Text)
		require.Len(t, stub.requests, 1)
		assert.Regexp(t, `^/openai/deployments/d/[a-z1/]+\?api-version=2024-10-21$`, stub.requests[0].URL.RequestURI())
	})
}

func TestEachRequestGetsACurrentToken(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		server := modelmock.New(t, format, llmtest.Say("Done."))
		issued := 0
		model := connect(t, format, server.URL, func(o *llm.Options) {
			o.Token = func(context.Context) (string, error) {
				issued++
				return fmt.Sprintf("token-%d\n", issued), nil
			}
		})
		for i := range 2 {
			step(t, model, new(task()))
			assert.Equal(t, fmt.Sprintf("Bearer token-%d", issued), server.Headers()[i].Get("Authorization"))
			assert.NotContains(t, toJSON(t, server.Headers()[i]), testKey)
		}
		assert.GreaterOrEqual(t, issued, 2)
	})
}

func TestTokenFailuresAreSortedAndTokensHidden(t *testing.T) {
	const token = "eyJhbGciOi.c2VjcmV0"
	echo := `{"error":{"message":"bad ` + token + `"}}`
	cases := map[string]struct {
		status int
		token  string
		err    error
		kind   llm.ErrorKind
		words  string
	}{
		"refused":           {400, "", fmt.Errorf("wrapped: %w", &llm.Error{Kind: llm.Rejected, Message: "expired"}), llm.Rejected, "expired"},
		"issuer down":       {400, "", errors.New("no route"), llm.Unavailable, "signing in failed: no route"},
		"empty":             {400, "", nil, llm.Rejected, "token is empty"},
		"echoed":            {400, token, nil, llm.Rejected, "bad [hidden]"},
		"echoed inside 200": {200, token, nil, llm.Unavailable, "bad [hidden]"},
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for name, c := range cases {
			_, err := connect(t, format, canned(t, c.status, echo), func(o *llm.Options) {
				o.Token = func(context.Context) (string, error) { return c.token, c.err }
			}).Complete(t.Context(), task())
			assert.Contains(t, requireKind(t, c.kind, err).Message, c.words, name)
		}
	})
}
