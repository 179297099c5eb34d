package docker

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

func TestContract(t *testing.T) {
	contract.Test(t, func(t *testing.T, limits sandbox.Limits) sandbox.Sandbox {
		return sharedRig(t, func(o *Options) { o.Limits, o.Warm = limits, 1 })
	})
}

func TestHardening(t *testing.T) {
	r := sharedRig(t, nil)
	probes := map[string]string{
		"root user":            `[ "$(id -u)" = 0 ]`,
		"root group":           `id -G | grep -qw 0`,
		"capabilities":         `grep ^Cap /proc/self/status | grep -qv '0000000000000000$'`,
		"new privileges":       `grep -q 'NoNewPrivs:.0' /proc/self/status`,
		"no seccomp":           `grep -q 'Seccomp:.0' /proc/self/status`,
		"writable root":        `touch /var/tmp/x`,
		"executable scratch":   `cp /bin/true /tmp/true && /tmp/true`,
		"executable shm":       `cp /bin/true /dev/shm/true && /dev/shm/true`,
		"message queues":       `touch /dev/mqueue/x`,
		"the host's resolvers": `[ -s /etc/resolv.conf ]`,
	}
	var script strings.Builder
	for name, probe := range probes {
		fmt.Fprintf(&script, "{ %s; } 2>/dev/null && echo \"%s\"\n", probe, name)
	}
	script.WriteString("exit 0")
	assert.Equal(t, sandbox.Result{}, r.sh(t, script.String()))

	unhardened := r.on.Docker(t, "run", "--rm", "--network=none", "--security-opt=seccomp=unconfined", "--tmpfs=/dev/shm:exec",
		r.on.Image, "sh", "-c", script.String())
	assert.Len(t, strings.Split(unhardened, "\n"), len(probes), "every probe can succeed: %s", unhardened)
}

func TestNoNetwork(t *testing.T) {
	r := sharedRig(t, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err, "it can be reached from outside the sandbox")
	conn.Close()

	got := contract.Run(t, r, contract.Python(fmt.Sprintf(
		"import socket\nprint(len(open('/proc/net/route').readlines()[1:]), 'routes')\nsocket.create_connection(('127.0.0.1', %d))",
		listener.Addr().(*net.TCPAddr).Port)))
	assert.Equal(t, "0 routes\n", got.Stdout)
	assert.Contains(t, got.Stderr, "ConnectionRefusedError")
}

func TestNothingOfTheHostIsMountedOrLogged(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Warm = 1 })
	assert.Equal(t, "[] 0 false none", r.on.Docker(t, "inspect", "--format",
		"{{json .Mounts}} {{len .HostConfig.Binds}} {{.HostConfig.Privileged}} {{.HostConfig.LogConfig.Type}}", r.containers(t)[0]))
	assert.Equal(t, sandbox.Result{Stdout: "/dev/shm\n/tmp\n"},
		r.sh(t, `for d in $(cut -d' ' -f2 /proc/mounts | sort -u); do mkdir "$d/x" 2>/dev/null && echo "$d"; done; mkdir ~/x`))
}

// derive makes an image from the test image and Dockerfile instructions.
func derive(t *testing.T, on dockertest.Engine, instructions ...string) string {
	id, image := on.Docker(t, "create", on.Image, "true"), "toolloop-test:"+strings.ToLower(rand.Text())
	defer on.Docker(t, "rm", id)
	args := []string{"commit"}
	for _, instruction := range instructions {
		args = append(args, "--change", instruction)
	}
	on.Docker(t, append(args, id, image)...)
	t.Cleanup(func() { on.Docker(t, "rmi", image) })
	return image
}

func TestAnImageCannotLoosenTheSandbox(t *testing.T) {
	on := dockertest.Shared(t)
	image := derive(t, on, "ENV IMAGE_SECRET=1 PATH=/opt/bin:/usr/local/bin:/usr/bin:/bin", "VOLUME /var/tmp/ /tmp", "USER root", `ENTRYPOINT ["false"]`)
	r := sharedRig(t, func(o *Options) { o.Images["python"] = image })
	assert.Equal(t, "HOME=/tmp/home\nLANG=C.UTF-8\nOMP_NUM_THREADS=1\nPATH=/opt/bin:/usr/local/bin:/usr/bin:/bin\nPWD=/tmp/work\n",
		r.sh(t, "env | sort; grep -a IMAGE_SECRET /proc/1/environ").Stdout)
	got := r.sh(t, "id -u; stat -fc %T /tmp /var/tmp; touch /var/tmp/x")
	assert.Equal(t, "65534\ntmpfs\ntmpfs\n", got.Stdout)
	assert.Contains(t, got.Stderr, "Read-only file system")

	on.Docker(t, "run", "--rm", "--network=none", "--read-only", "--user", nobody, "--entrypoint=touch", image, "/var/tmp/x")
}

// Only an engine with API 1.44 or later acts on the start period: see make test-vm.
func TestAnImagesHealthCheckDoesNotEndAProgram(t *testing.T) {
	image := derive(t, dockertest.Shared(t), "HEALTHCHECK --interval=1s --start-period=1h CMD true")
	r := sharedRig(t, func(o *Options) { o.Images["python"] = image })
	assert.Equal(t, sandbox.Result{Stdout: "alive\n"}, r.sh(t, "sleep 7; echo alive"), "such an image is first checked after 5 s")
}

func TestUserNamespacesAreRefusedOrWarnedOf(t *testing.T) {
	var log strings.Builder
	r := sharedRig(t, func(o *Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	got := r.sh(t, "unshare --user true")
	require.NoError(t, r.Close())
	if strings.Contains(log.String(), "user namespaces") {
		assert.NotContains(t, got.Stderr, "Operation not permitted", "seccomp lets it pass, though AppArmor may not")
	} else {
		assert.Contains(t, got.Stderr, "Operation not permitted")
	}
}

func TestFiftyRunsAtOnceSeeNothingOfEachOther(t *testing.T) {
	const runs = 50
	r := sharedRig(t, func(o *Options) { o.Warm, o.MaxRunning = 2, runs })
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			got, err := r.Run(t.Context(), sandbox.Program{
				Language: "sh",
				Code:     `cp mine-* ~; cp mine-* /dev/shm; sleep 2; cat mine-* ~/* /dev/shm/*; cat /proc/*/environ | tr '\0' '\n' | grep ^RUN= | sort -u`,
				Files:    []sandbox.File{{Name: fmt.Sprint("mine-", i), Data: fmt.Appendln(nil, i)}},
				Env:      []string{fmt.Sprint("RUN=", i)},
			})
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprintf("%d\n%[1]d\n%[1]d\nRUN=%[1]d\n", i), got.Stdout)
		})
	}
	all.Wait()
}

func TestAnImageWithOnlyBusyBox(t *testing.T) {
	on := dockertest.Shared(t)
	o := options(on)
	o.Images["sh"] = on.BusyBox(t)
	r := newRig(t, on, o)
	name := strings.Repeat("é/", 60) + "in"
	got := contract.Run(t, r, sandbox.Program{
		Language: "sh", Code: `command -v python3 bash; sleep 100 & cp -r é out; chmod 0 out/é; cat; echo "$A" >&2; exit 4`,
		Files: []sandbox.File{{Name: name, Data: make([]byte, 100_001)}}, Env: []string{"A=b"}, OutputDir: t.TempDir(),
	})
	require.Len(t, got.Outputs, 1, got.OutputError)
	assert.Equal(t, sandbox.Result{
		ExitCode: 4, Stderr: "b\n", Outputs: []sandbox.Output{{Path: name, Size: 100_001, SHA256: got.Outputs[0].SHA256}},
	}, got)
	contract.Trees(t, r)

	o.Images = map[string]string{"python": on.Image, "bash": on.BusyBox(t)}
	assert.ErrorContains(t, Check(t.Context(), o), "has no bash on its PATH")
}

func TestGVisor(t *testing.T) {
	on := dockertest.Shared(t)
	if !strings.Contains(on.Docker(t, "info", "--format", "{{json .Runtimes}}"), `"runsc"`) {
		need.Missing(t, "the runtime runsc")
	}
	r := sharedRig(t, func(o *Options) { o.Runtime, o.Limits.MemoryMB = "runsc", 128 })
	p := contract.Python("import ctypes, shutil\nlog = ctypes.create_string_buffer(4096)\nctypes.CDLL(None).klogctl(3, log, 4096)\n" +
		"print(log.value)\nshutil.copyfile('in', 'out/copy')")
	p.Files, p.OutputDir = []sandbox.File{{Name: "in", Data: []byte("x")}}, t.TempDir()
	got := contract.Run(t, r, p)
	assert.Contains(t, got.Stdout, "Starting gVisor")
	assert.Len(t, got.Outputs, 1)

	assert.Equal(t, sandbox.KilledOOM, contract.Run(t, r, contract.Python("x = b'x' * (300 << 20)")).Killed)
	got = r.sh(t, "for i in $(seq 300); do sleep 100 & done; echo all started")
	assert.Empty(t, got.Stdout)
	assert.NotZero(t, got.ExitCode)
}
