package localserver

import (
	"errors"
	"io/fs"
	"os"
)

// prepareDatabase recovers from a first start that was cut short. A server makes
// its tables only when the file is missing, so it would fail for ever on a file
// that has some of them. Such a file is set aside, not deleted.
func (d stateDir) prepareDatabase(last address) error {
	if d.has(creatingFile) {
		if d.announced(last) {
			return d.markDatabaseComplete()
		}
		for _, suffix := range []string{"-journal", "-wal", "-shm", ""} {
			name := databaseFile + suffix
			if err := ignoreMissing(os.Rename(d.path(name), d.path("unfinished-"+name))); err != nil {
				return err
			}
		}
	}
	if d.has(databaseFile) {
		return nil
	}
	return os.WriteFile(d.path(creatingFile), nil, 0o600)
}

func (d stateDir) markDatabaseComplete() error {
	return ignoreMissing(os.Remove(d.path(creatingFile)))
}

func (d stateDir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
