package store

import (
	"context"
	"io"
	"iter"
	"time"
)

// Backend holds bytes under keys, which are relative paths with slashes. Digests
// and the layout are the Store's job.
//
// Get and Renew return ErrMissing for a key that is not there. The Store reports
// every other error as ErrUnavailable. A Backend must be safe for concurrent use.
type Backend interface {
	// String names the place, for messages. It holds no secret.
	String() string
	// Create prepares the place for a new store, and writes its first key.
	Create(ctx context.Context, key string, content []byte) error
	// Put replaces the content of key, atomically and durably, and renews it.
	Put(ctx context.Context, key string, content *io.SectionReader) error
	// Get streams the content of key.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	// Renew records that key is in use now, and returns its size.
	Renew(ctx context.Context, key string) (size int64, err error)
	// Sweep removes each key beneath folder that was last put or renewed before
	// the given time, and that unused approves, and yields its size. A key that
	// is put or renewed meanwhile stays.
	Sweep(ctx context.Context, folder string, before time.Time, unused func(key string) bool) iter.Seq2[int64, error]
}
