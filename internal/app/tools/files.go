package tools

import (
	"context"
	"errors"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/tool"
)

// Files configures read_file, list_files and search_files.
type Files struct {
	Root        setting.Path `yaml:"root"`
	Deny        []string     `yaml:"deny"`
	AllowHidden bool         `yaml:"allow_hidden"`
}

// Validate implements [setting.Validator].
func (f *Files) Validate() error {
	if f.Root == "" {
		return errors.New("root must name the directory that the model may read")
	}
	return nil
}

// Secrets implements [Spec].
func (*Files) Secrets() []setting.Variable { return nil }

func (f *Files) build(_ context.Context, h *Host, e Entry, serve bool) (_ []*tool.Tool, err error) {
	options := builtin.FilesOptions{Documents: h.documents}
	if serve {
		if options.Root, err = f.open(h); err != nil {
			return nil, err
		}
	}
	prefix := e.Name
	if prefix == "files" {
		prefix = ""
	}
	return builtin.Files(prefix, e.Description, options, e.Policy), nil
}

func (f *Files) open(h *Host) (*confine.Root, error) {
	root, err := confine.Open(string(f.Root), confine.Options{Deny: f.Deny, AllowHidden: f.AllowHidden})
	if err == nil {
		h.onClose(root.Close)
	}
	return root, err
}
