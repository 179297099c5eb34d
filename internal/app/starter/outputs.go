package starter

import (
	"os"
	"path/filepath"

	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/display"
	"github.com/toolloop/toolloop/internal/app/tools"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
)

func (s *starter) listFiles(out *display.Progress, files []protocol.File) {
	for _, file := range files {
		out.Linef("File: %s (%d bytes)", text.Line(whereIs(file, s.config.Tools), 8<<10), file.Size)
	}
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
