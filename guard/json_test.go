package guard_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/guard"
)

func run(tb testing.TB, g guard.Guard, tool, text string) string {
	tb.Helper()
	got, err := guard.Chain{g}.Apply(tb.Context(), guard.Subject{Tool: tool, Text: text})
	require.NoError(tb, err)
	return got
}

// rewrites checks a guard on plain text, and on the same text in a tool's result.
func rewrites(t *testing.T, g guard.Guard, in, want string) {
	t.Helper()
	result := func(s string) string {
		doc, err := json.Marshal(map[string][]string{"text": {s}})
		require.NoError(t, err)
		return string(doc)
	}
	assert.Equal(t, want, run(t, g, "", in))
	assert.Equal(t, result(want), run(t, g, "tool", result(in)))
}

func TestJSONKeepsEveryOtherByte(t *testing.T) {
	for in, want := range map[string]string{
		`{ "z" : 1.50E+2, "a":[null,"\u00e9\/\u200b\ud83d\ude00\\"] }`: `{ "z" : 1.50E+2, "a":[null,"\u00e9\/\ud83d\ude00\\"] }`,
		`{"a":"x\uDB40\uDC41\"y"}`:                                     `{"a":"x\"y"}`,
		`{"a":"\\u200b"}`:                                              `{"a":"\\u200b"}`,
		`{"k\u202e":{"k":true}}`:                                       `{"k":{"k":true}}`,
	} {
		assert.Equal(t, want, run(t, guard.StripInvisible(), "tool", in))
	}
	assert.Equal(t, `{"[redacted: secret]":"\ud800[redacted: secret]\n"}`,
		run(t, guard.RedactSecrets("open/sesame"), "tool", `{"open/sesame":"\ud800\u006fpen\/sesame\n"}`))
}

func TestEditedKeysStayDistinct(t *testing.T) {
	assert.Equal(t, `{"code (3)":1,"code":2,"code (2)":3,"code (4)":4}`,
		run(t, guard.StripInvisible(), "tool", `{"co\u200bde":1,"code":2,"code (2)":3,"c\u200bode":4}`))
}

func TestToolTextThatIsNotJSONBlocks(t *testing.T) {
	for _, text := range []string{"plain words", `{"a":"open`, `{"a":"\x"}`, `{"a":"\u12"}`, "}", ":", "{}\u200b"} {
		_, err := guard.Chain{guard.StripInvisible()}.Apply(t.Context(), guard.Subject{Tool: "tool", Text: text})
		assert.EqualError(t, err, "blocked because a guard failed", text)
	}
}

// FuzzJSON holds the guards' reading of JSON to that of encoding/json.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":["\u200b",1,{"b\u200d":"\ud83d\udc69\u200d\ud83d\udcbb"}]}`, `{"a":"\udb40\u200b\udc41"}`,
		`{"a":"open\/sesame\\"}`, `{"a":"` + begin + `\nMIIE\n` + end + `"}`, `{"a":"\`,
	} {
		f.Add(seed)
	}
	guards := []guard.Guard{guard.StripInvisible(), guard.RedactSecrets("open/sesame")}
	f.Fuzz(func(t *testing.T, doc string) {
		for _, g := range guards {
			_, err := g.Check(t.Context(), guard.Subject{Tool: "tool", Text: doc})
			if !json.Valid([]byte(doc)) || doc[0] != '{' || !utf8.ValidString(doc) {
				continue
			}
			require.NoError(t, err)
			in, out := json.NewDecoder(strings.NewReader(doc)), json.NewDecoder(strings.NewReader(run(t, g, "tool", doc)))
			in.UseNumber()
			out.UseNumber()
			for want, err := in.Token(); err != io.EOF; want, err = in.Token() {
				got, err := out.Token()
				require.NoError(t, err)
				s, isString := want.(string)
				if !isString {
					require.Equal(t, want, got)
				} else if plain := run(t, g, "", s); plain != got {
					// Keys can get a number, and can mark their value as a secret.
					require.Regexp(t, ` \(\d+\)$|^\[redacted`, got)
				}
			}
		}
	})
}
