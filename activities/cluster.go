package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/internal/visibility"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// cluster is what an activity asks of Temporal, about the run that it belongs to.
type cluster interface {
	queryTranscript(ctx context.Context, request protocol.PageRequest) (converter.EncodedValue, error)
	hasSearchAttribute(ctx context.Context) bool
	// heartbeatLive heartbeats at once, and reports whether the activity is still wanted.
	heartbeatLive(ctx context.Context, live wire.Live) bool
}

// server is a real Temporal, reached through the worker's own client and so
// through its data converter and interceptors.
type server struct {
	mu sync.Mutex
	// probes are by namespace, since one plugin may serve several.
	probes map[string]probe
}

type probe struct {
	// known is false until the server has answered once.
	indexed, known bool
	at             time.Time
}

func (*server) queryTranscript(ctx context.Context, request protocol.PageRequest) (converter.EncodedValue, error) {
	run := activity.GetInfo(ctx).WorkflowExecution
	return activity.GetClient(ctx).QueryWorkflow(ctx, run.ID, run.RunID, protocol.QueryTranscript, request)
}

// hasSearchAttribute asks again every minute, so adding it needs no restart.
func (s *server) hasSearchAttribute(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	namespace := activity.GetInfo(ctx).Namespace
	p := s.probes[namespace]
	if time.Since(p.at) >= time.Minute {
		probeCtx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		if indexed, err := visibility.HasAttribute(probeCtx, activity.GetClient(ctx)); err == nil {
			if !indexed && (p.indexed || !p.known) {
				activity.GetLogger(ctx).Warn(visibility.Advice(namespace))
			}
			p.indexed, p.known = indexed, true
		}
		p.at = time.Now() // Also after a failure, so that an outage does not slow every step.
		s.probes[namespace] = p
	}
	if !p.known {
		// A run that stopped updating the attribute would be listed under its old state.
		return scopeOf(ctx).Indexed
	}
	return p.indexed
}

// heartbeatLive bypasses activity.RecordHeartbeat, whose throttle would drop most updates.
func (*server) heartbeatLive(ctx context.Context, live wire.Live) bool {
	callCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	info := activity.GetInfo(ctx)
	err := activity.GetClient(ctx).RecordActivityHeartbeatWithOptions(callCtx, client.RecordActivityHeartbeatOptions{
		TaskToken: info.TaskToken, Details: []any{live},
		// These make up the serialization context, which the next attempt and a watcher decode with.
		Namespace: info.Namespace, WorkflowID: info.WorkflowExecution.ID, WorkflowType: info.WorkflowType.Name, ActivityType: info.ActivityType.Name, TaskQueue: info.TaskQueue,
	})
	var gone *serviceerror.NotFound
	return !temporal.IsCanceledError(err) && !errors.As(err, &gone)
}

// TestEnvironment is satisfied by *testsuite.TestWorkflowEnvironment.
type TestEnvironment interface {
	Registry
	RegisterDelayedCallback(callback func(), delay time.Duration)
	QueryWorkflowByID(workflowID, queryType string, args ...any) (converter.EncodedValue, error)
}

type testCluster struct{ env TestEnvironment }

func (t testCluster) queryTranscript(ctx context.Context, request protocol.PageRequest) (converter.EncodedValue, error) {
	type answer struct {
		value converter.EncodedValue
		err   error
	}
	answered := make(chan answer, 1)
	// The environment may only be used from its own loop.
	t.env.RegisterDelayedCallback(func() {
		value, err := t.env.QueryWorkflowByID(activity.GetInfo(ctx).WorkflowExecution.ID, protocol.QueryTranscript, request)
		answered <- answer{value, err}
	}, 0)
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (testCluster) hasSearchAttribute(context.Context) bool { return false }

func (testCluster) heartbeatLive(ctx context.Context, live wire.Live) bool {
	activity.RecordHeartbeat(ctx, live)
	return true
}
