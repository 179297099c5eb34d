package localserver

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// stopGrace is how long a server has to stop by itself before it is killed.
const stopGrace = 10 * time.Second

// spawn starts cmd as the directory's server. The channel closes once the child
// has ended and been waited for.
func spawn(dir stateDir, cmd *exec.Cmd) (<-chan struct{}, error) {
	life, err := tryLock(dir.path(serverLock), exclusive)
	if err != nil {
		return nil, err
	}
	defer life.Close() // not unlock, which would take the lock from the child too
	log, err := os.OpenFile(dir.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// Standard input is the one spare descriptor that every system passes on.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = life, log, log

	started, reaped := make(chan error), make(chan struct{})
	go func() {
		defer close(reaped)
		// Linux sends the parent-death signal when the forking thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the log says more than the exit status
		}
	}()
	return reaped, <-started
}

// end stops the directory's server and waits until it has gone. The caller holds gateLock,
// so while the server's lock is held, pid is still the server's.
func end(ctx context.Context, dir stateDir, pid int, kill bool) error {
	if lives, err := dir.serverLives(); !lives {
		return err
	}
	if pid <= 1 {
		return errors.New("its process id was never recorded; end it by hand")
	}
	if err := signalServer(pid, kill); err != nil {
		return err
	}
	grace, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	err := poll(grace, func() (bool, error) {
		lives, err := dir.serverLives()
		return !lives, err
	})
	if !kill && errors.Is(err, context.DeadlineExceeded) {
		return end(ctx, dir, pid, true)
	}
	return err
}
