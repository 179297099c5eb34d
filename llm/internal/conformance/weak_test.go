package conformance_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// inPieces streams a text in random pieces.
func inPieces(random *rand.Rand, text string) llmtest.Func {
	return func(_ context.Context, req llm.Request) (llm.Reply, error) {
		for rest := []rune(text); len(rest) > 0; {
			n := 1 + random.IntN(min(len(rest), 9))
			req.OnText(string(rest[:n]))
			rest = rest[n:]
		}
		return llm.Reply{Message: llm.Message{Text: text}}, nil
	}
}

func TestReasoningInTheTextIsTakenOut(t *testing.T) {
	answers := map[string]string{
		"<think>2 and 2</think>four":                     "four",
		"\n<think>\na </thin <think>\n</think>\n\n{} \n": "{} \n",
		"<think></think> <think>more</think>\nfour":      "four",
		"[THINK]hm[/THINK]four":                          "four",
		"◁think▷hm◁/think▷four":                          "four",
		"<thinking>hm</thinking><b>four</b>":             "<b>four</b>",
		"<think>never closed":                            "",
	}
	for _, kept := range []string{"<thin", "  [1, 2]", "<thinker>a</thinker>", "Write <think>a</think> first.",
		"It ends at `</think>`.", "The </think> tag.", `{"tag":"a</think>"}`, "```\n</think>\n```"} {
		answers[kept] = kept
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for text, want := range answers {
			model, _ := serve(t, format, inPieces(rand.New(rand.NewPCG(1, 2)), text))
			for range 5 {
				var live strings.Builder
				req := task()
				req.OnText = func(piece string) { live.WriteString(piece) }
				require.Equal(t, want, step(t, model, &req).Message.Text, text)
				require.Equal(t, want, live.String(), text)
			}
		}
		model, _ := serve(t, format, llmtest.Say("The template opened it.\n</think>\n\nfour"))
		assert.Equal(t, "four", step(t, model, new(task())).Message.Text)
	})
}

func TestOddChunksMakeTheCallsThatWereMeant(t *testing.T) {
	const head, whole = `"index":0,"id":"a",`, `{"q":"a.txt"}`
	piece := func(fields, name, arguments string) string {
		return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, fields, name, arguments))
	}
	first := func(arguments string) string { return piece(head, "lookup", arguments) }
	next := func(arguments string) string { return piece(`"index":0,`, "", arguments) }
	cases := map[string][]string{
		"a placeholder first":       {first(`{}`), next(`{"q":`), next(`"a.txt"}`)},
		"that, and the name again":  {first(`{}`), first(`{"q":`), first(`"a.txt"}`)},
		"that, and all in one":      {first(`{}`), first(whole)},
		"a placeholder last":        {first(whole), next(`{}`)},
		"each holds all so far":     {first(`{"q`), next(`{"q":"a`), next(whole)},
		"the whole again":           {first(`{"q":`), next(`"a.txt"}`), next(whole)},
		"the whole call again":      {first(whole), first(whole)},
		"a name in pieces":          {piece(head, "look", ""), piece(`"index":0,`, "up", ""), next(whole)},
		"an index for each chunk":   {first(""), piece(`"index":1,`, "", `{"q":`), piece(`"index":2,`, "", `"a.txt"}`)},
		"no index, the name again":  {piece(`"id":"a",`, "lookup", `{"q":`), piece(`"id":"a",`, "lookup", `"a.txt"}`)},
		"an empty entry afterwards": {first(whole), piece(`"index":1,`, "", "")},
	}
	for name, chunks := range cases {
		reply, _ := exchange(t, modelmock.Chat, events(append(chunks, finish("tool_calls"), "[DONE]")...))
		assert.Equal(t, []llm.Call{lookup("a", whole)}, reply.Message.Calls, name)
	}

	for want, chunks := range map[string][]string{
		`{"q":1}{"q":2}`: {first(`{"q":1}`), next(`{"q":2}`)},
		`{"q":{}`:        {first(`{"q":`), next(`{}`)},
		`{"n":{"q":1}`:   {first(`{"n":`), next(`{"q":1}`)},
		`{}{"q":`:        {first(`{}`), next(`{"q":`)},
	} {
		reply, _ := exchange(t, modelmock.Chat, events(append(chunks, finish("tool_calls"), "[DONE]")...))
		assert.Equal(t, []llm.Call{lookup("a", want)}, reply.Message.Calls, "what has no single reading stays malformed")
	}
}

func TestATurnWhoseCallsWereLostIsEmpty(t *testing.T) {
	for _, fields := range []string{`"content":null`, `"tool_calls":[{"index":0}]`, `"content":"Let me look."`} {
		model := connect(t, modelmock.Chat, canned(t, http.StatusOK, events(delta(fields), finish("tool_calls"), "[DONE]")))
		reply := step(t, model, new(task()))
		assert.Equal(t, llm.Message{Role: llm.RoleAssistant}, reply.Message, fields)
		assert.Equal(t, llm.StopFinished, reply.Stop)
	}
}

func TestOverflowsAndTheSizesThatTheyState(t *testing.T) {
	sizes := map[string]int{
		"Prompt too long":                                                                          0,
		"Prompt exceeds max length":                                                                0,
		"ContextWindowExceededError: no room":                                                      0,
		"Input is too long for requested model.":                                                   0,
		"Request too large on tokens per min: Limit 30000":                                         0,
		"prompt is too long: 210000 tokens > 200000 maximum":                                       200000,
		"input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000":              200000,
		"This model's maximum context length is 8,192 tokens. However, you requested 9000 tokens.": 8192,
		"request (9000 tokens) exceeds the available context size (4096 tokens)":                   4096,
		"The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).":  1048576,
		"Prompt contains 40000 tokens, too large for model with 32768 maximum context length":      32768,
		"This model's maximum prompt length is 131072 but the request contains 150000 tokens.":     131072,
		"The input (9000 tokens) is longer than the model's context length (8192 tokens).":         8192,
		"Input tokens exceed the configured limit of 272000 tokens. You sent 300000.":              272000,
		"Your request exceeded model token limit: 262144":                                          262144,
		"`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000":                          4096,
		"the model is loaded with context length of only 4096 tokens":                              4096,
	}
	for message, size := range sizes {
		for _, body := range []string{message, fmt.Sprintf(`{"detail":%q}`, message), fmt.Sprintf(`{"error":{"message":%q}}`, message)} {
			_, err := connect(t, modelmock.Chat, canned(t, http.StatusBadRequest, body)).Complete(t.Context(), task())
			assert.Equal(t, size, requireKind(t, llm.Overflow, err).ContextTokens, body)
		}
	}
}

func TestOnlyARefusalWithoutAKnownCauseMayBeAnOverflow(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for _, c := range []struct {
			status int
			body   string
			maybe  bool
		}{
			{400, "", true},
			{400, "Eingabe zu lang", true},
			{422, `{"detail":[{"msg":"no"}]}`, true},
			{400, "Your credit balance is too low", false},
			{400, "API key not valid", false},
			{404, "", false},
		} {
			_, err := connect(t, format, canned(t, c.status, c.body)).Complete(t.Context(), task())
			assert.Equal(t, c.maybe, requireKind(t, llm.Rejected, err).MaybeOverflow, c)
		}
	})
}

func TestAPersonsWordsMayFollowResults(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		var seen llm.Request
		model, _ := serve(t, format, spy(busy, &seen), modelmock.WithReasoning())
		req := task()
		step(t, model, &req)
		req.Messages = append(req.Messages, user("Denied: too costly."))
		step(t, model, &req)
		require.Len(t, seen.Messages, 4)
		assert.Equal(t, user("Denied: too costly."), seen.Messages[3])
	})
}

func TestAServerWithMistralsRulesIsLearned(t *testing.T) {
	for name, said := range map[string][]llm.Message{"call ids": nil, "roles": {user("Stop.")}} {
		t.Run(name, func(t *testing.T) {
			var seen llm.Request
			model, server := serve(t, modelmock.Chat, spy(busy, &seen), modelmock.WithMistralRules())
			req := task()
			step(t, model, &req)
			if said != nil {
				req.Messages[1].Calls, req.Messages[2].Results = []llm.Call{lookup("abcDEF123", `{}`)}, []llm.Result{{CallID: "abcDEF123", Content: `{}`}}
			}
			req.Messages = append(req.Messages, said...)
			step(t, model, &req)
			assert.Subset(t, seen.Messages, said)
			step(t, model, &req)
			assert.Len(t, server.Bodies(), 4, "only one request is refused")
		})
	}
}
