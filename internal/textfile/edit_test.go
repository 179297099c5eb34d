package textfile

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestReplaceAgreesWithPackageStrings(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(n int) string {
		s := make([]byte, n)
		for i := range s {
			s[i] = "aab\n"[rng.IntN(4)]
		}
		return string(s)
	}
	for range 1000 {
		text, old, with := random(rng.IntN(60))+"\n", random(1+rng.IntN(5)), random(rng.IntN(4))
		end := []string{"\n", "\r\n", "\r"}[rng.IntN(3)]
		saved := strings.ReplaceAll(text, "\n", end)
		spans, miss, err := Locate(t.Context(), strings.NewReader(saved), old, end == "\r")
		require.NoError(t, err)
		got, err := io.ReadAll(Replace(iotest.OneByteReader(strings.NewReader(saved)), spans, with))
		require.NoError(t, err)
		require.Equal(t, strings.ReplaceAll(strings.ReplaceAll(text, old, with), "\n", end), string(got))
		if before, _, found := strings.Cut(text, old); found {
			require.Equal(t, 1+strings.Count(before, "\n"), spans[0].Line)
		} else {
			require.Contains(t, text, old[:miss.Matched])
			require.NotContains(t, text, old[:miss.Matched+1])
		}
	}
}
