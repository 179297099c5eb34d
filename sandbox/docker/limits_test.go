package docker

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// Every hog here stops by itself soon after the limit that should stop it.

func TestMemoryHog(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Limits.MemoryMB = 64 })
	assert.Equal(t, sandbox.Result{ExitCode: 137, Stdout: "before\n", Killed: sandbox.KilledOOM},
		contract.Run(t, r, contract.Python("print('before'); x = b'x' * (128 << 20)")))

	child := r.sh(t, `python3 -c "x = b'x' * (128 << 20)"; echo parent lives`)
	assert.Equal(t, sandbox.KilledOOM, child.Killed)
	assert.Equal(t, "parent lives\n", child.Stdout)
	assert.Zero(t, child.ExitCode)

	assert.Equal(t, sandbox.KilledOOM, r.sh(t, "exec dd if=/dev/zero of=file bs=1M count=100").Killed, "scratch is memory")
	assert.Equal(t, sandbox.Result{}, contract.Run(t, r, contract.Python("x = b'x' * (32 << 20)")))
}

func TestForkBomb(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Limits.Processes = 32 })
	p := contract.Python(`
import os, time
first, (r, w) = os.getpid(), os.pipe()
for _ in range(8):
    try:
        os.fork()
    except OSError:
        pass
os.write(w, b'.')
os.close(w)
if os.getpid() != first:
    time.sleep(50)
open('out/count', 'w').write('1')
print(len(os.fdopen(r).read()), end='')
`)
	p.OutputDir = t.TempDir()
	got := contract.Run(t, r, p)
	processes, err := strconv.Atoi(got.Stdout)
	require.NoError(t, err, got)
	assert.InDelta(t, 28, processes, 4, "of the 256 that it tried for")
	assert.Len(t, got.Outputs, 1, got.OutputError)
}

func TestDiskFiller(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Limits.ScratchMB = 4 })
	got := r.sh(t, "for f in file ~/file /dev/shm/file; do dd if=/dev/zero of=$f bs=1M count=40; done; cat file ~/file | wc -c; wc -c </dev/shm/file")
	assert.Equal(t, 3, strings.Count(got.Stderr, "No space left on device"), got.Stderr)
	sizes := strings.Fields(got.Stdout)
	require.Len(t, sizes, 2)
	inScratch, err := strconv.Atoi(sizes[0])
	require.NoError(t, err)
	assert.LessOrEqual(t, inScratch, 4<<20)
	assert.Equal(t, strconv.Itoa(shmBytes), sizes[1])
}

func TestCPUIsRationed(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Limits.CPUs = 0.25 })
	// A busy machine would slow a loop down too, so this asks the kernel.
	got := r.sh(t, `cd /sys/fs/cgroup; [ -d cpu ] && cd cpu; cat cpu.max cpu.cfs_quota_us
until grep -q '^nr_throttled [1-9]' cpu.stat; do :; done`)
	assert.Regexp(t, `^25000\s`, got.Stdout)
	assert.Zero(t, got.ExitCode)
}

func TestInputThatCannotFitIsRefused(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Limits.ScratchMB, o.Limits.FileSizeMB = 2, 1 })
	for want, files := range map[string][]sandbox.File{
		"larger than 1 MiB":   {{Name: "a", Data: make([]byte, 1<<20+1)}},
		"do not fit in 2 MiB": {{Name: "a", Data: make([]byte, 1<<20)}, {Name: "b", Data: make([]byte, 1<<20)}},
	} {
		_, err := r.Run(t.Context(), sandbox.Program{Language: "sh", Files: files})
		assert.ErrorContains(t, err, want)
	}
	assert.Zero(t, r.Stats().ColdStarts)
}

func TestAProgramCannotSilenceTheRunner(t *testing.T) {
	r := sharedRig(t, nil)
	assert.Equal(t, sandbox.Result{ExitCode: 5, Stdout: "here\n"}, r.sh(t, "kill -9 -1; kill -STOP 1; kill -9 1; kill -INT 1; echo here; exit 5"))
	got := r.sh(t, "cat /proc/1/cmdline /proc/1/environ /tmp/.run; printf '\\036end'; exit 6")
	assert.Equal(t, 6, got.ExitCode)
	assert.True(t, strings.HasSuffix(got.Stdout, "\x1eend"))
}
