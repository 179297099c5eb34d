package confine_test

import (
	"context"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/confine"
)

func search(t *testing.T, root *confine.Root, req confine.SearchRequest) confine.Matches {
	t.Helper()
	found, err := root.Search(t.Context(), req)
	require.NoError(t, err)
	return found
}

func TestSearch(t *testing.T) {
	root := tree{"b": "no\nhit", "a/x": "hit hit\n", "bin": "hit\x00"}.open(t)
	assert.Equal(t,
		`{"matches":[{"path":"a/x","line":1,"text":"hit hit"},{"path":"b","line":2,"text":"hit"}],"truncated":false}`,
		encode(t, search(t, root, confine.SearchRequest{Pattern: "hit"})))
	assert.Equal(t, `{"matches":[],"truncated":false}`, encode(t, search(t, root, confine.SearchRequest{Pattern: "no", Path: "a"})))

	for req, want := range map[confine.SearchRequest]string{
		{}:                                       "pattern is empty",
		{Pattern: "f("}:                          "RE2 syntax: missing closing )",
		{Pattern: "hit", Path: "bin"}:            "binary",
		{Pattern: strings.Repeat("a", 5000)}:     "longer than 4096 bytes",
		{Pattern: strings.Repeat(".{1000}", 20)}: "too complex",
	} {
		_, err := root.Search(t.Context(), req)
		assert.ErrorContains(t, err, want)
	}
}

func TestSearchShowsTheMatchInALongLine(t *testing.T) {
	for _, filler := range []string{"a", "€", "\x01", `"`} {
		side := strings.Repeat(filler, 70_000)
		root := tree{"a": "\n" + strings.Repeat(side+"hit"+side+"\n", 3)}.open(t)
		for maxBytes, lines := range map[int]int{512: 1, 4096: 3} {
			found := search(t, root, confine.SearchRequest{Pattern: "hit", MaxBytes: maxBytes})
			require.Len(t, found.Matches, lines)
			assert.Equal(t, lines < 3, found.Truncated)
			assert.LessOrEqual(t, len(encode(t, found)), maxBytes)
			for i, match := range found.Matches {
				assert.Equal(t, i+2, match.Line)
				assert.Regexp(t, "^…"+filler+"+hit"+filler+"+…$", match.Text)
			}
		}
	}
}

func TestSearchSaysWhenItMayHaveMissedAMatch(t *testing.T) {
	root := tree{"a": "x" + strings.Repeat("a", 2<<20) + "hit\nxhit\n"}.open(t)
	want := confine.Matches{Matches: []confine.Match{{Path: "a", Line: 2, Text: "xhit"}}, Truncated: true}
	assert.Equal(t, want, search(t, root, confine.SearchRequest{Pattern: "xa*hit"}))
	found := search(t, root, confine.SearchRequest{Pattern: "hit"})
	assert.Len(t, found.Matches, 2)
	assert.False(t, found.Truncated)
}

func TestSearchStopsWhenItsContextEnds(t *testing.T) {
	// To its end, this one line would take minutes.
	root := tree{"a": strings.Repeat("a", 8<<20)}.open(t)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := root.Search(ctx, confine.SearchRequest{Pattern: strings.Repeat(`\w{1000}`, 4) + `\d`})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

// FuzzSearch holds the shortcuts of Search to plain regexp on each line.
func FuzzSearch(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(most int, pieces ...string) string {
		var s strings.Builder
		for range rng.IntN(most) {
			s.WriteString(pieces[rng.IntN(len(pieces))])
		}
		return s.String()
	}
	lines := make([]string, 500)
	for i := range lines {
		lines[i] = pick(8, "a", "B", "ab", "k", "\u212a", "S", "\u017f", "é", "É", "語", " ", "\ufffd", strings.Repeat("-", 40))
	}
	// The first line puts the end of a block among the others.
	padding := strings.Repeat("\t", 60_000)
	root := tree{"a": padding + "\n" + strings.Join(lines, "\n") + "\n"}.open(f)
	for range 150 {
		f.Add(pick(2, "(?i)") + "(?:)" + pick(5, "a", "B", "k", "s", "é", "語", "|", "^", "$", `\b`, ".", "(ab)?", "(a|ks)+", "b{0,2}", "a{2}", `\n`, "[aA]"))
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		found, err := root.Search(t.Context(), confine.SearchRequest{Pattern: pattern})
		re, compileErr := regexp.Compile(pattern)
		if err != nil || compileErr != nil {
			require.ErrorContains(t, err, "pattern is")
			return
		}
		want := []confine.Match{}
		if re.MatchString(padding) {
			require.NotEmpty(t, found.Matches)
			want = append(want, confine.Match{Path: "a", Line: 1, Text: found.Matches[0].Text})
		}
		for i, line := range lines {
			if re.MatchString(line) {
				want = append(want, confine.Match{Path: "a", Line: i + 2, Text: line})
			}
		}
		require.Equal(t, want, found.Matches, pattern)
	})
}
