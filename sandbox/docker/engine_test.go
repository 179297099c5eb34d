package docker

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// relay passes requests on to the engine.
func relay(t *testing.T, on dockertest.Engine) http.Handler {
	cli, err := newClient(on.Host)
	require.NoError(t, err)
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return cli.Dialer()(ctx) }}
	t.Cleanup(transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
		Transport: transport,
	}
}

// intercept serves the engine on loopback TCP. Requests for path go to handle,
// which may pass them on.
func intercept(t *testing.T, on dockertest.Engine, path string, handle func(http.ResponseWriter, *http.Request, http.Handler)) Options {
	engine := relay(t, on)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, path) {
			handle(w, r, engine)
			return
		}
		engine.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return options(dockertest.Engine{Host: "tcp://" + server.Listener.Addr().String(), Image: on.Image})
}

func roundTrip(t *testing.T, r rig) {
	p := contract.Sh("wc -c <in; cp in out")
	p.Files, p.OutputDir = []sandbox.File{{Name: "in", Data: make([]byte, 3_000_000)}}, t.TempDir()
	got := contract.Run(t, r, p)
	assert.Equal(t, "3000000\n", got.Stdout)
	assert.Len(t, got.Outputs, 1)
}

func TestOverTCP(t *testing.T) {
	on := dockertest.Shared(t)
	server := httptest.NewServer(relay(t, on))
	t.Cleanup(server.Close)
	roundTrip(t, sharedRig(t, func(o *Options) { o.Host = "tcp://" + server.Listener.Addr().String() }))
}

func TestOverTLSByContextAndByEnvironment(t *testing.T) {
	on := dockertest.Shared(t)
	server := httptest.NewTLSServer(relay(t, on))
	t.Cleanup(server.Close)
	host, certs := "tcp://"+server.Listener.Addr().String(), t.TempDir()
	ca := filepath.Join(certs, "ca.pem")
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	found := options(dockertest.Engine{Image: on.Image})

	t.Run("context", func(t *testing.T) {
		t.Setenv("DOCKER_CONFIG", t.TempDir())
		t.Setenv("DOCKER_HOST", "")
		t.Setenv("DOCKER_CONTEXT", "")
		on.Docker(t, "context", "create", "remote", "--docker", "host="+host+",ca="+ca)
		on.Docker(t, "context", "use", "remote")
		at, err := findEndpoint(os.Getenv)
		require.NoError(t, err)
		require.Equal(t, host, at.host)
		roundTrip(t, newRig(t, on, found))
	})
	t.Run("environment", func(t *testing.T) {
		t.Setenv("DOCKER_HOST", host)
		t.Setenv("DOCKER_TLS_VERIFY", "1")
		t.Setenv("DOCKER_CERT_PATH", certs)
		require.NoError(t, Check(t.Context(), found))
		t.Setenv("DOCKER_CERT_PATH", t.TempDir())
		assert.ErrorContains(t, Check(t.Context(), found), "certificate")
	})
}

func TestAnEngineThatDropsALimitIsRefused(t *testing.T) {
	on := dockertest.Shared(t)
	// Docker's name for each field, and Podman's.
	for fields, want := range map[string]string{"MemorySwap|swap": "swap", "PidsLimit|pids": "processes", "NanoCpus|quota": "CPU", "Ulimits|r_limits": "open files"} {
		key := regexp.MustCompile(`"(` + fields + `)":`)
		o := intercept(t, on, "/containers/create", func(w http.ResponseWriter, r *http.Request, engine http.Handler) {
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			r.Body = io.NopCloser(bytes.NewReader(key.ReplaceAll(body, []byte(`"unknown":`))))
			r.ContentLength = -1
			engine.ServeHTTP(w, r)
		})
		_, err := New(t.Context(), o)
		assert.ErrorContains(t, err, "dropped the limit on "+want)
	}
}

// The pull never reaches the engine: a stand-in answers it and adds the tag.
func TestPull(t *testing.T) {
	on := dockertest.Shared(t)
	ref := "toolloop-test:" + strings.ToLower(rand.Text())
	pulling := func(reply string, then func()) Options {
		o := intercept(t, on, "/images/create", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			then()
			_, _ = io.WriteString(w, `{"id":"a","status":"Downloading","progressDetail":{"current":1048576,"total":4194304}}`+reply)
		})
		o.Images["python"], o.NoPull = ref, false
		return o
	}
	assert.ErrorContains(t, Check(t.Context(), pulling("", func() { t.Error("Check pulled") })), "run `docker pull "+ref+"`")
	_, err := New(t.Context(), pulling(`{"errorDetail":{"message":"disk full"}}`, func() {}))
	assert.ErrorContains(t, err, "disk full")

	var log strings.Builder
	o := pulling("", func() { assert.NoError(t, on.Command("tag", on.Image, ref).Run()) })
	o.Log = slog.New(slog.NewTextHandler(&log, nil))
	t.Cleanup(func() { on.Docker(t, "rmi", ref) })
	require.NoError(t, newRig(t, on, o).Close())
	assert.Contains(t, log.String(), "mb=1 of_mb=4")
	assert.Len(t, regexp.MustCompile("WARN.*digest").FindAllString(log.String(), -1), 1)

	log.Reset()
	o.Images["python"] = on.Docker(t, "inspect", "--format", "{{.Id}}", ref)
	require.NoError(t, newRig(t, on, o).Close())
	assert.NotContains(t, log.String(), "digest")
}

func TestErrorsAtStartNameTheFix(t *testing.T) {
	absent := "unix://" + filepath.Join(os.TempDir(), rand.Text())
	for want, o := range map[string]Options{
		"start Docker, or point DOCKER_HOST": {Host: absent},
		"forward its socket":                 {Host: "ssh://localhost"},
		`unknown language "ruby"`:            {Host: absent, Images: map[string]string{"ruby": "ruby"}},
		"warm containers is -2":              {Host: absent, Warm: -2},
		"running at once is -1":              {Host: absent, MaxRunning: -1},
		"memory (MB) is -1":                  {Host: absent, Limits: sandbox.Limits{MemoryMB: -1}},
	} {
		_, err := New(t.Context(), o)
		assert.ErrorContains(t, err, want)
	}
}

func TestUnfitEngines(t *testing.T) {
	fit := system.Info{
		OSType: "linux", NCPU: 2, MemoryLimit: true, SwapLimit: true, PidsLimit: true, CPUCfsQuota: true,
		SecurityOptions: []string{"name=seccomp,profile=builtin"},
	}
	assert.Empty(t, unfit(fit, "1.41", Options{Runtime: "io.containerd.kata.v2"}))
	assert.Contains(t, unfit(fit, "1.40", Options{}), "too old")
	assert.Contains(t, unfit(fit, "1.51", Options{Runtime: "runsc"}), `no runtime "runsc"`)
	assert.Contains(t, unfit(fit, "1.51", Options{Limits: sandbox.Limits{CPUs: 3}}), "has 2 CPUs")
	for want, spoil := range map[string]func(*system.Info){
		"Linux":     func(i *system.Info) { i.OSType = "windows" },
		"memory":    func(i *system.Info) { i.MemoryLimit = false },
		"swap":      func(i *system.Info) { i.SwapLimit = false },
		"processes": func(i *system.Info) { i.PidsLimit = false },
		"CPU":       func(i *system.Info) { i.CPUCfsQuota = false },
		"seccomp":   func(i *system.Info) { i.SecurityOptions = []string{"name=seccomp,profile=unconfined"} },
		"upgrade Docker Desktop to 4.42": func(i *system.Info) {
			i.OperatingSystem, i.SecurityOptions = "Docker Desktop", []string{"name=seccomp,profile=unconfined"}
		},
	} {
		info := fit
		spoil(&info)
		assert.Contains(t, unfit(info, "1.51", Options{}), want)
	}
}

func TestUnfitPodman(t *testing.T) {
	// As Podman describes itself to Docker's clients on cgroup v2.
	info := system.Info{OSType: "linux", NCPU: 2, SecurityOptions: []string{"name=seccomp,profile=default"}}
	fit := podmanHost{CgroupManager: "systemd", CgroupControllers: []string{"cpu", "memory", "pids"}}
	fit.Security.Rootless = true
	assert.Empty(t, fit.unfit(info, "1.41", Options{}))
	for want, spoil := range map[string]func(*podmanHost){
		"cannot limit CPU":       func(h *podmanHost) { h.CgroupControllers = []string{"memory", "pids"} },
		"cannot limit memory":    func(h *podmanHost) { h.CgroupControllers = []string{"cpu", "pids"} },
		"cannot limit processes": func(h *podmanHost) { h.CgroupControllers = []string{"cpu", "memory"} },
		"enforces no limits":     func(h *podmanHost) { h.CgroupManager = "cgroupfs" },
		"no seccomp profile":     func(h *podmanHost) { h.Security.SeccompProfilePath = "unconfined" },
	} {
		host := fit
		spoil(&host)
		assert.Contains(t, host.unfit(info, "1.41", Options{}), want)
	}
}
