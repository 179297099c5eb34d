package bench

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/inbox"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

var inboxRuns = flag.Int("inbox-runs", 5000, "how many runs wait in the inbox; it is compared with a tenth as many")

// BenchmarkInbox times the inbox's first page over real waiting runs, against a tenth as many.
// Cold is the first request to a new handler, which lists every run. Warm is any later one.
func BenchmarkInbox(b *testing.B) {
	c := temporaltest.Start(b).Client(b, client.Options{})
	runs := toolloop.NewClient(c, toolloop.Options{})
	routes := map[string]string{"page": "/", "api": "/api/v1/pending"}
	few := map[string]pageTimes{}
	park(b, c, runs, 0, *inboxRuns/10)
	for name, route := range routes {
		few[name] = timeFirstPage(b, runs, route)
	}
	park(b, c, runs, *inboxRuns/10, *inboxRuns)
	b.ReportMetric(0, "ns/op")
	for name, route := range routes {
		many := timeFirstPage(b, runs, route)
		b.ReportMetric(ms(many.cold), name+"-cold-ms")
		b.ReportMetric(ms(many.warm), name+"-warm-ms")
		b.ReportMetric(ms(many.warmP99), name+"-warm-p99-ms")
		b.ReportMetric(float64(many.cold)/float64(few[name].cold), name+"-cold/tenth")
		b.ReportMetric(float64(many.warm)/float64(few[name].warm), name+"-warm/tenth")
	}
}

// park starts runs until so many wait for approval. Its worker then stops, since a list needs none.
func park(b *testing.B, c client.Client, runs *toolloop.Client, from, to int) {
	type refund struct {
		Cents int `json:"cents"`
	}
	plugin, err := worker.NewPlugin(worker.Options{
		Model: llmtest.Say("", llmtest.Call("refund", refund{1200})),
		Tools: []*tool.Tool{tool.New("refund", "", func(_ context.Context, r refund) (refund, error) { return r, nil }, tool.Policy{Approval: tool.Always})},
	})
	require.NoError(b, err)
	w := temporalworker.New(c, protocol.DefaultTaskQueue, temporalworker.Options{Plugins: []temporalworker.Plugin{plugin}, DeadlockDetectionTimeout: time.Minute})
	require.NoError(b, w.Start())
	defer w.Stop()
	inBatches(b, to-from, func(n int) error {
		_, err := runs.Start(b.Context(), runID("inbox", from+n), protocol.Input{Task: prose(n, 300), Context: map[string]string{"tenant": fmt.Sprint(n % 20)}})
		return err
	})
	awaitCount(b, c, "ToolLoopState = 'waiting'", to)
}

type pageTimes struct{ cold, warm, warmP99 time.Duration }

func timeFirstPage(b *testing.B, runs *toolloop.Client, route string) pageTimes {
	var cold, warm []time.Duration
	for range 5 {
		get, stop := serveInbox(b, runs, route)
		cold = append(cold, timed(b, get))
		// The requests are spread out, so that some meet a listing in the background.
		for range 100 {
			time.Sleep(30 * time.Millisecond)
			warm = append(warm, timed(b, get))
		}
		stop()
	}
	return pageTimes{percentile(cold, 50), percentile(warm, 50), percentile(warm, 99)}
}

func serveInbox(b *testing.B, runs *toolloop.Client, route string) (get func() error, stop func()) {
	const token = "the-benchmark's-token"
	server := httptest.NewUnstartedServer(nil)
	handler, err := inbox.New(inbox.Options{Client: runs, URL: "http://" + server.Listener.Addr().String(), Tokens: map[string]string{"bench": token}})
	require.NoError(b, err)
	server.Config.Handler = handler
	server.Start()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, server.URL+route, nil)
	require.NoError(b, err)
	request.Header.Set("Authorization", "Bearer "+token)
	get = func() error {
		response, err := server.Client().Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && !strings.Contains(string(body), "1200") {
			err = fmt.Errorf("the page lists no call: %s %.200s", response.Status, body)
		}
		return err
	}
	return get, func() {
		handler.Close()
		server.Close()
	}
}
