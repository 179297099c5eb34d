package localserver

import (
	"context"
	"errors"
	"time"
)

type lockMode int

const (
	shared lockMode = iota
	exclusive
)

var errLocked = errors.New("the file is locked")

func isLocked(path string) (bool, error) {
	file, err := tryLock(path, exclusive)
	if errors.Is(err, errLocked) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	unlock(file)
	return false, nil
}

// poll calls check until it is done or fails, or the context ends.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
	}
}
