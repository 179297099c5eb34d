package capture

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzBuffer(f *testing.F) {
	for limit := range uint8(12) {
		f.Add("a€", "😀é", limit)
		f.Add("\xffa\xff", "\xe2\x82", limit)
	}
	f.Fuzz(func(t *testing.T, first, second string, limit uint8) {
		b, all := New(int(limit)), first+second
		_, _ = b.Write([]byte(first))
		_, _ = b.Write([]byte(second))
		text, truncated := b.Text()
		require.True(t, utf8.ValidString(text))
		require.LessOrEqual(t, len(text), int(limit))
		if !truncated {
			require.Equal(t, strings.ToValidUTF8(all, "\uFFFD"), text)
		}
		if utf8.ValidString(all) {
			require.Equal(t, len(all) > int(limit), truncated)
			require.True(t, strings.HasPrefix(all, text))
			require.Greater(t, len(text), min(len(all), int(limit))-utf8.UTFMax)
		}
	})
}
