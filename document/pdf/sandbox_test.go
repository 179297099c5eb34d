package pdf

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/doctest"
)

func TestEngineSeesNoFileSystem(t *testing.T) {
	data, path := doctest.PDF("private"), filepath.Join(t.TempDir(), "private.pdf")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	load := &requests.FPDF_LoadDocument{Path: &path}

	engine := New(Options{CacheDir: doctest.EngineCache()})
	require.NoError(t, engine.with(t.Context(), data, func(_ context.Context, f *file) error {
		_, err := f.FPDF_LoadDocument(load)
		require.ErrorIs(t, err, pdfiumerrors.ErrFile)
		return nil
	}))

	// With the library's default mount, the same request succeeds.
	config, err := engine.cachedConfig()
	require.NoError(t, err)
	pool, err := webassembly.Init(webassembly.Config{MaxTotal: 1, RuntimeConfig: config})
	require.NoError(t, err)
	defer pool.Close()
	unconfined, err := pool.GetInstanceWithContext(t.Context())
	require.NoError(t, err)
	_, err = unconfined.FPDF_LoadDocument(load)
	require.NoError(t, err)
}

func TestCacheThatOthersCanWriteIsIgnored(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	dir := filepath.Join(t.TempDir(), "cache")
	engine := New(Options{CacheDir: dir})
	_, err := engine.cachedConfig()
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o777))
	_, err = engine.cachedConfig()
	require.ErrorIs(t, err, os.ErrPermission)
}
