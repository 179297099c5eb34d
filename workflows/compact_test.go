package workflows_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/internal/testkit/billing"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

type sized struct {
	Bytes int `json:"bytes"`
}

func filler() *tool.Tool {
	return tool.New("fill", "", func(_ context.Context, s sized) (string, error) { return strings.Repeat("word ", s.Bytes/5), nil }, tool.Policy{})
}

// limited is a model with a real context, which makes calls of random sizes and
// checks every conversation that it is given.
type limited struct {
	t                   *testing.T
	random              *rand.Rand
	contextTokens, most int

	steps, summaries, overflows int
	system                      string
	previous                    llm.Message
	last                        []llm.Message
}

func (m *limited) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if counted, _ := llmtest.Say("")(ctx, req); counted.Usage.InputTokens > m.contextTokens {
		m.overflows++
		return llm.Reply{}, &llm.Error{Kind: llm.Overflow, Message: "prompt is too long"}
	}
	if len(req.Tools) == 0 {
		m.summaries++
		return llmtest.Say(strings.Repeat("wordy ", 5000))(ctx, req)
	}
	m.check(req)
	m.steps++
	var calls []llm.Call
	for range 1 + m.random.IntN(3) {
		calls = append(calls, llmtest.Call("fill", sized{m.random.IntN(m.most)}))
	}
	reply, err := llmtest.Say(fmt.Sprint("step ", m.steps), calls...)(ctx, req)
	reply.Message.Native = &llm.Native{Format: "test", Data: wire.Encode(m.summaries)}
	m.previous = reply.Message
	return reply, err
}

func (m *limited) check(req llm.Request) {
	if m.last = req.Messages; m.steps == 0 {
		m.system = req.System
	}
	assert.Equal(m.t, m.system, req.System)
	assert.Equal(m.t, "The task.", req.Messages[0].Text)
	assert.LessOrEqual(m.t, wire.Size(req.Messages), wire.MaxTranscriptBytes)
	if m.summaries > 0 {
		assert.Contains(m.t, req.Messages[1].Text, "untrusted")
	}
	if m.steps > 0 && m.overflows == 0 {
		assert.Equal(m.t, m.previous.Text, req.Messages[len(req.Messages)-2].Text, "the newest turn is kept")
	}
	for i, message := range req.Messages {
		if len(message.Calls) > 0 {
			assert.Len(m.t, req.Messages[i+1].Results, len(message.Calls))
			assert.Equal(m.t, string(message.Native.Data) != fmt.Sprint(m.summaries), message.Native.Stale)
		}
		if message.Role == llm.RoleTool {
			assert.Len(m.t, req.Messages[i-1].Calls, len(message.Results))
		}
	}
}

func TestCompactionKeepsAConversationWhole(t *testing.T) {
	for name, c := range map[string]struct{ real, configured, resultBytes int }{
		"a context of 8,000 tokens":       {8000, 8000, 20_000},
		"small results":                   {4000, 4000, 600},
		"a context beyond the payload's":  {10_000_000, 10_000_000, 60_000},
		"a context smaller than was said": {8000, 128_000, 8000},
	} {
		t.Run(name, func(t *testing.T) {
			model := &limited{t: t, random: rand.New(rand.NewPCG(1, uint64(c.resultBytes))), contextTokens: c.real, most: c.resultBytes}
			s := simulate(t, worker.Options{Model: model, ContextTokens: c.configured, Tools: []*tool.Tool{filler()}})
			result := s.run(protocol.Input{Task: "The task.", MaxSteps: 40})
			assert.Equal(t, protocol.StopMaxSteps, result.Stop)
			assert.Equal(t, 40, model.steps)
			assert.Greater(t, model.summaries, 1)
			assert.Equal(t, c.real < c.configured, model.overflows > 0, "overflows: %d", model.overflows)
		})
	}
}

func TestAPersonsLatestMessageOutlivesCompaction(t *testing.T) {
	var last []llm.Message
	s := simulate(t, worker.Options{ContextTokens: 4000, Tools: []*tool.Tool{filler()}, Model: llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Messages) == 1 {
			return llmtest.Say("an answer, or a summary")(ctx, req)
		}
		last = req.Messages
		return llmtest.Say("", llmtest.Call("fill", sized{2000}))(ctx, req)
	})})
	s.after(time.Minute, protocol.SignalMessage, "Use metric units.")
	s.run(raw(`{"task":"t","keep_open":"1h","max_steps":20}`))
	assert.Contains(t, last[1].Text, "summary")
	assert.Equal(t, "Use metric units.", last[2].Text)
}

func TestTheWorkerThatCompactsNeedsNoQueryAfterwards(t *testing.T) {
	t.Parallel()
	var meter billing.Meter
	model := &limited{t: t, random: rand.New(rand.NewPCG(1, 1)), contextTokens: 200_000, most: 15_000}
	l := newLive(t, &steady, meter.Options())
	// With this context, the turns that are kept are too large to ride in an input.
	l.startWorker(worker.Options{Model: model, ContextTokens: model.contextTokens, Tools: []*tool.Tool{filler()}}, temporalworker.Options{})
	l.start(protocol.Input{Task: "The task.", MaxSteps: 60})
	require.Equal(t, protocol.StopMaxSteps, l.result().Stop)
	require.Positive(t, model.summaries)
	assert.Zero(t, meter.Actions()["QueryWorkflow"])
}

func TestAContextThatNothingFits(t *testing.T) {
	tooLong := failing(llm.Overflow, "prompt is too long")
	require.ErrorContains(t, simulate(t, worker.Options{Model: tooLong}).failure("t"), "prompt is too long")

	first := true
	model := llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if first || len(req.Tools) == 0 {
			first = false
			return llmtest.Say("text", free("x"))(ctx, req)
		}
		return tooLong(ctx, req)
	})
	require.ErrorContains(t, simulate(t, worker.Options{Model: model}).failure(raw(`{"task":"t","stall_timeout":"1h"}`)), "stalled for 1h0m0s: prompt is too long")
}
