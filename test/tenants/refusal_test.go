package tenants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

func TestAMissingOrUnsafeValueFailsTheRun(t *testing.T) {
	s, dir, model := newSite(t), tenantFolders(t), llmtest.Script(llmtest.Say("Done."))
	require.NoError(t, os.Symlink("t0", filepath.Join(dir, "alias")))
	options := newServices(t).options(t, dir)
	options.Model = model
	options.Agents = []worker.Agent{
		{Name: "lead", Tools: []string{}, Delegates: []string{"reader"}},
		{Name: "reader", Description: "Reads.", Tools: []string{"read_file"}},
	}
	s.serve(options)

	for _, c := range []struct {
		tool    string
		context map[string]string
		want    string
	}{
		{"read_file", nil, `cannot use read_file: the file root needs "tenant"`},
		{"list_files", as("t0/../t1"), "no safe name"},
		{"search_files", as(""), "no safe name"},
		{"write_file", as("nobody"), "has no folder that {tenant}"},
		{"edit_file", as("T0"), "has no folder that {tenant}"},
		{"code_exec", as("alias"), "symbolic link"},
		{"http_fetch", as("nobody"), `"Authorization" is empty`},
		{"crm_whoami", as("nobody"), `"Authorization" is empty`},
		{"web_search", as("nobody"), "no search key"},
	} {
		_, err := s.run(protocol.Input{Tools: []string{c.tool}, Context: c.context})
		assert.ErrorContains(t, err, c.want, c.tool)
	}
	_, err := s.run(protocol.Input{Agent: "lead"})
	require.ErrorContains(t, err, "cannot use read_file", "a delegate's tool")
	assert.Empty(t, model.Requests())

	_, err = s.run(protocol.Input{Tools: []string{}})
	assert.NoError(t, err, "a run that has none of the tools needs no tenant")
}

func TestAChoiceIsRetriedSharedAndMadeAgainForEachCall(t *testing.T) {
	var asked atomic.Int32
	key := tool.PerRun(func(context.Context) (string, error) {
		switch asked.Add(1) {
		case 1:
			return "", errors.New("the vault is away")
		case 2:
			return "a key", nil
		}
		return "", nil // revoked
	})
	var tools []*tool.Tool
	for _, name := range []string{"a", "b", "c"} {
		run := func(context.Context, struct{}) (string, error) { return "it ran", nil }
		tools = append(tools, tool.Needs(tool.New(name, "Does it.", run, tool.Policy{Deferred: true}), key))
	}
	s := newSite(t)
	s.serve(worker.Options{Tools: tools, Model: llmtest.Script(llmtest.Say("", llmtest.Call("call_tool", `{"name": "b", "arguments": {}}`)), llmtest.Echo())})
	result, err := s.run(protocol.Input{})
	require.NoError(t, err)
	assert.Contains(t, result.Text, "no string was chosen for this run")
	assert.EqualValues(t, 3, asked.Load())
}

// The ready-made worker, with the file tools on a worker of their own.
func TestTenantsInTheConfiguration(t *testing.T) {
	s := newSite(t)
	model := llmtest.Script(llmtest.Say("", llmtest.Call("read_file", `{"path": "data.txt"}`), llmtest.Call("whose", `{}`)), llmtest.Say("Done."))
	config := rig.WriteFile(t, t.TempDir(), "toolloop.yaml", fmt.Sprintf(`
model: {provider: anthropic, name: scripted, base_url: %q}
task_queue: %s
tools:
  files: {root: %q, task_queue: files}
  whose: {type: activity, task_queue: theirs, schema: {type: object}, with_context: true}
`, modelmock.New(t, modelmock.Anthropic, model).URL, t.Name(), filepath.Join(tenantFolders(t), "{tenant}")))
	env := []string{"TEMPORAL_ADDRESS=" + temporal.Server(t).Address}
	rig.Worker(t, env, "--config", config)
	rig.Worker(t, env, "--config", config, "--only", "files")
	theirs := temporalworker.New(s.temporal, "theirs", temporalworker.Options{})
	theirs.RegisterActivityWithOptions(func(_ context.Context, _, context json.RawMessage) (json.RawMessage, error) { return context, nil }, activity.RegisterOptions{Name: "whose"})
	require.NoError(t, theirs.Start())
	t.Cleanup(theirs.Stop)

	for tenant, want := range map[string]string{"t1": "file-of-t1", "t2": "file-of-t2", "nobody": "has no folder"} {
		_, err := s.run(protocol.Input{Context: as(tenant)})
		require.NoError(t, err)
		requests := model.Requests()
		results := requests[len(requests)-1].Messages[2].Results
		assert.Contains(t, results[0].Content, want)
		assert.JSONEq(t, fmt.Sprintf(`{"tenant": %q}`, tenant), results[1].Content)
	}
	_, err := s.run(protocol.Input{Context: as("..")})
	assert.ErrorContains(t, err, "no safe name")
}
