package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDatabaseIsMadeUnderItsOwnNameOverAnOldDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "100%25 #1.db")
	require.NoError(t, os.WriteFile(path+".draft", []byte("cut short"), 0o600))
	_, err := openDatabase(options{database: path})
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{path}, files)
}

func TestAnotherKindOfFileIsRefusedAndKept(t *testing.T) {
	const notes = "These notes are not a database.\n"
	path := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(path, []byte(notes), 0o600))
	_, err := openDatabase(options{database: path})
	require.ErrorContains(t, err, "not a database")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, notes, string(kept))
}
