// Package platform holds what the packages for Bedrock, Vertex and Azure share.
package platform

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

// SignInTimeout bounds one attempt to get a token.
const SignInTimeout = 30 * time.Second

const maxCauseBytes = 600

// Wrap returns opts with every request going to roundTrip, which passes it on to
// the transport that opts would have used.
func Wrap(opts llm.Options, roundTrip func(req *http.Request, next http.RoundTripper) (*http.Response, error)) (llm.Options, error) {
	next, err := provider.NewTransport(opts)
	if err != nil {
		return llm.Options{}, err
	}
	opts.Transport, opts.Proxy = wrapper{roundTrip, next}, nil
	return opts, nil
}

type wrapper struct {
	roundTrip func(*http.Request, http.RoundTripper) (*http.Response, error)
	next      http.RoundTripper
}

func (w wrapper) RoundTrip(req *http.Request) (*http.Response, error) {
	return w.roundTrip(req, w.next)
}

// Tokens keeps each token until a minute before it expires. Calls that need a new
// one share a single fetch, and each stops waiting when its own context ends.
func Tokens(fetch func() (*oauth2.Token, error)) llm.TokenSource {
	cached := oauth2.ReuseTokenSourceWithExpiry(nil, tokenFunc(fetch), time.Minute)
	var group singleflight.Group
	return func(ctx context.Context) (string, error) {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case result := <-group.DoChan("", func() (any, error) { return cached.Token() }):
			if result.Err != nil {
				return "", result.Err
			}
			return result.Val.(*oauth2.Token).AccessToken, nil
		}
	}
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

// SignInError reports a failure to sign in to a cloud, on one short line.
func SignInError(cloud string, kind llm.ErrorKind, cause string) *llm.Error {
	return &llm.Error{Kind: kind, Message: fmt.Sprintf("signing in to %s failed: %s", cloud, text.Line(cause, maxCauseBytes))}
}

// KindOfStatus sorts a token server's answer: it has refused the credentials, or
// it may take them later.
func KindOfStatus(status int) llm.ErrorKind {
	if status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return llm.Rejected
	}
	return llm.Unavailable
}

var regionName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

// CheckRegion refuses a region that could not be one label of a host's name.
// Credentials are sent to that host.
func CheckRegion(region, example string) error {
	if !regionName.MatchString(region) {
		return fmt.Errorf("the region is %q, not a name such as %s", region, example)
	}
	return nil
}
