package inbox

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/oidctest"
)

// door is an inbox under a path, with a real issuer and one more route, which says who called it.
type door struct {
	t       *testing.T
	options Options
	handler *Handler
}

func newDoor(t *testing.T) *door {
	d := &door{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.handler.ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	issuer := oidctest.Start(t, server.URL+"/agents"+callbackRoute)
	d.options = Options{Client: toolloop.NewClient(nil, toolloop.Options{}), URL: server.URL + "/agents", OIDC: &OIDC{
		Issuer: issuer.URL, ClientID: issuer.ClientID, ClientSecret: issuer.ClientSecret,
		Viewers: []string{"*@corp.example"}, Starters: []string{"Bo@corp.example"},
	}}
	d.restart()
	return d
}

func (d *door) restart() {
	h, err := New(d.options)
	require.NoError(d.t, err)
	d.t.Cleanup(h.Close)
	for _, route := range []string{"GET /who", "POST /who"} {
		h.handle(route, func(w http.ResponseWriter, r *http.Request, c caller) error {
			_, err := fmt.Fprint(w, c.Name, " ", c.MayStart, " ", r.URL.RawQuery)
			return err
		})
	}
	d.handler = h
}

type visit struct {
	status int
	body   string
	at     *url.URL
}

func (d *door) send(browser *http.Client, method, address, form string, headers ...string) visit {
	request, err := http.NewRequestWithContext(d.t.Context(), method, address, strings.NewReader(form))
	require.NoError(d.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := browser.Do(request)
	require.NoError(d.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(d.t, err)
	return visit{response.StatusCode, string(body), response.Request.URL}
}

func (d *door) newBrowser() *http.Client {
	jar, err := cookiejar.New(nil)
	require.NoError(d.t, err)
	return &http.Client{Jar: jar}
}

func (d *door) logIn(browser *http.Client, email string) visit {
	login := d.send(browser, http.MethodGet, d.options.URL+"/who?x=1", "")
	require.Contains(d.t, login.body, `name="login"`)
	return d.send(browser, http.MethodPost, login.at.String(), url.Values{"login": {email}}.Encode())
}

func (d *door) post(browser *http.Client, headers ...string) visit {
	return d.send(browser, http.MethodPost, d.options.URL+"/who", "", headers...)
}

func TestOnlyAListedAndVerifiedAddressLogsIn(t *testing.T) {
	d := newDoor(t)
	assert.Equal(t, "ana@corp.example false x=1", d.logIn(d.newBrowser(), "Ana@Corp.example").body)
	assert.Equal(t, "bo@corp.example true x=1", d.logIn(d.newBrowser(), "bo@corp.example").body)
	for _, email := range []string{"eve@other.example", "eve@corp.example.org", "unverified@corp.example", "\u212Aim@corp.example"} {
		browser := d.newBrowser()
		assert.Equal(t, http.StatusForbidden, d.logIn(browser, email).status, email)
		assert.Equal(t, http.StatusUnauthorized, d.post(browser).status, email)
	}
}

func TestALoginHoldsOnEveryCopyUntilItsPersonIsRemoved(t *testing.T) {
	d := newDoor(t)
	ana, bo := d.newBrowser(), d.newBrowser()
	d.logIn(ana, "ana@corp.example")
	d.logIn(bo, "bo@corp.example")
	d.options.OIDC.Viewers = nil
	d.restart()
	assert.Equal(t, http.StatusForbidden, d.post(ana).status)
	assert.Equal(t, http.StatusOK, d.post(bo).status)
	d.send(bo, http.MethodPost, d.options.URL+"/logout", "")
	assert.Equal(t, http.StatusUnauthorized, d.post(bo).status)
}

func TestAnExpiredOrForgedLoginIsRefused(t *testing.T) {
	d := newDoor(t)
	sessions := d.handler.sessions
	// This is securecookie's format, written out so that the time can be chosen.
	cookieOf := func(key []byte, kind string, age time.Duration) string {
		body := fmt.Sprintf("%d|%s", time.Now().Add(-age).Unix(), base64.URLEncoding.EncodeToString([]byte(`"bo@corp.example"`)))
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(kind + "|" + body))
		return sessions.prefix + "session=" + base64.URLEncoding.EncodeToString(mac.Sum([]byte(body+"|")))
	}
	require.Equal(t, http.StatusOK, d.post(http.DefaultClient, "Cookie", cookieOf(sessions.key, "session", 11*time.Hour)).status)
	for name, cookie := range map[string]string{
		"none":         "",
		"expired":      cookieOf(sessions.key, "session", 13*time.Hour),
		"another key":  cookieOf([]byte("guess"), "session", 0),
		"another kind": cookieOf(sessions.key, "login-x", 0),
		"unsigned":     sessions.prefix + "session=bo@corp.example",
	} {
		assert.Equal(t, http.StatusUnauthorized, d.post(http.DefaultClient, "Cookie", cookie).status, name)
	}
}

func TestALoginCannotBeFinishedInAnotherBrowser(t *testing.T) {
	d := newDoor(t)
	eve, victim := d.newBrowser(), d.newBrowser()
	var callback string
	eve.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if strings.HasSuffix(r.URL.Path, callbackRoute) {
			callback = r.URL.String()
			return http.ErrUseLastResponse
		}
		return nil
	}
	d.logIn(eve, "eve@corp.example")
	assert.Equal(t, http.StatusUnauthorized, d.send(victim, http.MethodGet, callback, "").status)
	assert.Equal(t, http.StatusOK, d.send(eve, http.MethodGet, callback, "").status)
}

func TestAnotherSiteOrHostIsRefused(t *testing.T) {
	d := newDoor(t)
	bo := d.newBrowser()
	d.logIn(bo, "bo@corp.example")
	require.Equal(t, http.StatusOK, d.post(bo, "Sec-Fetch-Site", "same-origin").status)
	assert.Equal(t, http.StatusForbidden, d.post(bo, "Sec-Fetch-Site", "same-site").status)
	assert.Equal(t, http.StatusForbidden, d.post(bo, "Origin", "https://evil.example").status)
	assert.Equal(t, http.StatusMisdirectedRequest, d.post(bo, "Host", "evil.example").status)
}

func TestAnInboxThatWouldBeOpenDoesNotStart(t *testing.T) {
	const secret = "0123456789abcdef"
	for want, o := range map[string]Options{
		"neither a login nor tokens": {URL: "https://a.example"},
		"only for an inbox on loop":  {URL: "https://a.example", SecretLink: &SecretLink{Key: secret, Name: "me"}},
		"at least 16":                {URL: "http://127.0.0.1", SecretLink: &SecretLink{Name: "me"}},
		"are the same":               {URL: "https://a.example", Tokens: map[string]string{"a": secret, "b": secret}},
		"issuer must be https":       {URL: "https://a.example", OIDC: &OIDC{Issuer: "http://id.example"}},
	} {
		o.Client = toolloop.NewClient(nil, toolloop.Options{})
		_, err := New(o)
		assert.ErrorContains(t, err, want)
	}
}
