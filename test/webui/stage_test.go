// Package webui operates runs from the stock Temporal Web UI, in a real browser.
package webui

import (
	"fmt"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

var temporal temporaltest.Shared

func TestMain(m *testing.M) { os.Exit(temporal.Run(m)) }

const configuration = `
task_queue: %s
model: {provider: openai-chat, name: scripted, base_url: %q}
tools:
  files: {root: .}
  code_exec: {sandbox: subprocess, unsafe: true}
`

// stage is a real worker whose model plays a script.
type stage struct {
	*toolloop.Client
	t        *testing.T
	temporal client.Client
	ui       string
}

func newStage(t *testing.T, queue string, turns ...llmtest.Func) stage {
	t.Helper()
	server, dir := temporal.Server(t), t.TempDir()
	model := modelmock.New(t, modelmock.Chat, llmtest.Script(turns...))
	rig.WriteFile(t, dir, "sales.csv", "region,amount\nnorth,120\nsouth,80\nnorth,45\n")
	config := rig.WriteFile(t, dir, "toolloop.yaml", fmt.Sprintf(configuration, queue, model.URL))
	rig.Worker(t, []string{"TEMPORAL_ADDRESS=" + server.Address}, "--config", config)
	temporaltest.AwaitWebUI(t, server.UIURL)
	c := server.Client(t, client.Options{})
	return stage{toolloop.NewClient(c, toolloop.Options{TaskQueue: queue}), t, c, server.UIURL}
}

// start returns once a filter on the state would find the run.
func (s stage) start(id string, input protocol.Input, state protocol.State) {
	s.t.Helper()
	_, err := s.Start(s.t.Context(), id, input)
	require.NoError(s.t, err)
	s.awaitListed(fmt.Sprintf("WorkflowId = %q AND %s", id, filter(state)))
}

func (s stage) awaitListed(query string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		count, err := s.temporal.CountWorkflow(s.t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		require.NoError(c, err)
		assert.EqualValues(c, 1, count.GetCount())
	}, rig.Patience, 100*time.Millisecond)
}

func filter(state protocol.State) string {
	return fmt.Sprintf("%s=%q", protocol.SearchAttribute, state)
}

// listURL is the page that lists the runs which a filter finds.
func (s stage) listURL(query string) string {
	return s.ui + "/namespaces/default/workflows?query=" + url.QueryEscape(query)
}

// renderURL is the page that the UI frames to show Markdown.
func (s stage) renderURL(markdown string) string {
	return s.ui + "/render?content=" + url.QueryEscape(markdown)
}
