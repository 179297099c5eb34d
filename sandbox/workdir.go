package sandbox

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/sandbox/internal/lang"
	"github.com/toolloop/toolloop/sandbox/internal/outdir"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

func newTransfer(p Program) *transfer.Transfer {
	language, _ := lang.Find(p.Language)
	files := transfer.New(p.Tree, language.Script, p.OutputDir, outdir.New(MaxOutputFiles, MaxOutputBytes))
	files.Add(language.Script, []byte(p.Code))
	for _, f := range p.Files {
		files.Add(f.Name, f.Data)
	}
	return files
}

func fillWorkDir(dir string, files *transfer.Transfer) error {
	if err := os.Mkdir(filepath.Join(dir, outdir.Name), 0o700); err != nil {
		return err
	}
	return files.Send(func(f filetree.File) (io.WriteCloser, error) {
		path, mode := filepath.Join(dir, f.Name), fs.FileMode(0o600)
		if f.Executable {
			mode = 0o700
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	})
}

func readWorkDir(dir string, files *transfer.Transfer) error {
	return filepath.WalkDir(filepath.Join(dir, files.Wanted()), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path) // The walk stays in dir.
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			return fmt.Errorf("%.80q could not be read", name)
		case entry.IsDir():
			return files.Folder()
		case !entry.Type().IsRegular():
			return files.Special(name)
		}
		return collectFile(files, name, path)
	})
}

func collectFile(c *transfer.Transfer, name, path string) error {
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
	return c.File(name, info.Size(), info.Mode()&0o100 != 0, f)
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
