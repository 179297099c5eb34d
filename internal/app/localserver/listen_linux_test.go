package localserver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/localserver"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
)

func TestEverySocketIsOnLoopback(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		server := start(t, localserver.Options{Dir: t.TempDir(), Program: program})
		temporaltest.AwaitWebUI(t, server.UIURL)
		addresses := socketAddresses(t, server.PID())
		require.NotEmpty(t, addresses)
		for _, address := range addresses {
			assert.Regexp(t, `^0100007F:`, address, "127.0.0.1, as /proc writes it")
		}
	})
}

// socketAddresses returns the local end of each of the process's IP sockets.
func socketAddresses(t *testing.T, pid int) []string {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	open := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have closed since
		open[target] = true
	}
	var addresses []string
	for _, protocol := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile("/proc/net/" + protocol) // a kernel may lack IPv6
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); open["socket:["+fields[9]+"]"] {
				addresses = append(addresses, fields[1])
			}
		}
	}
	return addresses
}
