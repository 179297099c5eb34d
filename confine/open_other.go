//go:build !unix

package confine

import (
	"io/fs"
	"os"
)

// openNoFollow has no O_NOFOLLOW here, so it compares what opened with what was
// seen, before a byte is read.
func (d *directory) openNoFollow(seen fs.FileInfo) (*os.File, error) {
	file, err := d.root.Open(seen.Name())
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(seen, opened) {
		_ = file.Close()
		return nil, errChanged
	}
	return file, nil
}
