package starter

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/internal/app/tools"
	"github.com/toolloop/toolloop/protocol"
)

func TestAnOutputIsNamedByAPathThatOpensIt(t *testing.T) {
	empty, full := t.TempDir(), t.TempDir()
	made := filepath.Join(full, "clean.csv")
	require.NoError(t, os.WriteFile(made, nil, 0o600))
	entries := config.Tools{
		{Spec: &tools.Files{}},
		{Spec: &tools.Code{OutputDir: setting.Path(empty)}},
		{Spec: &tools.Code{OutputDir: setting.Path(full)}},
	}
	file := protocol.File{Path: "clean.csv"}

	assert.Equal(t, made, whereIs(file, entries))
	assert.Equal(t, "clean.csv in the worker's output_dir", whereIs(file, entries[:2]))

	outside := "../" + filepath.Base(full) + "/clean.csv"
	assert.Equal(t, outside+" in the worker's output_dir", whereIs(protocol.File{Path: outside}, entries))
}
