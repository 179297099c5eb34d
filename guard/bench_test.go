package guard_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/guard"
)

func benchmarkResult(b *testing.B, name, piece string, size int) {
	type result struct{ Path, Text string }
	doc, err := json.Marshal(result{"notes.md", strings.Repeat(piece, size/len(piece))})
	require.NoError(b, err)
	b.Run(name+"/baseline json.Unmarshal", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, json.Unmarshal(doc, &result{}))
		}
	})
	b.Run(name+"/both guards", func(b *testing.B) {
		chain := guard.Chain{guard.StripInvisible(), guard.RedactSecrets(random(40), random(50))}
		subject := guard.Subject{Tool: "read_file", Text: string(doc)}
		b.ReportAllocs()
		for b.Loop() {
			_, err := chain.Apply(b.Context(), subject)
			require.NoError(b, err)
		}
	})
}

func BenchmarkCleanResultOf5KiB(b *testing.B) {
	benchmarkResult(b, "English", "Each task asks for a \"key\" before the session ends; see disk-usage for more.\n", 5<<10)
	benchmarkResult(b, "Japanese", "実行は再起動のあとも続き、コードの前で承認を待ちます。\n", 5<<10)
}

func BenchmarkHostileResultOf1MiB(b *testing.B) {
	benchmarkResult(b, "prefixes", "sk-eyJ-", 1<<20)
	benchmarkResult(b, "labels", "Bearer", 1<<20)
	benchmarkResult(b, "markers", strings.Repeat("a ", 8000)+end, 1<<20)
	benchmarkResult(b, "invisible", "a\u200b", 1<<20)
}
