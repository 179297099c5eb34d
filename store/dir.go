package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Dir returns the store in a directory, which several hosts may share. It does no I/O.
func Dir(path string) *Store { return New(dir(path)) }

type dir string

// tempFolder holds files that are being written. Only Create makes it, so a
// write fails when the mount has gone, and does not fill the empty mount point.
const tempFolder = "tmp"

func (d dir) String() string { return string(d) }

func (d dir) path(key string) string { return filepath.Join(string(d), filepath.FromSlash(key)) }

func (d dir) Create(ctx context.Context, key string, content []byte) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	if err := os.MkdirAll(d.path(tempFolder), 0o777); err != nil {
		return err
	}
	return d.Put(ctx, key, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func (d dir) Put(_ context.Context, key string, content *io.SectionReader) error {
	temp, err := os.OpenFile(d.path(tempFolder+"/"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, content)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	folder := filepath.Dir(d.path(key))
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), d.path(key)); err != nil {
		return err
	}
	return syncFolder(folder)
}

// syncFolder makes a rename survive a power cut.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (d dir) Get(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := os.Open(d.path(key))
	if err != nil {
		return nil, missing(err)
	}
	return file, nil
}

func (d dir) Renew(_ context.Context, key string) (int64, error) {
	now := time.Now()
	if err := os.Chtimes(d.path(key), now, now); err != nil {
		return 0, missing(err)
	}
	info, err := os.Stat(d.path(key))
	if err != nil {
		return 0, missing(err)
	}
	return info.Size(), nil
}

func (d dir) Sweep(context.Context, string, time.Time, func(string) bool) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) { yield(0, errors.ErrUnsupported) }
}

func missing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrMissing
	}
	return err
}
