package builtin

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/tool"
)

// runFolder is where a run's outputs go. A workflow id can hold anything, so one
// that is no plain name gets a hash, which keeps two runs' folders apart.
func runFolder(workflowID string) string {
	plain := text.Name(text.Clip(workflowID, 64))
	if plain == workflowID && plain != "" {
		return plain
	}
	return fmt.Sprintf("%s.%.6x", "run-"+plain, sha256.Sum256([]byte(workflowID)))
}

// readInputs loads files for the sandbox, past the model's context and the history.
func (o CodeExecOptions) readInputs(folder string, names []string) ([]sandbox.File, error) {
	var files []sandbox.File
	left := int64(sandbox.MaxInputBytes)
	for _, name := range names {
		data, err := o.readInput(folder, name, left)
		if errors.Is(err, confine.ErrTooLarge) {
			err = fmt.Errorf("the inputs of one call are limited to %d MiB", sandbox.MaxInputBytes>>20)
		}
		if err != nil {
			return nil, tool.Errorf("input %.200q: %v", name, err)
		}
		left -= int64(len(data))
		files = append(files, sandbox.File{Name: path.Clean(name), Data: data})
	}
	return files, nil
}

func (o CodeExecOptions) readInput(folder, name string, maxBytes int64) ([]byte, error) {
	// The root is this run's own folder, so no run can name another's outputs.
	if rest, ok := strings.CutPrefix(path.Clean(name), folder+"/"); ok && o.OutputDir != "" {
		if outputs, err := confine.Open(filepath.Join(o.OutputDir, folder), confine.Options{}); err == nil {
			defer outputs.Close()
			if data, err := outputs.ReadAll(rest, maxBytes); !errors.Is(err, fs.ErrNotExist) {
				return data, err
			}
		}
	}
	if o.Inputs == nil {
		return nil, errors.New("it is no output of this run, and the sandbox has no file root")
	}
	return o.Inputs.ReadAll(name, maxBytes)
}
