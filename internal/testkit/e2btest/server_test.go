package e2btest_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/e2btest"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// A server and a client by one author could share a misreading. E2B's own client cannot.
func TestE2BsOwnClientWorksAgainstTheServer(t *testing.T) {
	modules := filepath.Dir(need.NodeModule(t, "e2b"))
	server := e2btest.New(t)
	node := exec.Command(need.Program(t, "node"), "testdata/client.cjs", e2btest.Key, server.APIURL, server.SandboxURL)
	node.Env = []string{"NODE_PATH=" + modules}
	client := rig.Start(t, node)
	require.Zero(t, client.Wait(t))
	assert.JSONEq(t, `{
		"info": {"seconds": 190, "internet": false, "public": false, "onTimeout": "kill", "memoryMB": 512},
		"python": "42\n",
		"failed": {"exitCode": 3, "stderr": "héllo\n"},
		"listed": true,
		"stdin": "got a line\n",
		"withoutToken": "AuthenticationError",
		"wrongKey": "AuthenticationError",
		"killed": [true, false],
		"afterKill": "SandboxNotRunningError",
		"guarded": true
	}`, client.Stdout.String())
	made, left := server.Count()
	assert.Equal(t, []int{1, 0}, []int{made, left})
}
