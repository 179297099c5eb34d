package inbox

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/toolloop/toolloop/approval"
)

const (
	callbackRoute = "/login/callback"
	// maxReturnBytes keeps the page to return to within a cookie.
	maxReturnBytes = 2 << 10
)

// attempt is a login in progress. Its cookie is named by its state, so that several tabs can each have one.
type attempt struct {
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Return   string `json:"return"`
}

func attemptCookie(state string) cookie { return cookie{"login-" + state, 10 * time.Minute} }

// issuer is found on first use, so that the API does not need it to be up.
type issuer struct {
	provider atomic.Pointer[oidc.Provider]
}

func (h *Handler) addLogin() {
	h.handlePublic("GET "+callbackRoute, h.finishLogin)
	h.handlePublic("POST /logout", func(w http.ResponseWriter, _ *http.Request) error {
		h.sessions.clear(w, sessionCookie)
		return refuse(http.StatusOK, "You are logged out of the inbox.")
	})
}

// followSecretLink trades the key for a cookie, which takes it out of the address bar.
func (h *Handler) followSecretLink(w http.ResponseWriter, r *http.Request) bool {
	link, query := h.options.SecretLink, r.URL.Query()
	if link == nil || r.Method != http.MethodGet || !sameSecret(query.Get("key"), link.Key) || h.sessions.write(w, sessionCookie, link.Name) != nil {
		return false
	}
	query.Del("key")
	page := *r.URL
	page.RawQuery = query.Encode()
	http.Redirect(w, r, h.absolute(page.RequestURI()), http.StatusSeeOther)
	return true
}

// absolute keeps a redirect on this site, whatever the path is.
func (h *Handler) absolute(path string) string { return h.base.Scheme + "://" + h.base.Host + path }

// offerLogin sends a browser that asked for a page to the issuer. Anyone else gets the refusal.
func (h *Handler) offerLogin(w http.ResponseWriter, r *http.Request, refusal error) error {
	w.Header().Set("WWW-Authenticate", "Bearer")
	mode := r.Header.Get("Sec-Fetch-Mode")
	switch {
	case !errors.Is(refusal, errNoLogin) || h.isAPI(r):
		return refusal
	case h.options.SecretLink != nil:
		return refuse(http.StatusUnauthorized, "Open the link that the terminal printed.")
	case h.options.OIDC == nil:
		return refuse(http.StatusUnauthorized, "This inbox has no login. Its API takes a bearer token.")
	case r.Method != http.MethodGet || mode != "" && mode != "navigate":
		return refuse(http.StatusUnauthorized, "Your login has expired, so nothing was done. Load the page again.")
	}
	_, client, err := h.discover(r.Context())
	if err != nil {
		return err
	}
	state, a := rand.Text(), attempt{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Return: r.URL.RequestURI()}
	if len(a.Return) > maxReturnBytes {
		a.Return = h.path("/")
	}
	if err := h.sessions.write(w, attemptCookie(state), a); err != nil {
		return err
	}
	http.Redirect(w, r, client.AuthCodeURL(state, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), http.StatusSeeOther)
	return nil
}

func (h *Handler) finishLogin(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	var a attempt
	if h.options.OIDC == nil || !h.sessions.read(r, attemptCookie(query.Get("state")), &a) {
		return refuse(http.StatusUnauthorized, "This login was not begun in this browser, or took too long. Open your link again.")
	}
	h.sessions.clear(w, attemptCookie(query.Get("state")))
	if why := query.Get("error"); why != "" {
		return refuse(http.StatusUnauthorized, "The login was refused: %.100s", why)
	}
	name, err := h.identify(r.Context(), query.Get("code"), a)
	if err != nil {
		return err
	}
	if login := h.options.OIDC; !isListed(name, login.Viewers) && !isListed(name, login.Starters) {
		return notListed(name)
	}
	if err := h.sessions.write(w, sessionCookie, name); err != nil {
		return err
	}
	http.Redirect(w, r, h.absolute(a.Return), http.StatusSeeOther)
	return nil
}

// identify returns the address that the issuer vouches for.
func (h *Handler) identify(ctx context.Context, code string, a attempt) (string, error) {
	provider, client, err := h.discover(ctx)
	if err != nil {
		return "", err
	}
	ctx = withIssuerClient(ctx)
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return "", h.loginFailed(err)
	}
	signed, _ := token.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, signed)
	if err != nil {
		return "", h.loginFailed(err)
	}
	var person oidc.UserInfo
	if err := identity.Claims(&person); err != nil || identity.Nonce != a.Nonce {
		return "", h.loginFailed(errors.Join(err, errors.New("the ID token is not for this login")))
	}
	// The standard lets an issuer keep the address out of the token.
	if person.Email == "" {
		fetched, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err != nil || fetched.Subject != identity.Subject {
			return "", h.loginFailed(errors.Join(err, errors.New("the issuer gave no address for this person")))
		}
		person = *fetched
	}
	// Lower-casing a non-ASCII letter could turn one person's address into another's.
	isASCII := !strings.ContainsFunc(person.Email, func(r rune) bool { return r > '~' })
	if !person.EmailVerified || !isASCII || approval.CheckName(person.Email) != nil {
		return "", refuse(http.StatusForbidden, "Your account has no plain email address that the issuer has verified.")
	}
	return strings.ToLower(person.Email), nil
}

func (h *Handler) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	login, provider := h.options.OIDC, h.issuer.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(withIssuerClient(ctx), login.Issuer); err != nil {
			h.log.Error("The login's issuer could not be read", "error", err)
			return nil, nil, refuse(http.StatusBadGateway, "The login's issuer did not answer. Try again; the inbox's log has the cause.")
		}
		h.issuer.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID:     login.ClientID,
		ClientSecret: login.ClientSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  h.base.String() + callbackRoute,
		Scopes:       []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func withIssuerClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: 15 * time.Second})
}

func (h *Handler) loginFailed(cause error) error {
	h.log.Warn("A login failed", "error", cause)
	return refuse(http.StatusUnauthorized, "The login could not be verified. Open your link again; the inbox's log has the cause.")
}
