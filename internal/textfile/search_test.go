package textfile

import (
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func columns(t *testing.T, pattern string, text io.Reader) (found []int) {
	s, err := NewSearcher(pattern)
	require.NoError(t, err)
	require.NoError(t, s.Search(t.Context(), text, func(hit Hit) error {
		found = append(found, hit.Column)
		return nil
	}))
	return found
}

func TestAWordIsFoundOnceWhereverPiecesMeet(t *testing.T) {
	for _, edge := range []int{pieceBytes - overlapBytes, pieceBytes} {
		for at := edge - 9; at < edge+3; at++ {
			before := strings.Repeat("€", at/3) + strings.Repeat("-", at%3)
			line := before + "wörd" + strings.Repeat("€", overlapBytes)
			assert.Equal(t, []int{utf8.RuneCountInString(before) + 1}, columns(t, "wörd", strings.NewReader(line)), at)
		}
	}
}

func TestAnchorsHoldOnlyAtTheEndsOfALongLine(t *testing.T) {
	line := strings.Repeat("a", pieceBytes+100) + " b"
	for _, pattern := range []string{`^a`, `a$`, `b$`, `\ba`, `a\b`, `(?i)\QA B`} {
		var want []int
		if at := regexp.MustCompile(pattern).FindStringIndex(line); at != nil {
			want = []int{at[0] + 1}
		}
		assert.Equal(t, want, columns(t, pattern, strings.NewReader(line)), pattern)
	}
}

func TestALongLineHasAHitForEachPassage(t *testing.T) {
	line := strings.Repeat("id1 id2"+strings.Repeat("é", 993), 4)
	assert.Equal(t, []int{1, 1001, 2001, 3001, 0}, columns(t, `id\d`, strings.NewReader(line+"\nid1 id2")))
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestMemoryDoesNotGrowWithALine(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := columns(t, "needle", io.MultiReader(io.LimitReader(endless('a'), 200<<20), strings.NewReader("needle")))
	runtime.ReadMemStats(&after)
	assert.Equal(t, []int{200<<20 + 1}, found)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(SearchMemory))
}
