package inbox

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"path"
	"slices"
	"strings"
)

// caller is who a request is from.
type caller struct {
	Name string
	// MayStart covers steering too: sending a message, resuming and cancelling.
	MayStart bool
	// IsProgram is set for a token. A program may start a run for someone else.
	IsProgram bool
}

var errNoLogin = refuse(http.StatusUnauthorized, "Log in, or send a bearer token.")

func (c caller) checkMayStart() error {
	if !c.MayStart {
		return refuse(http.StatusForbidden, "%s is not among those who may start and steer runs.", c.Name)
	}
	return nil
}

// authenticate checks the lists on every request, so that a person who is removed loses
// access despite their cookie.
func (h *Handler) authenticate(r *http.Request) (caller, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		for name, want := range h.options.Tokens {
			if sameSecret(token, want) {
				return caller{Name: name, MayStart: true, IsProgram: true}, nil
			}
		}
		return caller{}, refuse(http.StatusUnauthorized, "The bearer token is not one of the inbox's.")
	}
	var name string
	switch login := h.options.OIDC; {
	case !h.sessions.read(r, sessionCookie, &name):
		return caller{}, errNoLogin
	case login == nil || isListed(name, login.Starters):
		return caller{Name: name, MayStart: true}, nil
	case isListed(name, login.Viewers):
		return caller{Name: name}, nil
	}
	return caller{}, notListed(name)
}

func notListed(name string) error {
	return refuse(http.StatusForbidden, "%s is not among those who may use this inbox.", name)
}

func isListed(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), name) // The patterns have been checked.
		return matches
	})
}

// sameSecret compares in constant time. It hashes both first, so as not to reveal their lengths.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
