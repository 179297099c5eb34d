// Package heartbeats counts what long replies and calls ask of a real server.
package heartbeats

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/billing"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/worker"
)

// site is one run on a task queue of its own, with a meter on all of its clients.
type site struct {
	t         *testing.T
	ctx       context.Context
	server    *temporaltest.Server
	namespace string
	id        string
	meter     billing.Meter
}

func newSite(t *testing.T, server *temporaltest.Server, namespace string) *site {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &site{t: t, ctx: ctx, server: server, namespace: namespace, id: rand.Text()}
}

func (s *site) connect(interceptors ...grpc.UnaryClientInterceptor) client.Client {
	options := s.meter.Options(interceptors...)
	options.Namespace = s.namespace
	return s.server.Client(s.t, options)
}

// client has a connection of its own, and is not told its namespace.
func (s *site) client(interceptors ...grpc.UnaryClientInterceptor) *toolloop.Client {
	return toolloop.NewClient(s.connect(interceptors...), toolloop.Options{TaskQueue: s.id})
}

// start runs a worker, and starts the run as any SDK would.
func (s *site) start(options worker.Options, interceptors ...grpc.UnaryClientInterceptor) {
	c := s.connect(interceptors...)
	w, err := worker.New(c, s.id, options)
	require.NoError(s.t, err)
	require.NoError(s.t, w.Start())
	s.t.Cleanup(w.Stop)
	_, err = c.ExecuteWorkflow(s.ctx, client.StartWorkflowOptions{ID: s.id, TaskQueue: s.id}, protocol.Workflow, "Write.")
	require.NoError(s.t, err)
}

func (s *site) finish() {
	result, err := s.client().Result(s.ctx, s.id)
	require.NoError(s.t, err)
	require.Equal(s.t, protocol.StopDone, result.Stop)
	require.Zero(s.t, s.meter.Actions()["RetryActivityTask"], "an activity was taken for dead")
}

func (s *site) heartbeats() int { return s.meter.Actions()[billing.Heartbeat] }

// await fails the test if it runs out of time first.
func (s *site) await(done <-chan struct{}) {
	select {
	case <-done:
	case <-s.ctx.Done():
		require.FailNow(s.t, "timed out")
	}
}

// writer is a model that writes its opening, and then a word every 20 ms until it is told to end.
type writer struct {
	opening    string
	began, end chan struct{}
}

func newWriter(opening string) writer {
	return writer{opening, make(chan struct{}), make(chan struct{})}
}

func (w writer) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	req.OnText(w.opening)
	close(w.began)
	for {
		select {
		case <-time.After(20 * time.Millisecond):
			req.OnText(" word")
		case <-w.end:
			return llmtest.Say("Done.")(ctx, llm.Request{})
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
}

// view is what a watcher was shown.
type view struct {
	text    string
	pieces  int
	notices []string
}

// watch reads the run until it ends, or until enough pieces of live text have come.
func (s *site) watch(runs *toolloop.Client, enough int) (v view) {
	for event, err := range runs.Watch(s.ctx, s.id) {
		if err != nil {
			s.t.Error(err)
		}
		switch event.Kind {
		case protocol.EventWriting:
			if v.text, v.pieces = v.text[:event.Offset]+event.Text, v.pieces+1; v.pieces == enough {
				return v
			}
		case protocol.EventNotice:
			v.notices = append(v.notices, event.Text)
		}
	}
	return v
}

// refusing fails every request of one name.
func refusing(name string, fail func(context.Context) error) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if strings.HasSuffix(method, "/"+name) {
			return fail(ctx)
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
}

// together runs subtests all at once. They mostly wait, and t.Parallel would allow only one a core.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}
