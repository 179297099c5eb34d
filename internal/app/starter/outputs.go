package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/display"
	"github.com/toolloop/toolloop/internal/app/tools"
	"github.com/toolloop/toolloop/internal/runfiles"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

func (s *starter) listFiles(out *display.Progress, files []protocol.File) {
	for _, file := range files {
		out.Linef("File: %s (%d bytes)", text.Line(whereIs(file, s.config.Tools), 8<<10), file.Size)
	}
}

// tellOfFiles says how to get what is in a workspace. With the store, it names the files too.
func (s *starter) tellOfFiles(ctx context.Context, out *display.Progress, id, workspace string) {
	if workspace == "" {
		return
	}
	const mostNamed = 5
	entries, err := s.client.Files(ctx, id)
	var paths []string
	for _, entry := range entries {
		if entry.File != entry.Original && !runfiles.IsKept(entry.Path) {
			paths = append(paths, entry.Path)
		}
	}
	switch {
	case err != nil:
		out.Linef("The run has files in its workspace. To list them or save them, add the workers' --config or --store:")
	case len(paths) == 0:
		return
	case len(paths) > mostNamed:
		paths = append(paths[:mostNamed], fmt.Sprintf("and %d more", len(paths)-mostNamed))
		fallthrough
	default:
		out.Linef("In the run's workspace: %s. List them or save them:", text.Line(strings.Join(paths, ", "), 1<<10))
	}
	out.Linef("  %s\n  %s", text.Visible(s.storeHint("files", id)), text.Visible(s.storeHint("get", id, ".", "--to", "results")))
}

// whereIs gives a path that opens the file, if an output_dir that this command
// knows of holds it. The worker may be on another host, or have other settings.
func whereIs(file protocol.File, entries config.Tools) string {
	for _, t := range entries {
		if code, ok := t.Spec.(*tools.Code); ok && code.OutputDir != "" && filepath.IsLocal(file.Path) {
			path := filepath.Join(string(code.OutputDir), file.Path)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return file.Path + " in the worker's output_dir"
}
