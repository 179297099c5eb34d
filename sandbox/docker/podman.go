package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
)

// podman speaks Podman's own API, for the two calls that its imitation of
// Docker's gets wrong. That reports limits by the files of cgroup v1, and it
// creates containers with more places to write to, with no regard for the
// runtime and, when rootless, with no ulimits.
type podman struct{ client *http.Client }

// findPodman returns nil for any other engine.
func findPodman(ctx context.Context, engine *client.Client) (*podman, error) {
	p := &podman{&http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return engine.Dialer()(ctx) },
		DisableKeepAlives: true,
	}}}
	response, err := p.send(ctx, http.MethodGet, "/_ping", nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Header.Get("Libpod-API-Version") == "" {
		return nil, nil
	}
	return p, nil
}

const libpod = "/v4.0.0/libpod"

// send returns a response only for a success.
func (p *podman) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+client.DummyHost+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := p.client.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	failure := struct{ Message string }{response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&failure) // the status will do
	return nil, errors.New(failure.Message)
}

func (p *podman) create(ctx context.Context, spec podmanSpec) error {
	body, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	response, err := p.send(ctx, http.MethodPost, libpod+"/containers/create", body)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// podmanHost is what Podman knows of the machine that it runs on.
type podmanHost struct {
	CgroupManager     string
	CgroupControllers []string
	Security          struct {
		Rootless           bool
		SeccompProfilePath string
	}
}

func (p *podman) host(ctx context.Context) (podmanHost, error) {
	response, err := p.send(ctx, http.MethodGet, libpod+"/info", nil)
	if err != nil {
		return podmanHost{}, err
	}
	defer response.Body.Close()
	var info struct{ Host podmanHost }
	err = json.NewDecoder(response.Body).Decode(&info)
	return info.Host, err
}

// unfit is the function of that name for Podman.
func (h podmanHost) unfit(info system.Info, apiVersion string, o Options) string {
	switch {
	// It would accept the limits, show them, and enforce none.
	case h.Security.Rootless && h.CgroupManager != "systemd":
		return fmt.Sprintf("is rootless Podman with the cgroup manager %s, which enforces no limits: "+
			"start it with `systemctl --user start podman.socket`, and leave cgroup_manager in containers.conf as systemd", h.CgroupManager)
	case h.Security.SeccompProfilePath == "unconfined":
		return "applies no seccomp profile: remove seccomp_profile from Podman's containers.conf"
	}
	info.MemoryLimit = slices.Contains(h.CgroupControllers, "memory")
	info.SwapLimit = true // Podman finds out when it creates a container, and then dropped does
	info.PidsLimit = slices.Contains(h.CgroupControllers, "pids")
	info.CPUCfsQuota = slices.Contains(h.CgroupControllers, "cpu")
	return unfit(info, apiVersion, o)
}

// hasDefaultSeccomp reports whether the profile is the one built in or its packaged copy.
func (h podmanHost) hasDefaultSeccomp() bool {
	return slices.Contains([]string{"", "/usr/share/containers/seccomp.json"}, h.Security.SeccompProfilePath)
}
