package activities

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/wire"
)

func TestTheCacheIsBoundedInBytes(t *testing.T) {
	const maxBytes = 1000
	random := rand.New(rand.NewPCG(1, 2))
	cache := newTranscriptCache(maxBytes)
	for range 5000 {
		key, size := runKey{"default", fmt.Sprint(random.IntN(20))}, random.IntN(maxBytes*11/10)
		cache.put(key, transcript{measure: wire.Measure{Bytes: size}})

		latest, kept := cache.get(key)
		require.Equal(t, size <= maxBytes, kept)
		require.True(t, !kept || latest.measure.Bytes == size)
		held := 0
		for key := range cache.byRun {
			entry, _ := cache.get(key)
			held += entry.measure.Bytes
		}
		require.LessOrEqual(t, held, maxBytes)
		require.Equal(t, maxBytes-held, cache.free)
	}
}
