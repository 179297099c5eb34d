package builtin

import (
	"context"
	"strings"

	"github.com/toolloop/toolloop/activities/builtin/internal/fileview"
	"github.com/toolloop/toolloop/tool"
)

const writeFileDescription = "Create a text file in this run's own workspace, or replace one whole. " +
	"Folders are made as needed. To change a part of a file, use edit_file."

type writeArguments struct {
	Path    string `json:"path" jsonschema:"the file, relative to the root"`
	Content string `json:"content" jsonschema:"the whole text"`
}

type writeResult struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Replaced bool   `json:"replaced,omitempty"`
}

func (f fileTools) write(ctx context.Context, a writeArguments) (tool.Result, error) {
	view := fileview.New(ctx, f.root)
	replaced := view.Exists(ctx, a.Path)
	entry, err := view.Write(ctx, a.Path, strings.NewReader(a.Content), 0)
	return tool.Result{Value: writeResult{entry.Path, entry.Size, replaced}}, err
}
