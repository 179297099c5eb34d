package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/e2btest"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func shell(code string) llm.Call {
	return llmtest.Call("code_exec", map[string]string{"language": "sh", "code": code})
}

// worksInTheWorkspace runs a program on a file of the run's, and reads what it made.
func (s *site) worksInTheWorkspace() {
	s.Helper()
	id := s.start(llmtest.Call("write_file", `{"path":"in.txt","content":"plum"}`), shell("tr a-z A-Z <in.txt >out.txt"), readFile("out.txt"))
	s.approve(id)
	assert.Contains(s, s.results(id)[2], "PLUM")
}

func TestCodeRunsInBubblewrap(t *testing.T) {
	need.Bubblewrap(t)
	s := newSite(t, siteOptions{})
	s.configure("store: store\ntools: {workspace: , code_exec: {sandbox: bubblewrap}}")
	s.worker()
	s.worksInTheWorkspace()

	id := s.start(shell(fmt.Sprintf("cat %q; env", filepath.Join(s.dir, "toolloop.yaml"))))
	s.approve(id)
	seen := s.results(id)[0]
	assert.Contains(t, seen, "No such file")
	assert.NotContains(t, seen, "MODEL_KEY")
}

func TestABubblewrapThatFailsIsNotReplaced(t *testing.T) {
	s := newSite(t, siteOptions{})
	s.configure("tools: {code_exec: {sandbox: bubblewrap}}")
	s.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: Creating new namespace failed' >&2\nexit 1\n")
	require.NoError(t, os.Chmod(filepath.Join(s.dir, "bin/bwrap"), 0o755))
	assert.Regexp(t, "line 3: tools.code_exec: .*bubblewrap sandbox", s.refusal("PATH="+filepath.Join(s.dir, "bin")))
}

func TestTheKeyToE2BReachesNoProgramAndNoHistory(t *testing.T) {
	s, service := newSite(t, siteOptions{}), e2btest.New(t)
	s.configure("store: store\ntools: {files: {root: root}, workspace: , code_exec: {sandbox: e2b, api_url: %q, sandbox_url: %q}}", service.APIURL, service.SandboxURL)
	s.write("root/notes.txt", "The key is "+e2btest.Key)
	assert.Contains(t, s.refusal(), "E2B_API_KEY is not set")
	worker := s.worker("E2B_API_KEY=" + e2btest.Key)
	s.worksInTheWorkspace()

	// Redaction would hide a leak, so the program encodes what it finds.
	id := s.start(shell("cat /proc/*/environ /proc/*/cmdline 2>/dev/null | grep -aoE 'e2b_[0-9a-f]+|LANG=' | sort -u | base64"), readFile("notes.txt"))
	s.approve(id)
	results := s.results(id)
	assert.Contains(t, results[0], `"`+base64.StdEncoding.EncodeToString([]byte("LANG=\n"))+`\n"`)
	assert.Contains(t, results[1], "The key is ")
	assert.NotContains(t, s.history(id)+worker.Stderr.String(), e2btest.Key)
	_, left := service.Count()
	assert.Zero(t, left)
}
