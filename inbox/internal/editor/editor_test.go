package editor

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/text"
)

// submit posts the form as a browser does, with some fields typed over.
func submit(t *testing.T, arguments string, typed map[string]string) (string, error) {
	form, err := New(json.RawMessage(arguments))
	require.NoError(t, err)
	posted := url.Values{}
	for _, field := range form.Fields {
		value, ok := typed[field.Label]
		if !ok {
			value = field.Value
		}
		posted.Set(field.Name, strings.ReplaceAll(value, "\n", "\r\n"))
	}
	edited, err := form.Apply(posted)
	return string(edited), err
}

func TestApply(t *testing.T) {
	const arguments = `{"big":12345678901234567890.10,"list":["a"],"none":null,"to":{"all":[{"cc":true}]}}`
	for _, c := range []struct{ label, typed, old, want, problem string }{
		{label: "big", typed: " 98765432109876543210 ", old: "12345678901234567890.10", want: "98765432109876543210"},
		{label: "list", typed: "x \"y\"\n\nz\n", old: `["a"]`, want: `["x \"y\"","z"]`},
		{label: "list", typed: "", old: `["a"]`, want: `[]`},
		{label: "none", typed: `{"a": 1}`, old: "null", want: `{"a":1}`},
		{label: "to › all › 1 › cc", typed: "false", old: "true", want: "false"},
		{label: "big", typed: `1,"admin":true`, problem: `"big" must be a number`},
		{label: "big", typed: `"1"`, problem: "must be a number"},
		{label: "to › all › 1 › cc", typed: "1", problem: "must be true or false"},
		{label: "none", typed: `{"a":1,"a":2}`, problem: "is not valid JSON"},
		{label: "list", typed: "\xff", problem: "is not UTF-8"},
	} {
		edited, err := submit(t, arguments, map[string]string{c.label: c.typed})
		if c.problem != "" {
			assert.ErrorContains(t, err, c.problem)
		} else if assert.NoError(t, err) {
			assert.Equal(t, strings.Replace(arguments, c.old, c.want, 1), edited)
		}
	}
}

func TestAMissingFieldIsNotAnEmptyOne(t *testing.T) {
	form, err := New(json.RawMessage(`{"code":"a"}`))
	require.NoError(t, err)
	_, err = form.Apply(nil)
	assert.ErrorContains(t, err, `"code" is missing`)
}

func TestALongListIsOneField(t *testing.T) {
	form, err := New(json.RawMessage(`{"a":[` + strings.Repeat("1,", maxFields) + `1]}`))
	require.NoError(t, err)
	require.Len(t, form.Fields, 1)
	assert.Equal(t, JSON, form.Fields[0].Kind)
}

func TestOnlyWhatIsTypedChanges(t *testing.T) {
	pieces := []string{"a", "\n", "\r", "\r\n", "\x00", "\t", " ", "\u202e", "\u200d", "👩", "\U000e0041", "<U+202E>", "<U+", "<", "003C>", `\`, `"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		s := ""
		for range random.IntN(8) {
			s += pieces[random.IntN(len(pieces))]
		}
		arguments := map[string]any{"edited": s, "kept": s, "list": []string{s, s}}
		edited, err := submit(t, encode(arguments, ""), nil)
		require.NoError(t, err)
		require.Empty(t, edited, "%q", s)

		shown, _ := spell(s)
		require.Equal(t, text.Visible(shown), shown)
		edited, err = submit(t, encode(arguments, ""), map[string]string{"edited": shown + "!"})
		require.NoError(t, err)
		arguments["edited"] = s + "!"
		require.Equal(t, encode(arguments, ""), edited)
	}
}
