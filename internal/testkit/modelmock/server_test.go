package modelmock_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// Each case breaks a valid request in one place.
func TestServersAreStrict(t *testing.T) {
	type breakage struct{ old, broken, complaint string }
	shared := []breakage{
		{`"model":"m"`, `"model":"m","surprise":1`, "unknown field"},
		{`_id":"c1","`, `_id":"c2","`, "needs one result"},
		{`"Looked."`, `""`, "empty|non-whitespace"},
		{`"name":"f"`, `"name":"f.g"`, "name"},
	}
	for format, c := range map[modelmock.Format]struct {
		path, valid string
		own         []breakage
	}{
		modelmock.Chat: {"/chat/completions", `{"model":"m","stream":true,"stream_options":{"include_usage":true},"messages":[
			{"role":"user","content":"Go."},{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"f","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"{}"},{"role":"assistant","content":"Looked."},{"role":"user","content":"More."}]}`,
			[]breakage{
				{`"stream":true`, `"stream":true,"tools":[]`, "empty array"},
				{`"arguments":"{}"`, `"arguments":"{"`, "not a JSON object"},
				{`"assistant","content"`, `"user","content"`, "must alternate"},
			}},
		modelmock.Responses: {"/responses", `{"model":"m","stream":true,"store":false,"input":[
			{"role":"user","content":"Go."},{"type":"function_call","call_id":"c1","name":"f","arguments":"{}"},
			{"type":"function_call_output","call_id":"c1","output":"{}"},{"role":"assistant","content":"Looked."},{"role":"user","content":"More."}]}`,
			[]breakage{
				{`"store":false,`, ``, "store must be false"},
				{`"name":"f"`, `"name":"f","id":"fc_1"`, "required reasoning item"},
				{`{"role":"user","content":"More."}`, `{"type":"reasoning","id":"rs_1"}`, "required following item"},
			}},
		modelmock.Anthropic: {"/v1/messages", `{"model":"m","stream":true,"max_tokens":9,
			"tools":[{"name":"f","input_schema":{"type":"object","properties":{}}}],"messages":[
			{"role":"user","content":[{"type":"text","text":"Go."}]},{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"f","input":{}}]},
			{"role":"user","content":[{"tool_use_id":"c1","type":"tool_result"}]},{"role":"assistant","content":[{"type":"text","text":"Looked."}]}]}`,
			[]breakage{
				{`"max_tokens":9,`, ``, "max_tokens"},
				{`"id":"c1"`, `"id":"c:1"`, "id that matches"},
				{`"Looked."`, `"Looked. "`, "trailing whitespace"},
				{`{"type":"tool_use"`, `{"type":"thinking","thinking":"x","signature":"y"},{"type":"tool_use"`, "invalid signature"},
			}},
	} {
		t.Run(string(format), func(t *testing.T) {
			url := modelmock.New(t, format, llmtest.Say("Done.")).URL + c.path
			status, answer := post(t, url, c.valid)
			require.Equal(t, http.StatusOK, status, answer)
			for _, b := range append(c.own, shared...) {
				status, answer := post(t, url, strings.Replace(c.valid, b.old, b.broken, 1))
				assert.Equal(t, http.StatusBadRequest, status, b.broken)
				assert.Regexp(t, b.complaint, answer)
			}
		})
	}
}

func post(t *testing.T, url, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Anthropic-Version", "2023-06-01")
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return res.StatusCode, string(answer)
}
