//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// alwaysHidden is where a host keeps applications, their settings and their sockets under /usr.
	alwaysHidden = []string{"/usr/etc", "/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var"}
	// indispensable folders cannot be covered, since no program would run.
	indispensable = []string{
		"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local", "/usr/local/bin", "/usr/local/lib",
	}
)

// conceal notes what is to be covered, and warns of what cannot be.
func (v *view) conceal(paths []string) (warnings []string, err error) {
	if v.root == "/" {
		v.hide = slices.Clone(alwaysHidden)
	}
	for _, given := range paths {
		path, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil && v.needs(resolved) {
			warnings = append(warnings, fmt.Sprintf("Programs can read %s, which is a system folder and cannot be hidden. Keep nothing of the worker's directly in it.", path))
			continue
		}
		v.hide = append(v.hide, path)
	}
	return slices.Compact(warnings), nil
}

func (v *view) needs(path string) bool {
	return slices.Contains(v.shown, path) || slices.Contains(indispensable, v.inside(path))
}

// inside returns the name that a path of the host has in the sandbox.
func (v *view) inside(path string) string {
	return filepath.Join("/", strings.TrimPrefix(path, v.root))
}

// covers returns the options that hide what is there at this moment.
func (v *view) covers() (options []string) {
	var visible []string
	for _, path := range v.hide {
		path, err := filepath.EvalSymlinks(path)
		if err == nil && within(path, v.shown) {
			visible = append(visible, v.outermostPrivate(path))
		}
	}
	slices.Sort(visible)
	for _, path := range slices.Compact(visible) {
		switch info, err := os.Stat(path); {
		case err != nil || within(path, visible):
		case info.IsDir():
			options = append(options, "--tmpfs", v.inside(path), "--remount-ro", v.inside(path))
		default:
			options = append(options, "--ro-bind", "/dev/null", v.inside(path))
		}
	}
	return options
}

// outermostPrivate returns the path or, if a folder above it is closed to other
// users, that folder. When it runs as nobody, bwrap could not reach the path to cover it.
func (v *view) outermostPrivate(path string) string {
	for dir := filepath.Dir(path); within(dir, v.shown) && !v.needs(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			path = dir
		}
	}
	return path
}

// within reports whether path lies beneath one of the folders.
func within(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path, folder+"/") })
}
