package docker

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	containertypes "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/toolloop/toolloop/sandbox/internal/runner"
)

// container holds one runner.
type container struct {
	*runner.Session
	name         string
	created      time.Time
	interpreters []string
	taken        chan struct{} // closed when it leaves the pool for a run
}

// start returns a container whose runner waits for a program.
func (e *engine) start(ctx context.Context, img *image) (*container, error) {
	c := &container{
		Session: runner.NewSession(e.options.Limits),
		name:    "toolloop-" + strings.ToLower(rand.Text()),
		created: time.Now().Round(0), // the wall clock counts a laptop's sleep
		taken:   make(chan struct{}),
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The engine carries on with a request that was abandoned, and the removal
	// could overtake it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTime)
	defer cancel()
	if err := e.launch(ctx, c, img); err != nil {
		e.remove(c)
		return nil, err
	}
	return c, nil
}

func (e *engine) launch(ctx context.Context, c *container, img *image) error {
	host := e.hostConfig(img)
	if err := e.create(ctx, c.name, e.containerConfig(img), host); err != nil {
		return err
	}
	made, err := e.client.ContainerInspect(ctx, c.name)
	if err != nil {
		return err
	}
	if limit := dropped(host, made.HostConfig); limit != "" {
		return fmt.Errorf("the Docker engine dropped the limit on %s: `docker info` shows what its kernel lacks", limit)
	}
	streams, err := e.client.ContainerAttach(ctx, c.name, containertypes.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	c.Attach(streams.Conn, func(stdout, stderr io.Writer) {
		_, _ = stdcopy.StdCopy(stdout, stderr, streams.Reader) // the readers see an early end
	})
	defer context.AfterFunc(ctx, c.HangUp)()
	if err := e.client.ContainerStart(ctx, c.name, containertypes.StartOptions{}); err != nil {
		return err
	}
	c.interpreters, err = c.Greet()
	return err
}

func (e *engine) create(ctx context.Context, name string, config *containertypes.Config, host *containertypes.HostConfig) error {
	if e.podman != nil {
		return e.podman.create(ctx, newPodmanSpec(name, config, host))
	}
	_, err := e.client.ContainerCreate(ctx, config, host, nil, nil, name)
	return err
}

// remove returns when the container is gone, or the engine is.
func (e *engine) remove(c *container) {
	ctx, cancel := context.WithTimeout(context.Background(), removeTime)
	defer cancel()
	c.HangUp()
	if err := e.removeByName(ctx, c.name); err != nil {
		// It ends by itself, and the engine or a sweep removes it.
		e.options.Log.Debug("a sandbox container could not be removed", "container", c.name, "error", err)
	}
}

func (e *engine) removeByName(ctx context.Context, name string) error {
	for {
		err := e.client.ContainerRemove(ctx, name, containertypes.RemoveOptions{Force: true, RemoveVolumes: true})
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		// A conflict means that the engine is already at it.
		if !cerrdefs.IsConflict(err) || !pause(ctx, 25*time.Millisecond) {
			return err
		}
	}
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
