package e2b_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/e2btest"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/e2b"
	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

func TestContract(t *testing.T) {
	contract.Test(t, func(t *testing.T, limits sandbox.Limits) sandbox.Sandbox {
		r := newRig(t)
		r.options.Limits = limits
		return r.open()
	})
}

func TestAMachineServesOneProgram(t *testing.T) {
	r := newRig(t)
	box := r.open()
	assert.Equal(t, e2b.Size{CPUs: 2, MemoryMB: 512, DiskMB: 10240}, box.Size())
	for range 2 {
		assert.Equal(t, "first\n", contract.Run(t, box, contract.Sh("echo first >>/tmp/log; cat /tmp/log")).Stdout)
		assert.Zero(t, r.left())
	}
	made, _ := r.Count()
	assert.Equal(t, 3, made, "with the one that New tried")
}

func TestInsideItsMachineAProgramIsConfined(t *testing.T) {
	box := newRig(t).open()
	// Even the machine's own loopback, where envd listens, is out of reach.
	assert.Contains(t, contract.Run(t, box, contract.Python(`import socket
own = socket.socket()
own.bind(("", 0))
own.listen()
socket.socket().connect(("127.0.0.1", own.getsockname()[1]))`)).Stderr, "Network is unreachable")
	assert.Equal(t, sandbox.Result{Stdout: "1 1000 2 .\n"}, contract.Run(t, box, contract.Sh(`kill -9 $PPID; echo $PPID $(id -u) $OMP_NUM_THREADS $E2B_SANDBOX.`)))
	assert.Contains(t, contract.Run(t, box, contract.Python("bytearray(300 << 20)")).Stderr, "MemoryError")
	assert.Zero(t, contract.Run(t, box, contract.Python("bytearray(100 << 20)")))
}

func TestWhatIsRefusedCostsNoMachine(t *testing.T) {
	r := newRig(t)
	box := r.open()
	huge := []filetree.File{{Name: "a", Size: 100 << 20}, {Name: "b", Size: 29 << 20}}
	for want, p := range map[string]sandbox.Program{
		"holds the sandbox's own API key": {Language: "sh", Env: []string{"AUTH=Bearer " + e2btest.Key}},
		"do not fit in 128 MiB":           {Language: "sh", Tree: &filetree.Tree{Files: huge}},
	} {
		failure := r.failure(box, p)
		assert.ErrorContains(t, failure, want)
		assert.False(t, failure.Temporary())
	}
	made, _ := r.Count()
	assert.Equal(t, 1, made)
}

func TestACancelledRunLeavesNoMachine(t *testing.T) {
	for _, route := range []string{e2btest.Create, e2btest.Inspect, e2btest.Start, e2btest.SendInput} {
		t.Run(route, func(t *testing.T) {
			r := newRig(t)
			box := r.open()
			ctx, cancel := context.WithCancel(t.Context())
			r.Intercept(route, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
				cancel()
				next.ServeHTTP(w, request)
			})
			_, err := box.Run(ctx, contract.Sh("sleep 100"))
			require.Equal(t, context.Canceled, err)
			made, left := r.Count()
			assert.Equal(t, []int{2, 0}, []int{made, left})
		})
	}
}

func TestAMachineThatCannotBeRemovedEndsByItself(t *testing.T) {
	r := newRig(t)
	box := r.open()
	var attempts atomic.Int32
	r.Intercept(e2btest.Kill, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if attempts.Add(1) != 2 {
			refuse(http.StatusInternalServerError)(w, request, next)
			return
		}
		next.ServeHTTP(w, request)
	})
	contract.Run(t, box, contract.Sh("true"))
	assert.Zero(t, r.left(), "the second attempt removes it")
	assert.Empty(t, r.log.String())

	assert.Equal(t, "kept\n", contract.Run(t, box, contract.Sh("echo kept")).Stdout)
	assert.Contains(t, r.log.String(), "could not be removed")
	r.Elapse(contract.Patient)
	assert.Equal(t, 1, r.left())
	r.Elapse(contract.Patient + 3*time.Minute)
	assert.Zero(t, r.left())
}

func TestProgramsWaitForAFreeMachine(t *testing.T) {
	r := newRig(t)
	r.options.MaxRunning = 1
	box := r.open()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := make(chan error)
	go func() {
		_, err := box.Run(ctx, contract.Sh("sleep 100"))
		first <- err
	}()
	require.Eventually(t, func() bool { return r.left() == 1 }, contract.Patient, 10*time.Millisecond)

	second, leftAtItsTurn := contract.Sh("echo second"), -1
	second.OnQueue = func() func() {
		cancel()
		return func() { leftAtItsTurn = r.left() }
	}
	assert.Equal(t, "second\n", contract.Run(t, box, second).Stdout)
	assert.Zero(t, leftAtItsTurn)
	assert.ErrorIs(t, <-first, context.Canceled)
}

func TestLargeInputTravelsInFewRequests(t *testing.T) {
	r := newRig(t)
	box := r.open()
	var requests atomic.Int32
	r.Intercept(e2btest.SendInput, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, request)
	})
	p := contract.Sh("wc -c <data")
	p.Files = []sandbox.File{{Name: "data", Data: []byte(strings.Repeat("x", 3<<20))}}
	assert.Equal(t, "3145728\n", contract.Run(t, box, p).Stdout)
	assert.LessOrEqual(t, requests.Load(), int32(5), "each costs a round trip")
}
