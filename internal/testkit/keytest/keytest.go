// Package keytest makes approvers for tests, with the real ssh-keygen.
package keytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

// Ring is a folder of private keys, each named after its owner.
type Ring struct {
	tb  testing.TB
	dir string
}

// New makes a key for each name, and lists them all in the file AllowedSigners.
func New(tb testing.TB, names ...string) *Ring {
	r := &Ring{tb, tb.TempDir()}
	for _, name := range names {
		r.keygen("", "-q", "-t", "ed25519", "-N", "", "-f", r.Key(name))
	}
	r.Allow(names...)
	return r
}

// Key is the path of someone's private key.
func (r *Ring) Key(name string) string { return filepath.Join(r.dir, name) }

// AllowedSigners is the path of the file that lists the approvers.
func (r *Ring) AllowedSigners() string { return filepath.Join(r.dir, "allowed_signers") }

// Allow rewrites that file. An entry "ana,alias" lists ana's key under both names.
func (r *Ring) Allow(entries ...string) {
	var file strings.Builder
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry, ",")
		public, err := os.ReadFile(r.Key(owner) + ".pub")
		require.NoError(r.tb, err)
		file.WriteString(entry + " " + string(public))
	}
	require.NoError(r.tb, os.WriteFile(r.AllowedSigners()+".new", []byte(file.String()), 0o600))
	require.NoError(r.tb, os.Rename(r.AllowedSigners()+".new", r.AllowedSigners()))
}

// Sign signs a text with someone's key, as the manual tells an approver to.
func (r *Ring) Sign(owner, text string) string {
	return r.keygen(text, "-Y", "sign", "-n", "toolloop", "-f", r.Key(owner))
}

func (r *Ring) keygen(input string, arguments ...string) string {
	r.tb.Helper()
	command := exec.Command(need.Program(r.tb, "ssh-keygen"), arguments...)
	command.Stdin = strings.NewReader(input)
	output, err := command.Output()
	require.NoError(r.tb, err)
	return string(output)
}
