package inbox

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// The bounds on what callers can hold at once, and for how long.
const (
	maxRequests    = 256
	maxBodyBytes   = 2 << 20
	requestTimeout = 90 * time.Second

	maxUploads      = 16
	maxUploadBytes  = 256 << 20
	transferTimeout = 30 * time.Minute

	maxStreams = 2000
	// streamTimeout makes a stream reconnect, so that its login is checked again.
	streamTimeout = time.Hour
)

// contentPolicy allows nothing but the inbox's own style sheet, script, images and forms.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// filePolicy replaces contentPolicy for a run's files, which may load and run nothing.
const filePolicy = "sandbox; default-src 'none'; frame-ancestors 'none'"

// ServeHTTP implements http.Handler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	switch {
	case !strings.EqualFold(r.Host, h.base.Host):
		// This stops DNS rebinding, where another site's name is pointed at this address.
		h.fail(w, r, refuse(http.StatusMisdirectedRequest, "This inbox answers only at %s.", h.base))
	case h.origins.Check(r) != nil:
		h.fail(w, r, refuse(http.StatusForbidden, "The request came from another site."))
	default:
		h.mux.ServeHTTP(w, r)
	}
}

// action answers a request from a known caller. It writes nothing if it returns an error.
type action func(w http.ResponseWriter, r *http.Request, c caller) error

// handle adds a route, such as "GET /runs/{id}".
func (h *Handler) handle(route string, act action) {
	h.add(route, h.requests, maxBodyBytes, requestTimeout, act)
}

// handleTransfer adds a route that takes or gives a file.
func (h *Handler) handleTransfer(route string, act action) {
	h.add(route, h.uploads, maxUploadBytes, transferTimeout, act)
}

// handleStream adds a route that stays open. Its context ends with [Handler.Close].
func (h *Handler) handleStream(route string, act action) {
	h.add(route, h.streams, 0, streamTimeout, func(w http.ResponseWriter, r *http.Request, c caller) error {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(h.life, cancel)()
		return act(w, r.WithContext(ctx), c)
	})
}

// handlePublic adds a route that shows nothing of any run, and so needs no login.
func (h *Handler) handlePublic(route string, serve func(http.ResponseWriter, *http.Request) error) {
	method, pattern, _ := strings.Cut(route, " ")
	h.mux.HandleFunc(method+" "+h.path(pattern), func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			h.fail(w, r, err)
		}
	})
}

func (h *Handler) add(route string, slots chan struct{}, maxBytes int64, timeout time.Duration, act action) {
	h.handlePublic(route, func(w http.ResponseWriter, r *http.Request) error {
		if h.followSecretLink(w, r) {
			return nil
		}
		c, err := h.authenticate(r)
		if err != nil {
			return h.offerLogin(w, r, err)
		}
		if r.ContentLength > maxBytes {
			return &http.MaxBytesError{Limit: maxBytes}
		}
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			w.Header().Set("Retry-After", "5")
			return refuse(http.StatusServiceUnavailable, "The inbox has %d such requests in progress, which is its limit. Try again.", cap(slots))
		}
		deadline := time.Now().Add(timeout)
		ctx, cancel := context.WithDeadline(r.Context(), deadline)
		defer cancel()
		// A peer that stops sending or reading must not keep its slot. A server that does not
		// support deadlines is left to its own timeouts.
		control := http.NewResponseController(w)
		_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(10*time.Second))
		r = r.WithContext(ctx)
		r.Body = http.MaxBytesReader(w, r.Body, maxBytes)
		return act(w, r, c)
	})
}

func (h *Handler) isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, h.path("/api/")) }
