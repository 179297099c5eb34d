package docker

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	containertypes "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/versions"

	"github.com/toolloop/toolloop/sandbox/internal/runner"
)

const (
	nobody    = "65534:65534"
	scratch   = "/tmp"
	shmBytes  = 16 << 20 // Python's multiprocessing needs some
	cpuPeriod = 100_000  // in microseconds; what Docker rations CPU time by

	ownerLabel    = "toolloop.sandbox.owner"
	lifetimeLabel = "toolloop.sandbox.lifetime" // in seconds
)

func (e *engine) containerConfig(img *image) *containertypes.Config {
	return &containertypes.Config{
		Image:      img.id,
		User:       nobody,
		WorkingDir: "/",
		Hostname:   "sandbox",
		// Beyond mode none, this saves the engine's network set-up and keeps the
		// host's resolv.conf out.
		NetworkDisabled: true,
		Entrypoint:      []string{"sh", "-c", runner.BootScript},
		Cmd:             runner.Arguments(e.options.Limits),
		// The engine closes stdin when we go away, and that ends the runner.
		OpenStdin: true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
		StopSignal:  "SIGKILL",
		Healthcheck: e.deadline(),
		// The deadline counts from the start, and the sweep from the creation.
		Labels: map[string]string{ownerLabel: e.owner, lifetimeLabel: strconv.Itoa(int((startTime + e.lifetime).Seconds()))},
	}
}

// deadline replaces the image's health check with a last deadline. The engine
// starts it, so it holds even against a program that has killed the runner's.
func (e *engine) deadline() *containertypes.HealthConfig {
	check := &containertypes.HealthConfig{Test: []string{"CMD", "sh", "-c", runner.ExpireScript}, Interval: e.lifetime}
	// Newer engines check sooner during a start period, and take from the image
	// whatever is zero here. Older ones do not know the start interval.
	if !versions.LessThan(e.client.ClientVersion(), "1.44") {
		check.StartPeriod, check.StartInterval = e.lifetime, e.lifetime
	}
	return check
}

func (e *engine) hostConfig(img *image) *containertypes.HostConfig {
	l := e.options.Limits
	tmpfs := map[string]string{}
	for _, volume := range img.volumes {
		// Left alone, it would be a folder of any size on the host's disk.
		tmpfs[path.Join("/", volume)] = "ro,noexec,nosuid,nodev,size=4k,mode=0555"
	}
	tmpfs[scratch] = fmt.Sprintf("rw,noexec,nosuid,nodev,size=%dm,mode=1777", l.ScratchMB)
	ulimit := func(name string, n int64) *containertypes.Ulimit {
		return &containertypes.Ulimit{Name: name, Soft: n, Hard: n}
	}
	return &containertypes.HostConfig{
		AutoRemove:     true,
		Runtime:        e.options.Runtime,
		NetworkMode:    "none",
		IpcMode:        containertypes.IPCModePrivate,
		CgroupnsMode:   containertypes.CgroupnsModePrivate,
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		Init:           new(false), // the runner must be process 1
		LogConfig:      containertypes.LogConfig{Type: "none"},
		Tmpfs:          tmpfs,
		ShmSize:        shmBytes,
		Resources: containertypes.Resources{
			Memory:     int64(l.MemoryMB) << 20,
			MemorySwap: int64(l.MemoryMB) << 20, // memory and swap together
			NanoCPUs:   int64(l.CPUs * 1e9),
			// Not ulimit nproc, which counts a user across all containers.
			PidsLimit: new(int64(l.Processes)),
			Ulimits: []*containertypes.Ulimit{
				ulimit("nofile", int64(l.OpenFiles)),
				ulimit("fsize", int64(l.FileSizeMB)<<20),
				ulimit("core", 0),
				ulimit("msgqueue", 0), // closes /dev/mqueue
			},
		},
	}
}

// dropped names a limit that the engine left out of a container, as it does
// with no more than a warning when its kernel lacks one. It returns "" for none.
func dropped(want, got *containertypes.HostConfig) string {
	lacksUlimit := func(u *containertypes.Ulimit) bool {
		return !slices.ContainsFunc(got.Ulimits, func(g *containertypes.Ulimit) bool {
			// Podman's name for nofile is RLIMIT_NOFILE.
			return strings.EqualFold(strings.TrimPrefix(g.Name, "RLIMIT_"), u.Name) && g.Soft == u.Soft && g.Hard == u.Hard
		})
	}
	switch {
	case got == nil || got.Memory != want.Memory:
		return "memory"
	case got.MemorySwap != want.MemorySwap:
		return "swap"
	case cpuQuota(got) != cpuQuota(want):
		return "CPU"
	case got.PidsLimit == nil || *got.PidsLimit != *want.PidsLimit:
		return "processes"
	case slices.ContainsFunc(want.Ulimits, lacksUlimit):
		return "open files or file size"
	}
	return ""
}

// cpuQuota is how many microseconds of each cpuPeriod a container may run.
func cpuQuota(host *containertypes.HostConfig) int64 { return host.NanoCPUs * cpuPeriod / 1e9 }
