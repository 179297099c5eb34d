package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/toolloop/toolloop/sandbox/docker"
)

// Monitor serves /metrics, /healthz and /readyz.
type Monitor struct {
	// Handler takes Temporal's metrics, and through them ours.
	Handler client.MetricsHandler

	registry *prometheus.Registry
	server   *http.Server
	ready    atomic.Pointer[func(context.Context) error]
}

// Listen starts a monitor, which is not ready until it is told so.
func Listen(address string, log *slog.Logger) (*Monitor, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	// Timers are in seconds, and run from a tool's milliseconds to an approval's days.
	buckets := metric.NewView(metric.Instrument{Kind: metric.InstrumentKindHistogram}, metric.Stream{
		Aggregation: metric.AggregationExplicitBucketHistogram{Boundaries: prometheus.ExponentialBuckets(0.005, 3, 18)},
	})
	m := &Monitor{registry: registry, Handler: opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
		Meter:                metric.NewMeterProvider(metric.WithReader(exporter), metric.WithView(buckets)).Meter("toolloop"),
		UseMonotonicCounters: true,
		OnError:              func(err error) { log.Warn("A metric was dropped", "error", err) },
	})}

	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", m.serveReadiness)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	m.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("Metrics are no longer served", "error", err)
		}
	}()
	log.Info("Serving /metrics, /healthz and /readyz", "address", listener.Addr().String())
	return m, nil
}

// AddPool reports on the Docker sandbox of the tool with that name.
func (m *Monitor) AddPool(name string, pool *docker.Sandbox) {
	opts := func(metric, help string) prometheus.Opts {
		return prometheus.Opts{Name: "toolloop_sandbox_" + metric, Help: help, ConstLabels: prometheus.Labels{"tool": name}}
	}
	m.registry.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("idle", "Containers that wait in the pool.")), func() float64 { return float64(pool.Stats().Idle) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("running", "Programs that are running.")), func() float64 { return float64(pool.Stats().Running) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts(opts("warm_starts_total", "Runs served from the pool.")), func() float64 { return float64(pool.Stats().WarmHits) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts(opts("cold_starts_total", "Runs that found the pool empty.")), func() float64 { return float64(pool.Stats().ColdStarts) }),
	)
}

// SetReady makes /readyz succeed for as long as ping reaches Temporal. Nil ends that.
func (m *Monitor) SetReady(ping func(context.Context) error) { m.ready.Store(&ping) }

func (m *Monitor) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ping := m.ready.Load()
	if ping == nil || *ping == nil {
		http.Error(w, "the worker is not polling", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if err := (*ping)(ctx); err != nil {
		http.Error(w, "Temporal does not answer, or refuses this worker", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Close stops serving.
func (m *Monitor) Close() error { return m.server.Close() }
