package conformance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// busy always has two more things to look up.
var busy = llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
	id := fmt.Sprintf("functions.lookup:%d", len(req.Messages))
	return llmtest.Say("Still <looking>.", lookup(id, `{"q": "a & b", "n": 1}`), lookup(id, `{"q": `))(ctx, req)
})

func thoughtsIn(body string) int { return strings.Count(body, "Thinking of message") }

func TestReasoningGoesBackAcrossRestarts(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		_, server := serve(t, format, busy, modelmock.WithReasoning())
		req := task()
		for i := range 4 {
			reply := step(t, connect(t, format, server.URL), &req)
			assert.Equal(t, i, thoughtsIn(lastBody(server)))
			assert.NotContains(t, string(reply.Message.Native.Data), "Still", "the text is not kept twice")
		}
		assert.Regexp(t, `q\\?": ?\\?"a (&|\\u0026) b\\?", ?\\?"n`, lastBody(server), "arguments go back in the model's own order")
	})
}

// Without this, the tests around it could pass against a server that checks nothing.
func TestServersRejectChangedOrMissingReasoning(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		model, _ := serve(t, format, busy, modelmock.WithReasoning())
		req := task()
		step(t, model, &req)

		native := req.Messages[1].Native
		native.Data = bytes.Replace(native.Data, []byte("Thinking"), []byte("Dreaming"), 1)
		_, err := model.Complete(t.Context(), req)
		assert.Contains(t, requireKind(t, llm.Rejected, err).Message, "invalid signature")

		req.Messages[1].Native = nil
		_, err = model.Complete(t.Context(), req)
		assert.Contains(t, requireKind(t, llm.Rejected, err).Message, "must be passed back")
	})
}

func TestAnthropicsServerBindsThinkingToThePrefix(t *testing.T) {
	model, server := serve(t, modelmock.Anthropic, busy, modelmock.WithReasoning())
	req := task()
	step(t, model, &req)
	step(t, model, &req)
	body := lastBody(server)
	assert.Contains(t, resend(t, modelmock.Anthropic, server, body), "message_stop")
	for _, covered := range []string{"Be brief.", "Looks ", "Find it."} {
		assert.Contains(t, resend(t, modelmock.Anthropic, server, strings.Replace(body, covered, "Changed", 1)), "invalid signature")
	}
}

func TestAChangedPrefixVoidsOnlyAnthropicsThinking(t *testing.T) {
	changes := map[string]func(*llm.Request){
		"compaction": func(req *llm.Request) {
			req.Messages = append([]llm.Message{user("A summary.")}, req.Messages[3:]...)
			req.Messages[1].Native.Stale, req.Messages[3].Native.Stale = true, true
		},
		"another system prompt": func(req *llm.Request) { req.System = "Be thorough." },
		"another tool":          func(req *llm.Request) { req.Tools = append(req.Tools, llm.Tool{Name: "more"}) },
		"no tools":              func(req *llm.Request) { req.Tools = nil },
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for name, change := range changes {
			t.Run(name, func(t *testing.T) {
				model, server := serve(t, format, busy, modelmock.WithReasoning())
				req := task()
				for range 3 {
					step(t, model, &req)
				}
				change(&req)
				kept := len(req.Messages) / 2
				if format == modelmock.Anthropic {
					kept = 0
				}
				step(t, model, &req)
				assert.Equal(t, kept, thoughtsIn(lastBody(server)))
				step(t, model, &req)
				assert.Equal(t, kept+1, thoughtsIn(lastBody(server)), "thinking from after the change goes back")
			})
		}
	})
}

func TestAnotherModelsReasoningIsLeftOut(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		model, server := serve(t, format, busy, modelmock.WithReasoning())
		req := task()
		step(t, model, &req)
		step(t, connect(t, format, server.URL, func(o *llm.Options) { o.Model = "another" }), &req)
		assert.Zero(t, thoughtsIn(lastBody(server)))
	})
}

// TestAnyRunIsAccepted mixes at random all that a workflow may do between steps.
func TestAnyRunIsAccepted(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			behind := llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
				if len(req.Messages)%3 == 0 {
					return llmtest.Say("An answer.\n")(ctx, req)
				}
				return busy(ctx, req)
			})
			var models []llm.Model
			for _, format := range formats {
				model, _ := serve(t, format, behind, modelmock.WithReasoning())
				models = append(models, model)
			}
			req := task()
			for i := range 15 {
				reply := step(t, models[random.IntN(len(models))], &req)
				answered := len(reply.Message.Calls) == 0
				if answered && random.IntN(2) == 0 {
					req.Messages[len(req.Messages)-1].Native = nil
				}
				for n := random.IntN(3); n > 0 || answered; n, answered = n-1, false {
					req.Messages = append(req.Messages, user(fmt.Sprintf("More %d.", i)))
				}
				if random.IntN(5) == 0 {
					compact(&req, fmt.Sprintf("Summary %d.", i))
				}
			}
		})
	}
}

func compact(req *llm.Request, summary string) {
	cut := len(req.Messages) / 2
	if req.Messages[cut].Role == llm.RoleTool {
		cut--
	}
	req.Messages = slices.Replace(req.Messages, 0, cut, user(summary))
	for _, msg := range req.Messages {
		if msg.Native != nil {
			msg.Native.Stale = true
		}
	}
}

func TestRequestPrefixIsByteStable(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		_, server := serve(t, format, busy, modelmock.WithReasoning())
		req := task()
		for i := range 8 {
			step(t, connect(t, format, server.URL, everySetting), &req)
			if i == 3 {
				req.Messages = append(req.Messages, user("Also this."))
				require.NoError(t, json.Unmarshal([]byte(toJSON(t, req.Tools)), &req.Tools))
			}
		}
		list := "messages"
		if format == modelmock.Responses {
			list = "input"
		}
		var previous, previousRest string
		for i, body := range server.Bodies() {
			// The cache mark moves to the newest block, and is no part of what is cached.
			body = regexp.MustCompile(`"cache_control":\{"type":"ephemeral"\},|,"cache_control":\{"type":"ephemeral"\}`).ReplaceAll(body, nil)
			var fields map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(body, &fields))
			messages := strings.TrimSuffix(string(fields[list]), "]")
			rest := strings.Replace(string(body), messages, "", 1)
			if i > 0 {
				require.Greater(t, len(messages), len(previous))
				assert.Equal(t, previous, messages[:len(previous)])
				assert.Equal(t, previousRest, rest)
			}
			previous, previousRest = messages, rest
		}
	})
}
