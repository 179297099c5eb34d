package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/toolloop/toolloop/sandbox/internal/outdir"
)

func fillWorkDir(dir, script string, p Program) error {
	if err := os.Mkdir(filepath.Join(dir, outdir.Name), 0o700); err != nil {
		return err
	}
	for _, f := range p.Files {
		path := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, f.Data, 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, script), []byte(p.Code), 0o600)
}

func collectWorkDir(dir string, p Program) (outputs []Output, problem string) {
	c := outdir.New(MaxOutputFiles, MaxOutputBytes)
	for _, f := range p.Files {
		c.Input(f.Name, f.Data)
	}
	top := filepath.Join(dir, outdir.Name)
	refusal := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		name := outdir.Name + path[len(top):]
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			return fmt.Errorf("%.80q could not be read", name)
		case entry.IsDir():
			return c.Folder()
		case !entry.Type().IsRegular():
			return c.Special(name)
		}
		return collectFile(c, name, path)
	})
	saved, problem := c.Save(p.OutputDir, refusal)
	for _, s := range saved {
		outputs = append(outputs, Output(s))
	}
	return outputs, problem
}

func collectFile(c *outdir.Collector, name, path string) error {
	// A process that left the group may have swapped the file for a pipe.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("%.80q could not be read", name)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return c.Special(name)
	}
	return c.File(name, info.Size(), f)
}

// removeWorkDir also removes folders that the program made read-only.
func removeWorkDir(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
