package inbox

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/securecookie"
)

// cookie is a kind of value that a browser keeps for the inbox.
type cookie struct {
	name string
	life time.Duration
}

var sessionCookie = cookie{"session", 12 * time.Hour}

// sessions signs cookies, so that any copy of the inbox can read them and nothing is stored.
type sessions struct {
	// key is nil if there is no way to log in.
	key    []byte
	prefix string
	secure bool
}

func newSessions(o Options, base *url.URL) sessions {
	// Browsers share cookies between the ports of a host, so each inbox has names of its own.
	s := sessions{prefix: fmt.Sprintf("toolloop-%.4x-", sha256.Sum256([]byte(base.String()))), secure: base.Scheme == "https"}
	if s.secure {
		s.prefix = "__Host-" + s.prefix // A sibling domain cannot set such a cookie.
	}
	var secret string
	switch {
	case o.OIDC != nil:
		secret = o.OIDC.ClientSecret
	case o.SecretLink != nil:
		secret = o.SecretLink.Key
	default:
		return s
	}
	key := sha256.Sum256([]byte("toolloop inbox cookies, version 1\n" + base.String() + "\n" + secret))
	s.key = key[:]
	return s
}

func (s sessions) codec(c cookie) *securecookie.SecureCookie {
	return securecookie.New(s.key, nil).MaxAge(int(c.life.Seconds())).SetSerializer(securecookie.JSONEncoder{})
}

// read reports whether the request has a cookie that this inbox wrote and that has not expired.
func (s sessions) read(r *http.Request, c cookie, value any) bool {
	sent, err := r.Cookie(s.prefix + c.name)
	return err == nil && s.key != nil && s.codec(c).Decode(c.name, sent.Value, value) == nil
}

func (s sessions) write(w http.ResponseWriter, c cookie, value any) error {
	encoded, err := s.codec(c).Encode(c.name, value)
	if err == nil {
		s.set(w, c, encoded, int(c.life.Seconds()))
	}
	return err
}

func (s sessions) clear(w http.ResponseWriter, c cookie) { s.set(w, c, "", -1) }

// set uses Lax, so that a link in a message opens a page at once.
func (s sessions) set(w http.ResponseWriter, c cookie, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: s.prefix + c.name, Value: value, Path: "/", MaxAge: maxAge, Secure: s.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}
