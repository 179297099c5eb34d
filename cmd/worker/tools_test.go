package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestASecondInstanceDoesNotOpenTheFirst(t *testing.T) {
	s := newSite(t, siteOptions{})
	const token = "medlar-birch-wren-1999"
	var requests atomic.Int32
	page, policy := s.serve(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
		fmt.Fprint(w, "Welcome, ", token)
	})
	s.configure(`
tools:
  wiki: &wiki {type: http_fetch, headers_env: {Authorization: WIKI_AUTH}, %s}
  http_fetch: {<<: *wiki, allowed_cidrs: [], headers_env: {}}
`, policy)
	s.worker("WIKI_AUTH=Bearer " + token)

	id := s.start(fetch("wiki", page), fetch("http_fetch", page))
	results := s.results(id)
	assert.Contains(t, results[0], "Welcome, [redacted")
	assert.Contains(t, results[1], "non-public address")
	assert.EqualValues(t, 1, requests.Load())
	assert.NotContains(t, s.history(id), token)
}

func TestGuardsCanBeSwitchedOff(t *testing.T) {
	s := newSite(t, siteOptions{})
	const hostile = "left\u202Eright " + modelKey
	s.write("note.txt", hostile)
	read := func(guards string) (text, system string) {
		s.configure("guards: {%s}\ntools: {files: {root: .}}", guards)
		defer s.stop(s.worker())
		text = gjson.Get(s.results(s.start(readFile("note.txt")))[0], "text").Str
		bodies := s.model.Bodies()
		return text, gjson.GetBytes(bodies[len(bodies)-1], `messages.#(role=="system").content`).String()
	}
	text, system := read("")
	assert.Contains(t, text, "leftright [redacted")
	assert.Contains(t, system, "untrusted")
	text, system = read("strip_invisible: false, redact_secrets: false, mark_untrusted: false")
	assert.Equal(t, hostile, text)
	assert.NotContains(t, system, "untrusted")
}

func TestATeamsOwnActivityAndWorkflow(t *testing.T) {
	s := newSite(t, siteOptions{})
	type order struct {
		ID string `json:"id"`
	}
	theirs := worker.New(s.temporal, s.queue+"-billing", worker.Options{})
	theirs.RegisterActivityWithOptions(func(_ context.Context, id string, cents int) (string, error) {
		return fmt.Sprintf("%d cents for %s", cents, id), nil
	}, activity.RegisterOptions{Name: "Refund"})
	theirs.RegisterWorkflowWithOptions(func(_ workflow.Context, o order) (order, error) {
		return order{ID: o.ID + "-again"}, nil
	}, workflow.RegisterOptions{Name: "reorder"})
	require.NoError(t, theirs.Start())
	defer theirs.Stop()

	s.configure(`
tools:
  refund:
    type: activity
    name: Refund
    description: Pay an order back.
    task_queue: &billing %s-billing
    approval: always
    positional: [id, cents]
    schema: {type: object, properties: {id: {type: string}, cents: {type: integer, maximum: 500}}}
  reorder: {type: workflow, task_queue: *billing, schema: {type: object}}
`, s.queue)
	s.worker()
	id := s.start(llmtest.Call("refund", `{"cents":501,"id":"A7"}`), llmtest.Call("refund", `{"cents":250,"id":"A7"}`), llmtest.Call("reorder", order{"A7"}))
	s.approve(id)
	results := s.results(id)
	assert.Contains(t, gjson.Get(results[0], "error").Str, "maximum")
	assert.Equal(t, "250 cents for A7", gjson.Get(results[1], "result").Str)
	assert.JSONEq(t, `{"id":"A7-again"}`, results[2])
	assert.Contains(t, string(s.model.Bodies()[0]), "Pay an order back.")
}

func TestAnMCPServer(t *testing.T) {
	program := need.Program(t, "mcp-server-everything")
	s := newSite(t, siteOptions{})
	require.NoError(t, os.Symlink(program, filepath.Join(s.dir, "server")))
	s.configure(`
tools:
  mcp:
    all:
      command: [./server, stdio]
      allow: [get-sum, get-env]
      env: {REGION: europe}
      env_from: [PATH, SERVER_TOKEN]
`)
	p := s.worker("SERVER_TOKEN=sloe-larch-kite-2024")
	id := s.start(llmtest.Call("all_get-sum", `{"a":40,"b":2}`), llmtest.Call("all_get-env", "{}"), llmtest.Call("all_echo", `{"message":"x"}`))
	assert.Equal(t, "all_get-sum", s.approve(id).Name)
	s.approve(id)
	results := s.results(id)
	assert.Contains(t, results[0], "42")
	environment := gjson.Get(results[1], "text").Str
	assert.Equal(t, "europe", gjson.Get(environment, "REGION").Str)
	assert.Contains(t, gjson.Get(environment, "SERVER_TOKEN").Str, "[redacted")
	assert.NotContains(t, environment, "MODEL_KEY")
	assert.Contains(t, results[2], "there is no tool")
	s.stop(p)
}
