package config

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHostKnowsWhatToHideFromPrograms(t *testing.T) {
	dir := t.TempDir()
	config, err := parse([]byte(`store: kept
approvers: {keys: signers}
tools: {files: {root: "tenants/{tenant}"}, code_exec: {output_dir: out}}`), dir)
	require.NoError(t, err)
	config.file = filepath.Join(dir, "toolloop.yaml")
	host := config.NewHost(slog.New(slog.DiscardHandler))
	defer host.Close()
	for _, name := range []string{"", "toolloop.yaml", "kept", "signers", "tenants", "out"} {
		assert.Contains(t, host.OwnPaths, filepath.Join(dir, name))
	}
}
