package starter

import (
	"os"
	"path/filepath"

	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/app/tools"
	"github.com/toolloop/toolloop/protocol"
)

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
