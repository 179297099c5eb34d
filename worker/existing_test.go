package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
)

const shipSchema = `{"type":"object","properties":{"order":{"type":"string"},"boxes":{"type":"integer"}}}`

type shipment struct {
	Order string `json:"order"`
	Boxes int    `json:"boxes"`
}

// warehouse is a worker on another queue that knows nothing of Toolloop.
type warehouse struct {
	temporalworker.Worker
	queue string
}

func (m *team) warehouse() warehouse {
	queue := m.queue + "-warehouse"
	return warehouse{temporalworker.New(m.client, queue, temporalworker.Options{}), queue}
}

func (w warehouse) activity(name string, fn any, positional ...string) *tool.Tool {
	w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: "warehouse." + name})
	return tool.Existing(name, "", json.RawMessage(shipSchema), tool.Target{Activity: "warehouse." + name, Positional: positional}, tool.Policy{TaskQueue: w.queue})
}

func (w warehouse) workflow(name string, fn any, positional ...string) *tool.Tool {
	w.RegisterWorkflowWithOptions(fn, workflow.RegisterOptions{Name: "warehouse." + name})
	return tool.Existing(name, "", json.RawMessage(shipSchema), tool.Target{Workflow: "warehouse." + name, Positional: positional}, tool.Policy{TaskQueue: w.queue})
}

func TestExistingTargetsGetTheirBareArguments(t *testing.T) {
	m := newTeam(t)
	w := m.warehouse()
	tools := []*tool.Tool{
		w.activity("object", func(_ context.Context, s shipment) (shipment, error) { return s, nil }),
		w.activity("positional", func(_ context.Context, boxes int, order string) (string, error) {
			return fmt.Sprint(boxes, "×", order), nil
		}, "boxes", "order"),
		w.workflow("child", func(ctx workflow.Context, order string, boxes int) ([]string, error) {
			return []string{fmt.Sprint(order, "×", boxes), workflow.GetInfo(ctx).ParentWorkflowExecution.ID}, nil
		}, "order", "boxes"),
	}
	m.start(w)
	given := shipment{"A-17", 2}
	results := m.call(tools, llmtest.Call("object", given), llmtest.Call("positional", given), llmtest.Call("positional", `{"order":"B"}`), llmtest.Call("child", given))
	assert.JSONEq(t, `{"order":"A-17","boxes":2}`, results[0].Content)
	assert.JSONEq(t, `{"result":"2×A-17"}`, results[1].Content)
	assert.JSONEq(t, `{"result":"0×B"}`, results[2].Content)
	assert.JSONEq(t, `{"result":["A-17×2","`+m.runID+`"]}`, results[3].Content)
}

func TestAnExistingTargetsFailureIsToldInGeneralWords(t *testing.T) {
	m := newTeam(t)
	w := m.warehouse()
	outcome, fault := temporal.NewApplicationError("out of stock", protocol.ToolErrorType), errors.New("dial db-7.corp")
	nobody := tool.Policy{TaskQueue: m.queue + "-nobody", QueueTimeout: time.Second}
	tools := []*tool.Tool{
		w.activity("outcome", func(context.Context, shipment) error { return outcome }),
		w.activity("fault", func(context.Context, shipment) error { return fault }),
		w.activity("reported", func(context.Context, shipment) (map[string]string, error) {
			return map[string]string{"error": "closed"}, nil
		}),
		w.activity("binary", func(context.Context, shipment) ([]byte, error) { return []byte{0xff}, nil }),
		w.workflow("child_outcome", func(workflow.Context, shipment) error { return outcome }),
		w.workflow("child_fault", func(workflow.Context, shipment) error { return fault }),
		tool.Existing("unserved", "", json.RawMessage(shipSchema), tool.Target{Activity: "Ship"}, nobody),
		tool.Existing("unknown", "", json.RawMessage(shipSchema), tool.Target{Activity: "Ship"}, tool.Policy{TaskQueue: w.queue}),
		tool.Existing("child_unserved", "", json.RawMessage(shipSchema), tool.Target{Workflow: "Ship"}, tool.Policy{TaskQueue: nobody.TaskQueue, Timeout: time.Second}),
	}
	m.start(w)
	results := m.callEach(tools...)
	for name, want := range map[string]string{
		"outcome":        `{"error":"out of stock"}`,
		"fault":          "the tool failed; its outcome is unknown",
		"reported":       `{"error":"closed"}`,
		"binary":         "ran, but its result is not JSON",
		"child_outcome":  `{"error":"out of stock"}`,
		"child_fault":    "the tool failed; its outcome is unknown",
		"unserved":       "did not run: no worker is serving it",
		"unknown":        "did not run: the worker does not have it",
		"child_unserved": "did not finish within 1s",
	} {
		assert.Contains(t, results[name].Content, want, name)
		assert.NotContains(t, results[name].Content, "db-7", name)
		assert.True(t, results[name].Failed, name)
	}
}

func TestAnExistingTargetsResultIsCappedAndGuarded(t *testing.T) {
	m := newTeam(t)
	w := m.warehouse()
	// Python's encoder escapes all that is not ASCII, as with this Unicode tag.
	leak := `seen\udb40\udc41\n` + token + `\n`
	raw := func(result string) any {
		return func(context.Context, shipment) (json.RawMessage, error) { return json.RawMessage(result), nil }
	}
	tools := []*tool.Tool{
		w.activity("small", raw(`{"log":"`+leak+`"}`)),
		w.activity("huge", raw(`{"log":["`+leak+strings.Repeat("word ", 300_000)+`"]}`)),
		w.activity("nothing", func(context.Context, shipment) error { return nil }),
	}
	m.start(w)
	results := m.callEach(tools...)

	assert.JSONEq(t, `{"log":"seen\n[redacted: GitHub token]\n"}`, results["small"].Content)
	assert.JSONEq(t, `{"result":null}`, results["nothing"].Content)
	var huge struct {
		Truncated bool
		Partial   string
	}
	require.NoError(t, json.Unmarshal([]byte(results["huge"].Content), &huge))
	assert.True(t, huge.Truncated)
	assert.Equal(t, `{"log":["seen\n[redacted: GitHub token]\nword`, strings.Join(strings.Fields(huge.Partial)[:3], " "))
	assert.Less(t, len(results["huge"].Content), 128<<10)
	assert.True(t, m.recorded(token), "the docs say that it stays raw in the history")
}
