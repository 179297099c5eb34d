//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestARootWithAKeyUnderDevAndDoctor(t *testing.T) {
	s := bareSite(t) // Not parallel, since local servers compete for the default port.
	model := modelmock.New(t, modelmock.Chat, callsOnce(llmtest.Call("read_file", `{"path":"note.txt"}`)))
	rig.WriteFile(t, s.dir, "tenants/acme/note.txt", "For Acme.\n")
	configure := func(store string) string {
		return rig.WriteFile(t, s.dir, "toolloop.yaml", fmt.Sprintf(`model: {provider: openai-chat, name: mock, base_url: %q}
store: %s
tools:
  files: {root: "tenants/{tenant}"}
  workspace:
  code_exec: {sandbox: subprocess, unsafe: true}
`, model.URL, store))
	}
	s.env = append(s.env, "TOOLLOOP_CONFIG="+configure("store"))
	assert.Contains(t, s.ok("doctor", "--dev").stdout, "files: tools ready: 3")
	assert.Contains(t, s.ok("doctor", "--tool", "read_file", "--arguments", `{"path":"note.txt"}`).stdout, "allow")
	assert.Contains(t, s.ok("run", "--dev", "--context", "tenant=acme", "Read.").stdout, "For Acme.")

	configure("tenants/store")
	assert.Regexp(t, "(?m)^failed +files: .*the store", s.exits(1, "doctor", "--dev").stdout)

	s.env = append(s.env, "TOOLLOOP_CONFIG=")
	flags := []string{"run", "Read.", "--dev", "--model", "mock", "--base-url", model.URL, "--files", s.dir + "/tenants/{tenant}"}
	assert.Contains(t, s.ok(append(flags, "--context", "tenant=acme")...).stdout, "For Acme.")
	s.refuses(1, `"tenant"`, flags...)
}
