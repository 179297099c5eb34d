package chaos

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// link is a TCP proxy on loopback, between one client and one service.
type link struct {
	address, target string
	// beforeReply is told the size of what the service has sent, and may hold it up.
	beforeReply func(size int)

	mu     sync.Mutex
	outage outage
}

// outage pauses a link, whose connections then stall without closing, or cuts it.
type outage struct {
	until time.Time
	cut   bool
	// felt is called whenever it holds up or drops something.
	felt func()
}

func newLink(t *testing.T, target string, beforeReply func(size int)) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	l := &link{address: listener.Addr().String(), target: target, beforeReply: beforeReply}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client)
		}
	}()
	return l
}

func (l *link) suffer(o outage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outage = o
}

func (l *link) serve(client net.Conn) {
	defer client.Close()
	service, err := net.Dial("tcp", l.target)
	if err != nil {
		return
	}
	go l.carry(service, client, func(int) {})
	l.carry(client, service, l.beforeReply)
}

func (l *link) carry(to, from net.Conn, before func(size int)) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		size, err := from.Read(buffer)
		if err != nil {
			return
		}
		if before(size); !l.outlast() {
			return
		}
		if _, err := to.Write(buffer[:size]); err != nil {
			return
		}
	}
}

// outlast waits for a pause to end, and reports false if the link is cut.
func (l *link) outlast() bool {
	l.mu.Lock()
	o := l.outage
	l.mu.Unlock()
	left := time.Until(o.until)
	if left <= 0 {
		return true
	}
	if o.felt(); !o.cut {
		time.Sleep(left)
	}
	return !o.cut
}
