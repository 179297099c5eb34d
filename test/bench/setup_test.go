package bench

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/approval/cel"
	"github.com/toolloop/toolloop/internal/testkit/keytest"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/tracing"
	"github.com/toolloop/toolloop/worker"
)

// setup is a worker for the reader, and the input of its runs.
type setup struct {
	client client.Options
	worker worker.Options
	input  protocol.Input
}

type newSetup func(*testing.B, llm.Model) setup

var setups = []struct {
	name string
	new  newSetup
}{{"plain", plain}, {"features", withFeatures}}

func readPage(policy tool.Policy) *tool.Tool {
	return tool.New("read", "Read a page.", func(_ context.Context, p page) (page, error) {
		return page{p.N, prose(p.N, resultBytes)}, nil
	}, policy)
}

// plain has nothing on that can be left off.
func plain(_ *testing.B, model llm.Model) setup {
	return setup{
		worker: worker.Options{Model: model, Tools: []*tool.Tool{readPage(tool.Policy{})}, MaxSteps: 1 << 20, ContextTokens: 128_000},
		input:  protocol.Input{Task: "Read on."},
	}
}

// withFeatures has all on that a step passes through without waiting for a person.
func withFeatures(b *testing.B, model llm.Model) setup {
	s := plain(b, model)
	traces, err := tracing.NewInterceptor(tracing.Options{Temporal: opentelemetry.TracerOptions{
		Tracer: trace.NewTracerProvider(trace.WithSyncer(tracetest.NewNoopExporter())).Tracer("bench"),
	}})
	require.NoError(b, err)
	s.client.Interceptors = append(s.client.Interceptors, traces)

	when, err := cel.Compile(`args.n > 0 && context.tenant == "acme"`)
	require.NoError(b, err)
	rules, err := approval.NewRules(approval.Rule{When: when, Then: approval.Allow})
	require.NoError(b, err)
	keys := keytest.New(b, "ana")
	keys.Allow("ana")
	s.worker.Approvers, err = approval.NewApprovers(keys.AllowedSigners(), nil)
	require.NoError(b, err)

	s.worker.Tools = append(builtin.Files("", "", builtin.FilesOptions{Workspace: true}, tool.Policy{Deferred: true}),
		readPage(tool.Policy{Approval: tool.Always, Rules: rules, Private: true, Workspace: tool.ReadsWorkspace}))
	s.worker.Store = dirStore(b)
	s.worker.ModelName, s.worker.Price, s.worker.MaxCost = "reader", &llm.Price{Input: 3, Output: 15}, 100_000
	s.worker.Fallbacks = []worker.Fallback{{Name: "spare", Model: model, Price: s.worker.Price}}
	s.worker.Agents = []worker.Agent{{Name: "reader", Description: "Reads pages.", Delegates: []string{"reader"}}}
	s.input.Agent, s.input.Context, s.input.RequestedBy = "reader", map[string]string{"tenant": "acme"}, "bo"
	return s
}

// runner starts runs on a worker that is up.
type runner struct {
	*toolloop.Client
	input protocol.Input
}

func (s setup) start(b *testing.B, server *temporaltest.Server, queue string) runner {
	c := server.Client(b, s.client)
	w, err := worker.New(c, queue, s.worker)
	require.NoError(b, err)
	require.NoError(b, w.Start())
	b.Cleanup(w.Stop)
	return runner{toolloop.NewClient(c, toolloop.Options{TaskQueue: queue}), s.input}
}

func (r runner) begin(b *testing.B, id string, steps int) error {
	r.input.MaxSteps = steps
	_, err := r.Start(b.Context(), id, r.input)
	return err
}

func (r runner) finish(b *testing.B, id string, steps int) error {
	result, err := r.Result(b.Context(), id)
	if err == nil && result.Steps != steps {
		b.Errorf("run %s stopped with %s after %d steps", id, result.Stop, result.Steps)
	}
	return err
}

func (r runner) run(b *testing.B, id string, steps int) error {
	if err := r.begin(b, id, steps); err != nil {
		return err
	}
	return r.finish(b, id, steps)
}
