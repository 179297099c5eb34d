package workflows_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

func TestATurnThatIsNoAnswerIsAskedAgain(t *testing.T) {
	for name, written := range map[string]string{
		"nothing":              "",
		"white space":          " \n",
		"Qwen's markup":        "<tool_call><function=free><parameter=code>x</parameter></function></tool_call>",
		"Hermes' markup":       "Let me look.\n<tool_call>\n{\"name\": \"free\", \"arguments\": {\"code\": \"x\"}}\n</tool_call>",
		"Mistral's markup":     `[TOOL_CALLS]free[ARGS]{"code":"x"}`,
		"DeepSeek's markup":    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>free",
		"Harmony":              `<|channel|>commentary to=functions.free <|message|>{"code":"x"}`,
		"bare JSON":            `{"name": "free", "parameters": {"code": "x"}}`,
		"JSON in a fence":      "```json\n{\"type\": \"function\", \"name\": \"free\", \"arguments\": {\"code\": \"x\"}}\n```",
		"a function in Python": `[free(code="x")]`,
	} {
		t.Run(name, func(t *testing.T) {
			for _, relapses := range []int{1, 100} {
				asked := 0
				s := simulate(t, worker.Options{Model: llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
					switch asked++; {
					case asked == 1:
						return llmtest.Say("Let me look.", free("real"))(ctx, req)
					case asked <= 1+relapses:
						return llmtest.Say(written)(ctx, req)
					}
					assert.Equal(t, llm.RoleUser, req.Messages[len(req.Messages)-1].Role, "the model is corrected")
					return llmtest.Say("four")(ctx, req)
				})})
				result := s.run("t")
				assert.Equal(t, []string{"real"}, s.all(), "nothing runs from text")
				if relapses == 1 {
					assert.Equal(t, "done: four", string(result.Stop)+": "+result.Text)
				} else {
					assert.Equal(t, protocol.StopNoAnswer, result.Stop)
					assert.Equal(t, 5, result.Steps)
				}
			}
		})
	}
}

func TestAnAnswerMayTalkAboutCalls(t *testing.T) {
	for _, answer := range []string{
		"Qwen writes `<tool_call>{...}` for a call.",
		"The <tool_call> tag opens one, and more follows.",
		"It looks like this:\n```\n<tool_call>{\"name\": \"free\"}</tool_call>\n```\nThat is all.",
		`{"name": "Ada", "arguments": ["a", "b"]}`,
		"free (as in beer)",
	} {
		result := simulate(t, worker.Options{Model: llmtest.Say(answer)}).run("t")
		assert.Equal(t, protocol.StopDone, result.Stop, answer)
		assert.Equal(t, 1, result.Steps, answer)
	}
}

func TestNearlyRightCallsAreMendedBeforeAnyoneSeesThem(t *testing.T) {
	for _, call := range []llm.Call{
		{Name: "gated<|channel|>commentary", Arguments: `{"code":"a\nb"}`},
		{Name: "functions.gated", Arguments: `"{\"code\":\"a\\nb\"}"`},
		{Name: " gated", Arguments: "{\"code\":\"a\nb\"}"},
	} {
		s := simulate(t, worker.Options{Model: calling(call)})
		s.RegisterDelayedCallback(func() {
			pending := s.pending()[0]
			assert.Equal(t, `gated {"code":"a\nb"}`, pending.Name+" "+string(pending.Arguments))
			s.SignalWorkflow(protocol.SignalGranted, pending.CallID)
		}, time.Minute)
		s.run("t")
		assert.Equal(t, []string{"a\nb"}, s.all())
	}
}

func TestALoopOfCallsThatSucceedEnds(t *testing.T) {
	var polls executions
	poll := polls.tool("poll", tool.Policy{Polled: true})
	for name, c := range map[string]struct {
		calls func(step int) []llm.Call
		stop  protocol.Stop
		steps int
	}{
		"one call":          {func(int) []llm.Call { return []llm.Call{free("x")} }, protocol.StopLooping, 21},
		"a cycle of three":  {func(step int) []llm.Call { return []llm.Call{free(fmt.Sprint(step % 3))} }, protocol.StopLooping, 23},
		"beside other work": {func(step int) []llm.Call { return []llm.Call{free("x"), free(fmt.Sprint(step))} }, protocol.StopMaxSteps, 30},
		"a polled tool":     {func(int) []llm.Call { return []llm.Call{llmtest.Call("poll", code{"x"})} }, protocol.StopMaxSteps, 30},
	} {
		step, warned := 0, false
		result := simulate(t, worker.Options{Tools: []*tool.Tool{poll}, Model: llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
			step++
			warned = warned || bytes.Contains(wire.Encode(req.Messages), []byte("Stop repeating"))
			return llmtest.Say("", c.calls(step)...)(ctx, req)
		})}).run(protocol.Input{Task: "t", MaxSteps: 30})
		assert.Equal(t, c.stop, result.Stop, name)
		assert.Equal(t, c.steps, result.Steps, name)
		assert.Equal(t, c.stop == protocol.StopLooping, warned, name)
	}
}

func TestAReasonForADenialIsAPersonsWords(t *testing.T) {
	model := calling(gated("x"))
	s := simulate(t, worker.Options{Model: model})
	s.RegisterDelayedCallback(func() {
		s.SignalWorkflow(protocol.SignalDenied, protocol.Denial{CallID: s.pending()[0].CallID, Reason: "Use the staging table."})
	}, time.Minute)
	s.run("t")
	last := model.Requests()[1].Messages[3]
	assert.Equal(t, llm.RoleUser, last.Role)
	assert.Contains(t, last.Text, "Use the staging table.")
}

// cramped is a server that takes a token a byte, and reads a long text page by page.
type cramped struct {
	refusal   llm.Error
	advertise bool

	read, overflows int
}

const crampedTokens = 8192

func (m *cramped) ContextTokens(context.Context) (int, error) {
	if m.advertise {
		return crampedTokens, nil
	}
	return 0, nil
}

func (m *cramped) Complete(ctx context.Context, req llm.Request) (reply llm.Reply, err error) {
	tokens := len(req.System) + wire.Size(req.Tools) + wire.Size(req.Messages)
	if tokens > crampedTokens {
		m.overflows++
		return reply, &m.refusal
	}
	if results := req.Messages[len(req.Messages)-1].Results; len(results) > 0 {
		m.read += strings.Count(results[0].Content, "#")
	}
	turn := llmtest.Say("", llmtest.Call("page", sized{m.read}))
	if len(req.Tools) == 0 || m.read == 20_000 {
		turn = llmtest.Say("I have read it.")
	}
	reply, err = turn(ctx, req)
	reply.Usage.InputTokens = tokens
	return reply, err
}

func TestASmallContextIsLearnedAndResultsArePagedToFit(t *testing.T) {
	page := tool.New("page", "", func(_ context.Context, from sized) (tool.Result, error) {
		return tool.Paged(20_000-from.Bytes, func(keep int) string { return strings.Repeat("#", keep) }), nil
	}, tool.Policy{})
	for name, model := range map[string]*cramped{
		"the server can be asked":   {advertise: true},
		"the error states the size": {refusal: llm.Error{Kind: llm.Overflow, ContextTokens: crampedTokens}},
		"the error states no size":  {refusal: llm.Error{Kind: llm.Overflow}},
		"the error is a bare 400":   {refusal: llm.Error{Kind: llm.Rejected, MaybeOverflow: true}},
	} {
		result := simulate(t, worker.Options{Model: model, Tools: []*tool.Tool{page}}).run(raw(`{"task":"t","max_steps":60,"stall_timeout":"1h"}`))
		assert.Equal(t, protocol.StopDone, result.Stop, name)
		assert.Equal(t, 20_000, model.read, name)
		assert.Equal(t, model.advertise, model.overflows == 0, name)
	}
}

func TestARejectionOfASmallPromptIsNoOverflow(t *testing.T) {
	model := llmtest.Script(llmtest.Say("", free("x")), func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{}, &llm.Error{Kind: llm.Rejected, Message: "bad setting", MaybeOverflow: true}
	})
	require.ErrorContains(t, simulate(t, worker.Options{Model: model}).failure(raw(`{"task":"t","stall_timeout":"1h"}`)), "bad setting")
	assert.Len(t, model.Requests(), 2)
}
