package localserver

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"
)

const (
	loopback = "127.0.0.1"

	// Free ports come from below the ranges that systems give to outgoing
	// connections, one of which could take the port while the server restarts.
	firstFreePort, lastFreePort = 20000, 32767

	// A killed server can let go of its lock a moment before its ports.
	portReleaseWait = 500 * time.Millisecond
)

func hostPort(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func checkPorts(ports ...int) error {
	for _, port := range ports {
		if port < 0 || port > 65535 {
			return fmt.Errorf("port %d is not between 0 and 65535", port)
		}
	}
	return nil
}

func choosePorts(ctx context.Context, last address, opts Options) (address, error) {
	if last.Port != 0 {
		wait, cancel := context.WithTimeout(ctx, portReleaseWait)
		defer cancel()
		_ = poll(wait, func() (bool, error) { return isFree(last.Port) && isFree(last.UIPort), nil })
	}
	port, err := choosePort(0, last.Port, opts.Port)
	if err != nil {
		return address{}, err
	}
	uiPort, err := choosePort(port, last.UIPort, opts.UIPort)
	return address{Port: port, UIPort: uiPort}, err
}

func choosePort(avoid int, candidates ...int) (int, error) {
	for range 100 {
		candidates = append(candidates, firstFreePort+rand.IntN(lastFreePort-firstFreePort+1))
	}
	for _, port := range candidates {
		if port != 0 && port != avoid && isFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free port on " + loopback)
}

func isFree(port int) bool {
	listener, err := net.Listen("tcp", hostPort(port))
	if err != nil {
		return false
	}
	listener.Close()
	return true
}
