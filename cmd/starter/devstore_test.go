//go:build unix

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestDevBringsAWorkspace(t *testing.T) {
	s := bareSite(t) // Not parallel: two local servers that start at once both try the default port.
	model := modelmock.New(t, modelmock.Chat, llmtest.Script(
		llmtest.Say("", llmtest.Call("write_file", `{"path":"report.md","content":"# Sums\n"}`)),
		llmtest.Echo(),
	))
	s.ok("run", "--dev", "--id", "report", "--base-url", model.URL, "--model", "mock", "Write the report.")
	assert.Contains(t, s.ok("diff", "--dev", "report").stdout, "+# Sums\n")
}
