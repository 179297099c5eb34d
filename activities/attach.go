package activities

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolloop/toolloop/internal/runfiles"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/store"
	"github.com/toolloop/toolloop/workspace"
)

// attach adds all of the attachments to the run's workspace, or none.
func (s *Set) attach(ctx context.Context, attachments []protocol.Attachment) (wire.Attached, error) {
	if len(attachments) == 0 {
		return wire.Attached{}, nil
	}
	if s.files == nil {
		return wire.Attached{Refused: "attachments need a store, and this worker has none"}, nil
	}
	defer keepAlive(ctx)()
	files := s.files.at(scopeOf(ctx).Workspace)
	var listed []string
	for _, a := range attachments {
		entry, err := addAttachment(ctx, files, a)
		if errors.Is(err, store.ErrUnavailable) {
			return wire.Attached{}, asOutage(storeError(ctx, err))
		}
		if err != nil {
			return wire.Attached{Refused: text.Line(fmt.Sprintf("the attachment %.80q: %v", a.Name, err), 500)}, nil
		}
		listed = append(listed, fmt.Sprintf("%q (%d bytes)", entry.Path, entry.Size))
	}
	digest, err := files.Commit(ctx)
	if err != nil {
		return wire.Attached{}, asOutage(storeError(ctx, err))
	}
	note := "\n\n[Attached, and now among your files: " + text.Line(strings.Join(listed, ", "), 8<<10) + "]"
	return wire.Attached{Workspace: digest, Note: note}, nil
}

func addAttachment(ctx context.Context, files *workspace.Workspace, a protocol.Attachment) (workspace.Entry, error) {
	switch {
	case runfiles.IsKept(a.Name + "/"):
		return workspace.Entry{}, fmt.Errorf("the folder %s is reserved", runfiles.Folder)
	case a.Digest != "":
		return files.Link(ctx, a.Name, a.Digest, 0o644)
	}
	return files.Write(ctx, a.Name, bytes.NewReader(a.Data), 0o644)
}
