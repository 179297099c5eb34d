//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

const backendToken = "a-token-of-some-length"

// awaitInbox returns the link that starter serve prints, and stops it in good order when the test ends.
func awaitInbox(t *testing.T, serve *rig.Process) string {
	serve.Await(t, "The inbox is ready")
	t.Cleanup(func() {
		serve.Signal(os.Interrupt)
		assert.Zero(t, serve.Wait(t))
	})
	return find(t, `ready at (\S+)`, serve.Stderr.String())
}

// browse opens a secret link and then, unless path is empty, another page of that inbox.
func browse(t *testing.T, link, path string) (page string) {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	base, _, _ := strings.Cut(link, "?")
	status, _ := fetch(t, http.DefaultClient, base+path, "")
	require.Equal(t, http.StatusUnauthorized, status, "without the secret")
	for _, address := range []string{link, base + path} {
		status, page = fetch(t, &http.Client{Jar: jar}, address, "")
		require.Equal(t, http.StatusOK, status, page)
	}
	return page
}

func fetch(t *testing.T, c *http.Client, address, token string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(read)
}

func TestServeNeedsAWayIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot())
	s.env = append(s.env, "TOKEN="+backendToken, "SHORT=abc")
	const login = "oidc: {issuer: 'http://127.0.0.1:1', client_id: a, client_secret_env: TOKEN}"
	configure := func(keys, rest string) string {
		return rig.WriteFile(t, t.TempDir(), "inbox.yaml", "inbox: {listen: '127.0.0.1:0', "+keys+"}\n"+rest)
	}
	for reason, file := range map[string]string{
		"neither oidc nor tokens_env":  configure("", ""),
		"UNSET is not set":             configure("tokens_env: {a: UNSET}", ""),
		"at least 16 characters":       configure("tokens_env: {a: SHORT}", ""),
		"lets nobody in":               configure(login, ""),
		"url must be https":            configure(login+", viewers: ['*'], url: 'http://agents.example'", ""),
		"key_file must name":           configure(login, "approvers: {keys: k, groups: {a: [b]}}"),
		"must be a private SSH key":    configure("tokens_env: {a: TOKEN}, key_file: inbox.yaml", ""),
		"have no effect without oidc":  configure("viewers: ['*']", ""),
		"must be an http or https add": configure("url: agents.example", ""),
	} {
		s.refuses(1, reason, "serve", "--config", file)
	}

	address := awaitInbox(t, s.start("serve", "--config", configure("tokens_env: {backend: TOKEN}", "")))
	for token, want := range map[string]int{backendToken: http.StatusOK, "": http.StatusUnauthorized} {
		status, body := fetch(t, http.DefaultClient, address+"/api/v1/pending", token)
		assert.Equal(t, want, status, body)
	}
}
