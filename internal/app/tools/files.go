package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/internal/rootpattern"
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
		if options.Root, options.RootFor, err = f.open(h); err != nil {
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

func (f *Files) fileRoot() *Files { return f }

// open returns one root for all runs or, if its path has a {key}, the choice of one for each.
func (f *Files) open(h *Host) (*confine.Root, *tool.Choice[*confine.Root], error) {
	dir, pattern := rootpattern.Split(string(f.Root))
	if pattern == "" {
		root, err := f.openShared(h)
		return root, nil, err
	}
	if _, ok := pathWithin(dir, h.StoreDir); ok {
		return nil, nil, fmt.Errorf("the store, which holds the files of every run, is in %s, where a run's context could name it; move it out", dir)
	}
	rootFor, err := builtin.RootPerRun(dir, pattern, confine.Options{Deny: f.Deny, AllowHidden: f.AllowHidden})
	return nil, rootFor, err
}

func (f *Files) openShared(h *Host) (*confine.Root, error) {
	if rootpattern.HasKey(string(f.Root)) {
		h.log.Warn("A folder has this very name, so its braces are no key and every run reads it", "root", f.Root)
	}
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

// requireKeys is for tools that another worker serves. Their folders are not here
// to be opened, but a run whose context can name none still fails at its start.
func (f *Files) requireKeys(tools []*tool.Tool) error {
	_, written := rootpattern.Split(string(f.Root))
	if written == "" {
		return nil
	}
	pattern, err := rootpattern.Parse(written)
	if err != nil {
		return err
	}
	folder := tool.PerRun(func(ctx context.Context) (string, error) {
		path, err := pattern.Fill(tool.CallFrom(ctx).Context)
		if err != nil {
			return "", &tool.Error{Message: err.Error()}
		}
		return path, nil
	})
	for i, t := range tools {
		tools[i] = tool.Needs(t, folder)
	}
	return nil
}

var globSyntax = regexp.MustCompile(`[][*?{}\\]`)

// pathWithin returns the path of dir from root, if both exist and dir lies within root.
func pathWithin(root, dir string) (string, bool) {
	root, rootErr := filepath.EvalSymlinks(root)
	dir, dirErr := filepath.EvalSymlinks(dir)
	inside, err := filepath.Rel(root, dir)
	return filepath.ToSlash(inside), errors.Join(rootErr, dirErr, err) == nil && filepath.IsLocal(inside)
}
