package docker

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	containertypes "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/capture"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

// container is our end of the conversation with one runner.
type container struct {
	name         string
	created      time.Time
	timeout      time.Duration
	maxArchive   int64
	interpreters []string
	files        *transfer.Transfer // once it has a program
	// mark ends the program's output. A program that digs it out of the runner's
	// memory can forge its own result, and nothing else.
	mark []byte

	conn       net.Conn
	hangUp     func()
	stdout     *bufio.Reader
	stderr     *capture.Buffer
	stderrDone chan struct{} // closed at stderr's mark, or its end
	ended      chan struct{} // closed when the streams have ended
	taken      chan struct{} // closed when it leaves the pool for a run
}

// start returns a container whose runner waits for a program.
func (e *engine) start(ctx context.Context, img *image) (*container, error) {
	c := &container{
		name:       "toolloop-" + strings.ToLower(rand.Text()),
		created:    time.Now().Round(0), // the wall clock counts a laptop's sleep
		timeout:    e.options.Limits.Timeout,
		maxArchive: maxArchiveBytes(e.options.Limits),
		mark:       []byte("\x1e" + rand.Text()),
		hangUp:     func() {},
		stderr:     capture.New(e.options.Limits.OutputBytes),
		stderrDone: make(chan struct{}),
		ended:      make(chan struct{}),
		taken:      make(chan struct{}),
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
	if _, err := e.client.ContainerCreate(ctx, e.containerConfig(img), host, nil, nil, c.name); err != nil {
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
	c.attach(streams.Conn, streams.Reader)
	defer context.AfterFunc(ctx, c.hangUp)()
	if err := e.client.ContainerStart(ctx, c.name, containertypes.StartOptions{}); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(c.conn, "%s\n", c.mark) // a failure shows in the reply
	c.interpreters, err = c.expect("ready")
	return err
}

func (c *container) attach(conn net.Conn, multiplexed io.Reader) {
	stdoutR, stdoutW := io.Pipe()
	stderrR, stderrW := io.Pipe()
	c.conn, c.stdout = conn, bufio.NewReaderSize(stdoutR, 32<<10)
	c.hangUp = func() {
		conn.Close()
		stdoutW.Close()
	}
	go func() {
		_, _ = stdcopy.StdCopy(stdoutW, stderrW, multiplexed) // the readers see an early end
		stdoutW.Close()
		stderrW.Close()
		close(c.ended)
	}()
	go func() {
		_, _ = io.Copy(c.stderr, &section{r: bufio.NewReader(stderrR), mark: c.mark})
		close(c.stderrDone)
		_, _ = io.Copy(io.Discard, stderrR)
	}()
}

// expect reads a line that starts with word, and returns its other words.
func (c *container) expect(word string) ([]string, error) {
	line, err := readLine(c.stdout)
	if words := strings.Fields(line); err == nil && len(words) > 0 && words[0] == word {
		return words[1:], nil
	}
	c.hangUp()
	<-c.stderrDone
	said, _ := c.stderr.Text()
	return nil, fmt.Errorf("the container ended before it was %s, saying %.300q", word, strings.TrimSpace(line+" "+said))
}

// load hands over the program and returns once it is starting.
func (c *container) load(ctx context.Context, p sandbox.Program) error {
	c.files = newTransfer(p)
	input := archive{runFile(p, c.timeout, c.files.Wanted()), c.files}
	size := input.size()
	ctx, cancel := context.WithTimeout(ctx, transferTime(size))
	defer cancel()
	defer context.AfterFunc(ctx, c.hangUp)()
	if err := input.send(c.conn, size); err != nil {
		return fmt.Errorf("sending the program: %w", err)
	}
	_, err := c.expect("started")
	return err
}

// remove returns when the container is gone, or the engine is.
func (e *engine) remove(c *container) {
	ctx, cancel := context.WithTimeout(context.Background(), removeTime)
	defer cancel()
	c.hangUp()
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
