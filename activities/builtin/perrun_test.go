package builtin

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/tool"
)

func TestATenantsFolderIsOpenOnlyDuringACall(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "acme", "docs"), 0o700))
	choice, err := RootPerRun(dir, "{tenant}", confine.Options{})
	require.NoError(t, err)
	var root *confine.Root
	look := tool.Needs(tool.New("look", "", func(ctx context.Context, _ struct{}) (_ fs.FileInfo, err error) {
		if root, err = choice.Get(ctx); err != nil {
			return nil, err
		}
		return root.Stat("docs")
	}, tool.Policy{}), choice)
	_, err = look.Run(tool.WithCall(t.Context(), tool.Call{Context: map[string]string{"tenant": "acme"}}), json.RawMessage(`{}`))
	require.NoError(t, err)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, err := root.Stat("docs")
		assert.ErrorIs(t, err, fs.ErrClosed)
	}, time.Minute, time.Millisecond)
}

func TestTenantsThatReuseAWorkflowIDShareNoOutputs(t *testing.T) {
	folders := map[string]bool{}
	for _, context := range []map[string]string{nil, {"tenant": "a"}, {"tenant": "b"}, {"tenant": "a", "user": "b"}, {"tenant": "a user:b"}} {
		folders[outputFolder(tool.Call{WorkflowID: "ticket-1", Context: context})] = true
	}
	assert.Len(t, folders, 5)
	assert.Contains(t, folders, "ticket-1")
}
