package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/internal/testkit/e2btest"
	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// diagnose returns each check's status and detail, of which at least one is a failure.
func (s *site) diagnose() map[string]string {
	s.t.Helper()
	found := map[string]string{}
	for _, f := range decode[[]struct{ Check, Status, Detail string }](s.t, s.exits(1, "doctor", "--json").stdout) {
		found[f.Check] = f.Status + " " + f.Detail
	}
	return found
}

func TestDoctorOnAHealthySite(t *testing.T) {
	t.Parallel()
	search := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"results": [{"title": "Temporal", "url": "https://docs.example/"}]}`)
	}))
	defer search.Close()
	s := newSite(t, parrot())
	s.configure("", fmt.Sprintf("web_search: {url: %q}", search.URL))
	s.worker()
	assert.Regexp(t, `^ok +configuration: .*
ok +server: .*
ok +namespace: default
ok +search attribute: .*
ok +task queue .*: workers polling: 1
ok +model: mock answers, with 5 tools offered; the server does not say its context size.*
ok +files: .*
ok +code_exec: .*
ok +web_search: searxng answers
$`, s.ok("doctor").stdout)
	require.Len(t, s.model.Bodies(), 1)
	assert.Contains(t, string(s.model.Bodies()[0]), `"search_files"`)

	assert.Regexp(t, `warning +model: not checked`, s.ok("doctor", "--config=", "--task-queue", s.id).stdout, "as beside a team's own worker")
}

func TestDoctorNamesEachFix(t *testing.T) {
	t.Parallel()
	server := shared.Server(t)
	s := newSiteOn(t, server, server.Namespace(t), parrot(), modelmock.WithKey("right"))
	s.env = append(s.env, "DOCKER_HOST=unix://"+filepath.Join(s.dir, "absent.sock"), "MODEL_KEY=wrong-key-123")
	s.configure("api_key_env: MODEL_KEY", fmt.Sprintf(`web_search: {url: "http://%s"}
  boxed: {type: code_exec}
  remote: {type: code_exec, task_queue: sandboxes}
  archive: {type: files, root: absent}`, closedPort(t)))
	found := s.diagnose()
	for check, want := range map[string]string{
		"search attribute":     "^warning .*search-attribute create",
		"task queue " + s.id:   "^failed .*start: worker --config ",
		"task queue sandboxes": "^failed .*--only remote",
		"model":                "^failed .*did not accept the API key",
		"web_search":           "^failed .*check its url",
		"boxed":                "^failed .*absent.sock",
		"remote":               "^warning .*only on the host",
		"archive":              "^failed .*line 9",
	} {
		assert.Regexp(t, want, found[check], check)
	}
	assert.NotContains(t, found["model"], "wrong-key-123")

	s.configure("", "")
	s.env = append(s.env, "TEMPORAL_NAMESPACE=absent")
	assert.Regexp(t, "^failed .*namespace create", s.diagnose()["namespace"])
	s.env = append(s.env, "TEMPORAL_ADDRESS="+closedPort(t))
	rig.WriteFile(t, s.dir, "toolloop.yaml", "task_queue: q\n")
	found = s.diagnose()
	assert.Regexp(t, "^failed .*pass --dev", found["server"])
	assert.Regexp(t, "^failed no model is configured", found["model"])
	rig.WriteFile(t, s.dir, "toolloop.yaml", "task_queue: q\nllm: {}\n")
	assert.Regexp(t, "^failed .*line 2", s.diagnose()["configuration"])
}

func TestDoctorChecksTheEngineAndTheImage(t *testing.T) {
	t.Parallel()
	engine := dockertest.Shared(t)
	s := newSite(t, parrot())
	s.env = append(s.env, "DOCKER_HOST="+engine.Host)
	s.configure("", fmt.Sprintf(`boxed: {type: code_exec, pull: false, images: {python: %q}}
  bare: {type: code_exec, pull: false, images: {python: "toolloop-absent:none"}}`, engine.Image))
	found := s.diagnose()
	assert.Regexp(t, "^ok the engine enforces every limit", found["boxed"])
	assert.Regexp(t, "^failed .*docker pull toolloop-absent:none", found["bare"])
}

func TestDoctorTriesBubblewrapAndE2B(t *testing.T) {
	t.Parallel()
	service, s := e2btest.New(t), newSite(t, parrot())
	s.env = append(s.env, "E2B_API_KEY="+e2btest.Key)
	s.configure("", fmt.Sprintf(`local: {type: code_exec, sandbox: bubblewrap}
  rootless: {type: code_exec, sandbox: bubblewrap, root: files}
  remote: {type: code_exec, sandbox: e2b, api_url: %[1]q, sandbox_url: %[2]q}
  unknown: {type: code_exec, sandbox: e2b, api_url: %[1]q, sandbox_url: %[2]q, template: absent}`, service.APIURL, service.SandboxURL))
	found := s.diagnose()
	assert.Regexp(t, "^(ok bubblewrap isolated a trial program$|warning .*There is no cgroup.*Delegate=yes)", found["local"])
	assert.Regexp(t, "^failed .*must hold a system", found["rootless"])
	assert.Regexp(t, "^ok E2B made and removed a machine.*512 MB", found["remote"])
	assert.Regexp(t, "^failed .*template 'absent' not found", found["unknown"])
}
