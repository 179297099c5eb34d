// Package oidctest runs a real OpenID Connect issuer, npm's oidc-provider.
//
// Its login page has one input, "login", for any email address. It has verified
// all but those that start with "unverified".
package oidctest

import (
	"crypto/rand"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

//go:embed issuer.mjs
var script []byte

// Issuer has one client.
type Issuer struct {
	URL, ClientID, ClientSecret string
}

// Start runs an issuer until the test ends.
func Start(tb testing.TB, redirectURI string) Issuer {
	tb.Helper()
	issuer, path := Issuer{ClientID: "toolloop", ClientSecret: rand.Text()}, filepath.Join(tb.TempDir(), "issuer.mjs")
	require.NoError(tb, os.WriteFile(path, script, 0o600))
	node := rig.Start(tb, exec.Command(need.Program(tb, "node"), path, need.NodeModule(tb, "oidc-provider"), issuer.ClientID, issuer.ClientSecret, redirectURI))
	node.Await(tb, " now.")
	issuer.URL = regexp.MustCompile(`The issuer is at (\S+)`).FindStringSubmatch(node.Stderr.String())[1]
	return issuer
}
