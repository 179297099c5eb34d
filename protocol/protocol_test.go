package protocol_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/protocol"
)

func decode[T any](t *testing.T, payload string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(payload), &value))
	return value
}

func TestABareStringIsTheMainField(t *testing.T) {
	assert.Equal(t, protocol.Input{Task: "x"}, decode[protocol.Input](t, `"x"`))
	assert.Equal(t, protocol.Grant{CallID: "x"}, decode[protocol.Grant](t, `"x"`))
	assert.Equal(t, protocol.Denial{CallID: "x"}, decode[protocol.Denial](t, `"x"`))
	assert.Equal(t, protocol.Message{Text: "x"}, decode[protocol.Message](t, `"x"`))
}

func TestInputKeepsItsKeys(t *testing.T) {
	const payload = `{"task":"t","system":"s","tools":[],"max_steps":1,"max_tokens":2,"approval_timeout":"24h0m0s",
		"keep_open":"1m30s","unattended":true,"stall_timeout":"1s","output_schema":{"type":"string"},"notify_parent":true}`
	input := decode[protocol.Input](t, payload)
	assert.Equal(t, protocol.Duration(24*time.Hour), input.ApprovalTimeout)
	encoded, err := json.Marshal(input)
	require.NoError(t, err)
	assert.JSONEq(t, payload, string(encoded), "an empty list of tools is not the same as none")
}

func TestNullIsAbsent(t *testing.T) {
	assert.Equal(t, protocol.Input{Task: "t"}, decode[protocol.Input](t, `{"task":"t","tools":null,"keep_open":null,"output_schema":null}`))
	assert.Empty(t, decode[protocol.Grant](t, `{"call_id":"c","arguments":null}`).Decision().Arguments)
	assert.NoError(t, decode[protocol.Decision](t, `{"call_id":"c","decision":"denied","arguments":null}`).Validate())
}

func TestOnlyADenialToleratesUnknownKeys(t *testing.T) {
	const payload = `{"call_id":"c","args":{}}`
	require.ErrorContains(t, json.Unmarshal([]byte(payload), new(protocol.Grant)), `"args"`)
	require.ErrorContains(t, json.Unmarshal([]byte(payload), new(protocol.Decision)), `"args"`)
	assert.Equal(t, "c", decode[protocol.Denial](t, payload).CallID)
}

func TestEachLimitAtItsEdge(t *testing.T) {
	denial := func(by, reason string) error {
		return protocol.Denial{CallID: "c", By: by, Reason: reason}.Decision().Validate()
	}
	quoted := func(s string) json.RawMessage { return json.RawMessage(`"` + s + `"`) }
	for name, c := range map[string]struct {
		limit    int
		validate func(string) error
	}{
		"task":          {256 << 10, func(s string) error { return protocol.Input{Task: s}.Validate() }},
		"system prompt": {64 << 10, func(s string) error { return protocol.Input{Task: "t", System: s}.Validate() }},
		"output_schema": {32 << 10, func(s string) error { return protocol.Input{Task: "t", OutputSchema: quoted(s)}.Validate() }},
		"message":       {128 << 10, func(s string) error { return protocol.Message{Text: s}.Validate() }},
		"edit":          {64 << 10, func(s string) error { return protocol.Grant{CallID: "c", Arguments: quoted(s)}.Decision().Validate() }},
		"reason":        {4 << 10, func(s string) error { return denial("", s) }},
		"by":            {256, func(s string) error { return denial(s, "") }},
	} {
		fits := strings.Repeat("x", c.limit-len(`""`))
		require.NoError(t, c.validate(fits), name)
		require.ErrorContains(t, c.validate(fits+"x"), name+" is too large")
	}
}

// What a run accepts, it must be able to carry across continue-as-new unchanged.
func FuzzPayloads(f *testing.F) {
	for _, seed := range []string{
		`"x"`, `null`, `{"task":"t","keep_open":"1h","tools":[]}`, `{"call_id":"c","arguments":{"a":"<"}}`,
		`{"call_id":"c","decision":"granted"}`, `{"text":"\ud800"}`, `{"task":"t","keep_open":"-1s"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		roundTrip[protocol.Input](t, payload)
		roundTrip[protocol.Grant](t, payload)
		roundTrip[protocol.Denial](t, payload)
		roundTrip[protocol.Decision](t, payload)
		roundTrip[protocol.Message](t, payload)
	})
}

func roundTrip[T any](t *testing.T, payload []byte) {
	var value T
	if json.Unmarshal(payload, &value) != nil {
		return
	}
	first, err := json.Marshal(value)
	require.NoError(t, err)
	second, err := json.Marshal(decode[T](t, string(first)))
	require.NoError(t, err)
	require.Equal(t, string(first), string(second))
}
