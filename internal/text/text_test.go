package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/text"
)

const scotland = "🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"

// hostile joins pieces that mean something to a terminal or to Markdown.
func hostile(rng *rand.Rand) string {
	pieces := []string{
		"`", "``", "```", "````", "~~~", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\\", "a", "é", "> ", "# ", "- ",
		"[x](http://a.test)", "![x](http://a.test/i)", "[x]: /y", "<b>", "<!--", "&amp;", "http://a.test", "a@b.test",
		"|", "|-|", "*", "~~", "===", "\x00", "\x1b[2J", "\xff", "\xe2\x80", "\u0085", "\u2028", "\u202e", "\u00a0", "\u3000",
		"\u200d", "\u200c", "\ufe0f", "\U000E0041", "👩", "ی", "葛", "1", "\u20e3", scotland,
	}
	var s strings.Builder
	for range rng.IntN(12) {
		s.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return s.String()
}

func TestVisibleSpellsOutWhatHides(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[2Jrm":              "<U+001B>[2Jrm",
		"# note\rrun()":          "# note<U+000D>run()",
		"a\x00\x7f\u009b":        "a<U+0000><U+007F><U+009B>",
		"a\xffb\xe2\x80":         "a<0xFF>b<0xE2><0x80>",
		"if a\u202e \u2066b":     "if a<U+202E> <U+2066>b",
		"ad\u200dmin\u200b":      "ad<U+200D>min<U+200B>",
		"x\U000E0041\U000E0100":  "x<U+E0041><U+E0100>",
		"😀\ufe0f\ufe0f":          "😀\ufe0f<U+FE0F>",
		"🏴\U000E0067\U000E007F":  "🏴<U+E0067><U+E007F>",
		"const \u3164 = 1":       "const <U+3164> = 1",
		"echo a\u00a0#; rm x":    "echo a<U+00A0>#; rm x",
		"echo あ\u3000#; rm x":    "echo あ<U+3000>#; rm x",
		"// a\u2028run()":        "// a<U+2028>run()",
		"\u2800\ue000\U0010FFFF": "<U+2800><U+E000><U+10FFFF>",
	} {
		assert.Equal(t, want, text.Visible(in))
	}
}

func TestVisibleKeepsWhatPeopleWrite(t *testing.T) {
	for _, s := range []string{
		"", "def f():\n\treturn '\\n'\n", "cafe\u0301 \ufffd", "山田\u3000太郎", "葛\U000E0100城", "שלום", "\u0600١٢",
		"👩🏽\u200d💻", "🏳\ufe0f\u200d🌈", "🙂\u200d↔\ufe0f", "1\ufe0f\u20e3", "\U0001FAE9", scotland,
		"می\u200cخواهم", "क्\u200dष", "ශ්\u200dරී",
	} {
		assert.Equal(t, s, text.Visible(s))
	}
}

func TestVisibleEscapesEveryIgnorableCharacter(t *testing.T) {
	for r := range rune(unicode.MaxRune + 1) {
		ignorable := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		if ignorable && r != '\n' && r != '\t' && !unicode.Is(unicode.Prepended_Concatenation_Mark, r) {
			require.NotContains(t, text.Visible("a"+string(r)+"b"), string(r), "%U", r)
		}
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in   string
		max  int
		want string
	}{
		{"  a \r\n\t b\u00a0c ", 80, "a b c"},
		{"a\x1b[0m", 80, "a<U+001B>[0m"},
		{"abcdef", 6, "abcdef"},
		{"abcdef g", 6, "abc…"},
		{"ab cdefg", 6, "ab…"},
		{"ééééé", 8, "éé…"},
		{"👩\u200d💻", 10, "👩…"},
		{"abcdef", 2, "ab"},
		{"abcdef", -1, ""},
	} {
		assert.Equal(t, c.want, text.Line(c.in, c.max))
	}
}

func TestClip(t *testing.T) {
	for size, want := range map[int]string{-1: "", 0: "", 1: "a", 2: "a", 3: "aé", 6: "aé", 7: "aé😀", 8: "aé😀\x80", 99: "aé😀\x80\x80"} {
		assert.Equal(t, want, text.Clip("aé😀\x80\x80", size))
	}
}

func FuzzVisible(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		f.Add(hostile(rng), uint8(rng.IntN(40)))
	}
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		shown := text.Visible(s)
		require.True(t, utf8.ValidString(shown))
		require.Equal(t, shown, text.Visible(shown), "something still hides")
		require.Equal(t, strings.Count(s, "\n"), strings.Count(shown, "\n"))

		line := text.Line(s, int(size))
		require.LessOrEqual(t, len(line), int(size))
		require.True(t, utf8.ValidString(line))
		require.False(t, strings.ContainsFunc(line, unicode.IsControl))
	})
}
