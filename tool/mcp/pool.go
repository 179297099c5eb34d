package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/toolloop/toolloop/internal/credential"
	"github.com/toolloop/toolloop/tool"
)

// maxPooled bounds the sessions that are kept for runs' own headers. One that a
// call is using is never closed, so there can be as many as there are calls.
const maxPooled = 64

type headersKey [sha256.Size]byte

// pooled is the connection for one set of headers. The parent's mu guards calls and usedAt.
type pooled struct {
	connection *Connection
	calls      int
	usedAt     time.Time
}

// checkedHeaders adds to a choice the rules that hold for [Server.Headers].
func checkedHeaders(choice *tool.Choice[http.Header]) *tool.Choice[http.Header] {
	if choice == nil {
		return nil
	}
	return tool.PerRun(func(ctx context.Context) (http.Header, error) {
		headers, err := choice.Get(ctx)
		if err != nil {
			return nil, err
		}
		if err = credential.AddHeaders(ctx, headers); err == nil {
			err = validateHeaders(headers)
		}
		if err != nil {
			return nil, &tool.Error{Message: err.Error()}
		}
		return headers.Clone(), nil
	})
}

// forRun returns the connection that carries the run's headers, until release is called.
func (c *Connection) forRun(ctx context.Context) (_ *Connection, release func(), _ error) {
	if c.server.HeadersFor == nil {
		return c, func() {}, nil
	}
	headers, err := c.server.HeadersFor.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", headers))

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil {
		return nil, nil, c.notSent(errClosed)
	}
	p := c.pool[key]
	if p == nil {
		p = &pooled{connection: c.withHeaders(headers)}
		c.pool[key] = p
	}
	p.calls++
	return p.connection, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		p.calls, p.usedAt = p.calls-1, time.Now()
		c.trimPool()
	}, nil
}

// withHeaders returns a connection whose session has ended, so that its first call opens one.
func (c *Connection) withHeaders(headers http.Header) *Connection {
	own := &Connection{server: c.server, tools: c.tools, session: &session{ended: make(chan struct{})}}
	close(own.session.ended)
	own.server.Headers, own.server.HeadersFor = headers, nil
	own.lifetime, own.end = context.WithCancel(context.Background())
	return own
}

// trimPool closes the connections that have been idle for longest. c.mu is held.
func (c *Connection) trimPool() {
	for len(c.pool) > maxPooled {
		var oldest *pooled
		var oldestKey headersKey
		for key, p := range c.pool {
			if p.calls == 0 && (oldest == nil || p.usedAt.Before(oldest.usedAt)) {
				oldest, oldestKey = p, key
			}
		}
		if oldest == nil {
			return
		}
		c.evict(oldestKey)
	}
}

// evict closes a pooled connection in the background. c.mu is held.
func (c *Connection) evict(key headersKey) {
	old := c.pool[key].connection
	delete(c.pool, key)
	c.background.Go(func() { _ = old.Close() }) // Only stopping a child process can fail.
}
