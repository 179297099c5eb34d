package docker

import (
	"fmt"
	"maps"
	"math"
	"strings"

	containertypes "github.com/docker/docker/api/types/container"
)

// podmanSpec is the part of Podman's SpecGenerator that a sandbox needs. What
// is false is sent too, or containers.conf would decide it.
type podmanSpec struct {
	Name       string            `json:"name"`
	Image      string            `json:"image"`
	Runtime    string            `json:"oci_runtime"`
	Labels     map[string]string `json:"labels"`
	Entrypoint []string          `json:"entrypoint"`
	Command    []string          `json:"command"`
	WorkDir    string            `json:"work_dir"`
	Hostname   string            `json:"hostname"`
	Stdin      bool              `json:"stdin"`
	Init       bool              `json:"init"`
	Log        struct {
		Driver string `json:"driver"`
	} `json:"log_configuration"`

	Remove      bool                        `json:"remove"`
	StopSignal  int                         `json:"stop_signal"`
	Timeout     int                         `json:"timeout"` // in seconds
	Healthcheck containertypes.HealthConfig `json:"healthconfig"`

	User            string          `json:"user"`
	Privileged      bool            `json:"privileged"`
	CapDrop         []string        `json:"cap_drop"`
	NoNewPrivileges bool            `json:"no_new_privileges"`
	Network         podmanNamespace `json:"netns"`
	PID             podmanNamespace `json:"pidns"`
	IPC             podmanNamespace `json:"ipcns"`
	UTS             podmanNamespace `json:"utsns"`
	Cgroup          podmanNamespace `json:"cgroupns"`

	ReadOnly        bool          `json:"read_only_filesystem"`
	ReadWriteTmpfs  bool          `json:"read_write_tmpfs"`
	ImageHosts      bool          `json:"use_image_hosts"`
	ImageResolvConf bool          `json:"use_image_resolve_conf"`
	Mask            []string      `json:"mask"`
	Mounts          []podmanMount `json:"mounts"`

	CgroupsMode string         `json:"cgroups_mode"`
	Rlimits     []podmanRlimit `json:"r_limits"`
	Resources   struct {
		Memory struct {
			Limit int64 `json:"limit"`
			Swap  int64 `json:"swap"`
		} `json:"memory"`
		CPU struct {
			Quota  int64 `json:"quota"`
			Period int64 `json:"period"`
		} `json:"cpu"`
		Pids struct {
			Limit int64 `json:"limit"`
		} `json:"pids"`
	} `json:"resource_limits"`
}

type podmanNamespace struct {
	Mode string `json:"nsmode"`
}

type podmanMount struct {
	Type        string   `json:"type"`
	Source      string   `json:"source"`
	Destination string   `json:"destination"`
	Options     []string `json:"options"`
}

type podmanRlimit struct {
	Type string `json:"type"`
	Soft int64  `json:"soft"`
	Hard int64  `json:"hard"`
}

// newPodmanSpec says in Podman's words what config and host say in Docker's.
func newPodmanSpec(name string, config *containertypes.Config, host *containertypes.HostConfig) podmanSpec {
	const sigkill = 9
	private := podmanNamespace{"private"}
	spec := podmanSpec{
		Name: name, Image: config.Image, Runtime: host.Runtime, Labels: config.Labels,
		Entrypoint: config.Entrypoint, Command: config.Cmd, WorkDir: config.WorkingDir,
		Hostname: config.Hostname, Stdin: config.OpenStdin,

		Remove: host.AutoRemove, StopSignal: sigkill,
		// Podman would run our health check at once. It has a real deadline instead.
		Timeout:     int(math.Ceil(config.Healthcheck.Interval.Seconds())),
		Healthcheck: containertypes.HealthConfig{Test: []string{"NONE"}},

		User: config.User, CapDrop: host.CapDrop, NoNewPrivileges: true,
		Network: podmanNamespace{"none"}, PID: private, IPC: private, UTS: private, Cgroup: private,

		ReadOnly: host.ReadonlyRootfs, ImageHosts: true, ImageResolvConf: true,
		// Red Hat's systems put the host's subscription keys in the first. An image may have its builder's resolvers.
		Mask: []string{"/run/secrets", "/etc/resolv.conf"},

		CgroupsMode: "enabled",
	}
	spec.Log.Driver = host.LogConfig.Type
	// Podman's own /dev/shm would be read-only, like the root.
	tmpfs := map[string]string{"/dev/shm": fmt.Sprintf("rw,noexec,nosuid,nodev,size=%d,mode=1777", host.ShmSize)}
	maps.Copy(tmpfs, host.Tmpfs)
	for path, options := range tmpfs {
		// Podman would copy in what the image has there.
		spec.Mounts = append(spec.Mounts, podmanMount{"tmpfs", "tmpfs", path, append(strings.Split(options, ","), "notmpcopyup")})
	}
	for _, u := range host.Ulimits {
		spec.Rlimits = append(spec.Rlimits, podmanRlimit{u.Name, u.Soft, u.Hard})
	}
	limits := &spec.Resources
	limits.Memory.Limit, limits.Memory.Swap = host.Memory, host.MemorySwap
	limits.CPU.Quota, limits.CPU.Period = cpuQuota(host), cpuPeriod
	limits.Pids.Limit = *host.PidsLimit
	return spec
}
