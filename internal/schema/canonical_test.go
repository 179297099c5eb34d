package schema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/schema"
)

func TestCanonicalForm(t *testing.T) {
	for written, want := range map[string]string{
		` { "b" : 1 , "a" : [ ] } `:          `{"a":[],"b":1}`,
		`{"\u0063ode":"a \u003c b \/ c"}`:    `{"code":"a < b / c"}`,
		`[12345678901234567890123,1.50,1e2]`: `[12345678901234567890123,1.50,1e2]`,
		`"\ud800 alone"`:                     "\"\uFFFD alone\"",
		"\"\xff\"":                           "\"\uFFFD\"",
		`{"a":{"x":1},"b":{"X":2}}`:          `{"a":{"x":1},"b":{"X":2}}`,
	} {
		got, err := schema.Canonical([]byte(written))
		require.NoError(t, err, written)
		assert.Equal(t, want, string(got))
	}
}

func TestKeysThatReadTwoWaysAreRefused(t *testing.T) {
	for _, written := range []string{
		`{"task":"shown","task":"run"}`,
		`{"task":"shown","TASK":"run"}`,
		`{"task":"shown","\u0074ask":"run"}`,
		`{"task":"shown","tas\u212a":"run"}`,
		`{"task":"shown","ta\u017fk":"run"}`,
	} {
		var plain struct{ Task string }
		require.NoError(t, json.Unmarshal([]byte(written), &plain))
		require.Equal(t, "run", plain.Task, "unchecked, the second key wins")

		for _, document := range []string{written, `{"deep":[` + written + `]}`} {
			_, err := schema.Canonical([]byte(document))
			assert.ErrorContains(t, err, "appears twice", document)
		}
	}
}

func TestMalformedJSONIsRefused(t *testing.T) {
	for _, written := range []string{``, `{`, `{"a"`, `{"a":}`, `{"a":1,}`, `{"a" 1}`, `{1:2}`, `[1,]`, `[1 2]`, `[}`, `]`, `{} {}`, `{}x`, `NaN`} {
		_, err := schema.Canonical([]byte(written))
		assert.Error(t, err, written)
	}
	_, err := schema.Canonical(bytes.Repeat([]byte("["), 1<<20))
	assert.ErrorContains(t, err, "deeper than 64")
}

func TestEverySpellingHasOneCanonicalForm(t *testing.T) {
	for seed := range uint64(500) {
		first := speller{rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))}.value(4)
		second := speller{rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 2))}.value(4)
		one, err := schema.Canonical([]byte(first))
		require.NoError(t, err, first)
		other, err := schema.Canonical([]byte(second))
		require.NoError(t, err, second)
		require.Equal(t, string(one), string(other))
		require.Equal(t, decode(t, []byte(first)), decode(t, one))
	}
}

// speller writes a JSON value that depends on content alone, in a way that depends on style.
type speller struct{ content, style *rand.Rand }

func (s speller) value(depth int) string {
	space := strings.Repeat(" \n", s.style.IntN(2))
	var parts []string
	switch kind := s.content.IntN(3 + 3*min(depth, 1)); kind {
	case 0:
		return space + []string{"null", "true", "false", "-0", "1.10", "9007199254740993"}[s.content.IntN(6)]
	case 1, 2:
		return space + s.text("")
	case 3:
		for range s.content.IntN(4) {
			parts = append(parts, s.value(depth-1))
		}
		return "[" + strings.Join(parts, ",") + space + "]"
	default:
		for i := range s.content.IntN(5) {
			parts = append(parts, s.text(fmt.Sprint(i))+space+":"+s.value(depth-1))
		}
		s.style.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return "{" + strings.Join(parts, ",") + "}"
	}
}

func (s speller) text(suffix string) string {
	alphabet := []rune("aZ<&/\"\\\né日😀\u2028")
	var out strings.Builder
	for range s.content.IntN(6) {
		r := alphabet[s.content.IntN(len(alphabet))]
		if s.style.IntN(2) == 0 && !strings.ContainsRune("\"\\\n", r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return `"` + out.String() + suffix + `"`
}

func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{`{"b":[1.0,null],"a":"\u003c"}`, `{"k":1,"K":2}`, `{"a":1}}`, "\"\xff\"", `[[]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, written []byte) {
		canonical, err := schema.Canonical(written)
		if err != nil {
			return
		}
		require.True(t, json.Valid(written))
		require.Equal(t, decode(t, written), decode(t, canonical))
		again, err := schema.Canonical(canonical)
		require.NoError(t, err)
		require.Equal(t, canonical, again)
	})
}
