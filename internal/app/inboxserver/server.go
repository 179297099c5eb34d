// Package inboxserver serves the inbox that a configuration describes.
package inboxserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/toolloop/toolloop/inbox"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/launch"
)

// Server is an inbox that is being served.
type Server struct {
	URL string
	// key is that of the secret link, if there is one.
	key     string
	opened  atomic.Bool
	handler *inbox.Handler
	http    *http.Server
	failed  chan error
}

// Start listens at the configured address. With the local server and no such
// address, it takes any port if the usual one is in use.
func Start(ctx context.Context, c *config.Config, temporal *launch.Connection, log *slog.Logger) (*Server, error) {
	section := c.Inbox.Value
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(section.Listen, config.DefaultInboxAddress))
	if err != nil && temporal.Local != nil && section.Listen == "" && section.URL == "" {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, c.At(c.Inbox.Line, "inbox", err)
	}
	s := &Server{failed: make(chan error, 1)}
	options, err := optionsFor(ctx, c, temporal, listener.Addr())
	if options.Logger = log; err == nil {
		s.handler, err = inbox.New(options)
	}
	if err != nil {
		return nil, errors.Join(c.At(c.Inbox.Line, "inbox", err), listener.Close())
	}
	if s.URL = options.URL; options.SecretLink != nil {
		s.key = options.SecretLink.Key
	}
	s.http = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A probe comes by address, and the handler answers only for its own host name.
			if r.URL.Path == "/healthz" {
				fmt.Fprintln(w, "ok")
				return
			}
			if r.URL.Query().Has("key") {
				s.opened.Store(true)
			}
			s.handler.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() { s.failed <- s.http.Serve(listener) }()
	return s, nil
}

// Link makes the address of a page open it with no login, if the inbox has a secret link.
func (s *Server) Link(page string) string {
	if s.key == "" {
		return page
	}
	return page + "?key=" + s.key
}

// Opened reports whether a browser has come by a secret link.
func (s *Server) Opened() bool { return s.opened.Load() }

// Wait returns when ctx ends, or with the reason why the server has failed.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// Stop gives the requests in progress a moment, so that whoever has just decided a call sees the outcome.
func (s *Server) Stop(grace time.Duration) {
	s.handler.Close()
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // The process is about to end.
	}
}
