package tools

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/tool"
)

// mainFiles is the entry whose tools have no prefix, and whose root is beneath the workspace.
const mainFiles = "files"

// Files configures read_file, list_files and search_files.
type Files struct {
	Root        setting.Path `yaml:"root"`
	Deny        []string     `yaml:"deny"`
	AllowHidden bool         `yaml:"allow_hidden"`

	underWorkspace bool
}

// findFiles returns nil unless an entry of that name is a file root.
func findFiles(all []Entry, name string) (*Files, Entry) {
	for _, e := range all {
		if f, ok := e.Spec.(*Files); ok && e.Name == name {
			return f, e
		}
	}
	return nil, Entry{}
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
	options := builtin.FilesOptions{Documents: h.documents, Workspace: f.underWorkspace}
	if serve {
		if options.Root, err = f.open(h); err != nil {
			return nil, err
		}
	}
	switch {
	case f.underWorkspace:
		return withAccess(tool.ReadsWorkspace, builtin.Files("", e.Description, options, e.Policy)), nil
	case e.Name == mainFiles:
		return builtin.Files("", e.Description, options, e.Policy), nil
	}
	return builtin.Files(e.Name, e.Description, options, e.Policy), nil
}

func (f *Files) open(h *Host) (*confine.Root, error) {
	deny := f.Deny
	switch inside, ok := pathWithin(string(f.Root), h.StoreDir); {
	case ok && inside == ".":
		return nil, errors.New("root is the store, which holds the files of every run; give the store a directory of its own")
	case ok:
		deny = append([]string{"./" + globSyntax.ReplaceAllString(inside, `\$0`)}, deny...)
	}
	root, err := confine.Open(string(f.Root), confine.Options{Deny: deny, AllowHidden: f.AllowHidden})
	if err == nil {
		h.onClose(root.Close)
	}
	return root, err
}

var globSyntax = regexp.MustCompile(`[][*?{}\\]`)

// pathWithin returns the path of dir from root, if both exist and dir lies within root.
func pathWithin(root, dir string) (string, bool) {
	root, rootErr := filepath.EvalSymlinks(root)
	dir, dirErr := filepath.EvalSymlinks(dir)
	inside, err := filepath.Rel(root, dir)
	return filepath.ToSlash(inside), errors.Join(rootErr, dirErr, err) == nil && filepath.IsLocal(inside)
}
