package wire

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/text"
)

func awkwardTexts() (texts []string) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "<", ">", "&", `\`, `\u003c`, "u003e", `"`, "\n", "\x00", "é", "日", "😀"}
	for range 2000 {
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestPlainJSONKeepsTheValue(t *testing.T) {
	for _, text := range awkwardTexts() {
		plain := PlainJSON(Encode(text))
		var decoded string
		require.NoError(t, json.Unmarshal([]byte(plain), &decoded))
		require.Equal(t, text, decoded)
		require.Equal(t, strings.Count(text, "<"), strings.Count(plain, "<"))
	}
}

func TestClipBoundsTheEncodedSize(t *testing.T) {
	for i, s := range awkwardTexts() {
		maxBytes := 2 + i%100
		clipped := text.ClipJSON(s, maxBytes)
		require.True(t, strings.HasPrefix(s, clipped))
		require.LessOrEqual(t, Size(clipped), maxBytes)
		require.Equal(t, Size(s) <= maxBytes, clipped == s)
	}
}
