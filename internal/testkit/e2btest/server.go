// Package e2btest is a stand-in for E2B, written from its published specification:
// the part of the API that makes, describes and kills machines, and the part of envd
// that runs commands. A machine is a folder, and its commands really run, under
// bubblewrap and with no network.
//
// It has E2B's own defaults, so a client must ask for what is safe. It fails the test
// on a request that the specification does not allow, and on a key that reaches envd.
package e2btest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

// Key is the only API key that a Server accepts.
const Key = "e2b_0123456789abcdef0123456789abcdef01234567"

// The routes that [Server.Intercept] takes.
const (
	Create    = "POST /v2/sandboxes"
	Inspect   = "GET /sandboxes/{id}"
	Kill      = "DELETE /sandboxes/{id}"
	List      = "POST /process.Process/List"
	Start     = "POST /process.Process/Start"
	SendInput = "POST /process.Process/SendInput"
)

// Interceptor answers in the server's place, and may call next for the true answer.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server listens on two loopback addresses until the test ends.
type Server struct {
	APIURL, SandboxURL string

	tb  testing.TB
	dir string

	mu           sync.Mutex
	machines     map[string]*machine
	made         int
	interceptors map[string]Interceptor
}

// New starts a Server with one template, "base".
func New(tb testing.TB) *Server {
	tb.Helper()
	need.Bubblewrap(tb)
	s := &Server{tb: tb, dir: tb.TempDir(), machines: map[string]*machine{}, interceptors: map[string]Interceptor{}}
	if command(tb.Context(), s.dir, "/", nil, "unshare", "--map-current-user", "python3", "-V").Run() != nil {
		need.Missing(tb, "user namespaces that nest, and unshare and python3 in /usr")
	}
	api := s.listen(map[string]http.HandlerFunc{
		Create: s.withKey(s.create), Inspect: s.withKey(s.inspect), Kill: s.withKey(s.kill),
	})
	envd := s.listen(map[string]http.HandlerFunc{
		List: s.inMachine(s.list), Start: s.inMachine(s.start), SendInput: s.inMachine(s.sendInput),
	})
	s.APIURL, s.SandboxURL = api.URL, envd.URL
	tb.Cleanup(func() {
		s.end(func(*machine) bool { return true })
		api.Close()
		envd.Close()
	})
	return s
}

func (s *Server) listen(routes map[string]http.HandlerFunc) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.violation(w, r, "there is no such route") })
	for route, handler := range routes {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			intercept := s.interceptors[route]
			s.mu.Unlock()
			if intercept == nil {
				handler(w, r)
			} else {
				intercept(w, r, handler)
			}
		})
	}
	return httptest.NewServer(mux)
}

// Intercept puts a fault on a route, or with nil takes it away.
func (s *Server) Intercept(route string, with Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interceptors[route] = with
}

// Count says how many machines were ever made, and how many of those are left.
func (s *Server) Count() (made, left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.made, len(s.machines)
}

func (s *Server) violation(w http.ResponseWriter, r *http.Request, what string) {
	s.tb.Errorf("E2B got a bad %s %s: %s", r.Method, r.URL.Path, what)
	Fail(w, http.StatusBadRequest, what)
}

// decode reports whether a request is JSON with only the fields of into.
func (s *Server) decode(w http.ResponseWriter, r *http.Request, contentType string, body io.Reader, into any) bool {
	data, err := io.ReadAll(body)
	if err != nil {
		return false // the client has gone
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(into); {
	case r.Header.Get("Content-Type") != contentType:
		s.violation(w, r, "its content type is not "+contentType)
	case err != nil:
		s.violation(w, r, err.Error())
	case bytes.Contains(data, []byte(Key)):
		s.violation(w, r, "its body holds the API key")
	default:
		return true
	}
	return false
}

// Fail answers with an error in the API's format.
func Fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"code": status, "message": message})
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
