package e2btest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// inMachine does the work of E2B's proxy, and of envd's check of the token.
func (s *Server) inMachine(next func(http.ResponseWriter, *http.Request, *machine)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, _, named := r.BasicAuth()
		switch m := s.find(r.Header.Get("E2b-Sandbox-Id")); {
		case strings.Contains(fmt.Sprint(r.URL, r.Header), Key):
			s.violation(w, r, "it holds the API key")
		case r.Header.Get("E2b-Sandbox-Port") != "49983" || r.Header.Get("Connect-Protocol-Version") != "1":
			s.violation(w, r, "it must name envd's port, and version 1 of the Connect protocol")
		case m == nil:
			Fail(w, http.StatusBadGateway, "The sandbox was not found")
		case r.Header.Get("X-Access-Token") != m.token:
			Fail(w, http.StatusUnauthorized, "unauthorized access, please provide a valid access token")
		case named && user != "user":
			reply(w, http.StatusUnauthorized, object{"code": "unauthenticated", "message": "invalid username"})
		default:
			next(w, r, m)
		}
	}
}

func (s *Server) list(w http.ResponseWriter, r *http.Request, m *machine) {
	if !s.decode(w, r, "application/json", r.Body, &struct{}{}) {
		return
	}
	var processes []object
	s.mu.Lock()
	for pid := range m.stdins {
		processes = append(processes, object{"pid": pid, "config": object{}})
	}
	s.mu.Unlock()
	reply(w, http.StatusOK, object{"processes": processes})
}

// command runs as an ordinary user who sees the host's /usr, and dir as /tmp.
func command(ctx context.Context, dir, cwd string, env map[string]string, argv ...string) *exec.Cmd {
	args := strings.Fields(`--unshare-all --unshare-user --uid 1000 --gid 1000 --die-with-parent --new-session
		--proc /proc --dev /dev --dir /home/user --clearenv --setenv PATH /usr/bin:/bin --setenv HOME /home/user`)
	for _, shared := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"} {
		args = append(args, "--ro-bind-try", shared, shared)
	}
	for name, value := range env {
		args = append(args, "--setenv", name, value)
	}
	return exec.CommandContext(ctx, "bwrap", slices.Concat(args, []string{"--bind", dir, "/tmp", "--chdir", cwd, "--"}, argv)...)
}

func (s *Server) start(w http.ResponseWriter, r *http.Request, m *machine) {
	var request struct {
		Process struct {
			Cmd, Cwd string
			Args     []string
			Envs     map[string]string
		}
		Stdin *bool
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	if len(body) < 5 || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 {
		s.violation(w, r, "its body is not one enveloped message")
		return
	}
	if !s.decode(w, r, "application/connect+json", bytes.NewReader(body[5:]), &request) {
		return
	}
	env := map[string]string{"E2B_SANDBOX": "true"}
	maps.Copy(env, m.EnvVars)
	maps.Copy(env, request.Process.Envs)
	// As in envd, the command outlives a client that hangs up.
	cmd := command(m.running, m.dir, cmp.Or(request.Process.Cwd, "/home/user"), env, append([]string{request.Process.Cmd}, request.Process.Args...)...)
	w.Header().Set("Content-Type", "application/connect+json")
	events := &stream{w: w}
	cmd.Stdout, cmd.Stderr = output{events, "stdout"}, output{events, "stderr"}
	cmd.WaitDelay = 10 * time.Second // A bwrap that is killed as it starts can leave its child, which holds the pipes.

	events.mu.Lock() // The start is the first event.
	if err := s.launch(m, cmd, request.Stdin == nil || *request.Stdin); err != nil {
		WriteMessage(w, EndOfStream, object{"error": object{"code": "invalid_argument", "message": err.Error()}})
		return
	}
	defer m.commands.Done()
	WriteMessage(w, 0, object{"event": object{"start": object{"pid": cmd.Process.Pid}}})
	events.mu.Unlock()

	_ = cmd.Wait() // the event reports it
	s.mu.Lock()
	delete(m.stdins, cmd.Process.Pid)
	s.mu.Unlock()
	if m.running.Err() != nil {
		panic(http.ErrAbortHandler) // A machine that is killed says no goodbye.
	}
	state := cmd.ProcessState
	WriteMessage(w, 0, object{"event": object{"end": object{"exitCode": state.ExitCode(), "exited": state.Exited(), "status": state.String()}}})
	WriteMessage(w, EndOfStream, object{})
}

func (s *Server) launch(m *machine, cmd *exec.Cmd, withStdin bool) (err error) {
	var stdin io.Writer
	if withStdin {
		if stdin, err = cmd.StdinPipe(); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	m.commands.Add(1)
	m.stdins[cmd.Process.Pid] = stdin
	return nil
}

func (s *Server) sendInput(w http.ResponseWriter, r *http.Request, m *machine) {
	var request struct {
		Process struct{ PID int }
		Input   struct{ Stdin []byte }
	}
	if !s.decode(w, r, "application/json", r.Body, &request) {
		return
	}
	if bytes.Contains(request.Input.Stdin, []byte(Key)) {
		s.violation(w, r, "the input holds the API key")
		return
	}
	s.mu.Lock()
	stdin := m.stdins[request.Process.PID]
	s.mu.Unlock()
	if stdin == nil {
		reply(w, http.StatusNotFound, object{"code": "not_found", "message": "no such process has a stdin"})
	} else if _, err := stdin.Write(request.Input.Stdin); err != nil {
		reply(w, http.StatusInternalServerError, object{"code": "internal", "message": err.Error()})
	} else {
		reply(w, http.StatusOK, object{})
	}
}

// EndOfStream is the flag of a stream's last message.
const EndOfStream = 2

// WriteMessage sends one message of a Connect stream. The client may have gone.
func WriteMessage(w http.ResponseWriter, flags byte, message map[string]any) {
	data, _ := json.Marshal(message)
	_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(data))), data...))
	_ = http.NewResponseController(w).Flush()
}

type stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// output turns what a command prints into events.
type output struct {
	*stream
	name string
}

func (o output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	WriteMessage(o.w, 0, object{"event": object{"data": object{o.name: data}}})
	return len(data), nil
}
