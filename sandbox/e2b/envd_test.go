package e2b

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzReadEvent(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x24" + `{"event":{"data":{"stdout":"aGk="}}}`))
	f.Add([]byte("\x02\x00\x00\x00\x02{}"))
	f.Add([]byte("\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		e, err := readEvent(bytes.NewReader(stream))
		require.LessOrEqual(t, len(e.Data.Stdout)+len(e.Data.Stderr), len(stream))
		if err != nil {
			require.Less(t, len(err.Error()), 4000)
			require.NotContains(t, err.Error(), "\x1b")
		}
	})
}
