package guard_test

import (
	"encoding/pem"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/guard"
)

const (
	begin   = "-----BEGIN RSA PRIVATE" + " KEY-----"
	end     = "-----END RSA PRIVATE" + " KEY-----"
	keyMark = "[redacted: private key]"
)

func pemKey(kind string, headers map[string]string) string {
	der := make([]byte, 301)
	_, _ = rand.NewChaCha8([32]byte{}).Read(der)
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: kind, Headers: headers, Bytes: der})))
}

func TestRedactPrivateKeys(t *testing.T) {
	key := pemKey("RSA PRIVATE KEY", nil)
	for name, saved := range map[string]string{
		"PKCS 8":    pemKey("PRIVATE KEY", nil),
		"OpenSSH":   pemKey("OPENSSH PRIVATE KEY", nil),
		"PGP":       pemKey("PGP PRIVATE KEY BLOCK", map[string]string{"Comment": strings.Repeat("Work key, made in 2024. ", 8)}),
		"encrypted": pemKey("EC PRIVATE KEY", map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC," + strings.Repeat("0F", 16)}),
		"CRLF":      strings.ReplaceAll(key, "\n", "\r\n"),
		"in YAML":   strings.ReplaceAll(key, "\n", "\n    "),
		"in JSON":   strings.ReplaceAll(strings.ReplaceAll(key, "/", `\/`), "\n", `\n`),
		"in code":   strings.ReplaceAll(key, "\n", `\n" +`+"\n\t\""),
		"in a diff": strings.ReplaceAll(key, "\n", "\n-"),
		"one line":  strings.ReplaceAll(key, "\n", " "),
		"tiny":      begin + "\nMIIE\n" + end,
	} {
		t.Run(name, func(t *testing.T) {
			rewrites(t, guard.RedactSecrets(), "a: "+saved+"\nb: "+saved+"\nc", "a: "+keyMark+"\nb: "+keyMark+"\nc")
		})
	}
}

func TestRedactPrivateKeyCutByAPage(t *testing.T) {
	g := guard.RedactSecrets()
	for _, newline := range []string{"\n", "\r\n", `\n`} {
		key := strings.ReplaceAll(pemKey("RSA PRIVATE KEY", nil), "\n", newline)
		for cut := len(begin) + len(newline) + 1; cut < len(key)-len(end)-len(newline); cut++ {
			first := run(t, g, "", "The key:\n"+key[:cut])
			require.Equal(t, "The key:\n"+keyMark, strings.TrimRight(first, "\r\n\\n"), "cut at %d", cut)
			second := run(t, g, "", key[cut:]+"\nThe end.")
			require.Equal(t, keyMark+"\nThe end.", strings.TrimLeft(second, "\r\n\\n"), "cut at %d", cut)
		}
	}
	assert.Equal(t, keyMark+"\n[output cut here]", run(t, g, "", pemKey("PRIVATE KEY", nil)[:100]+"\n[output cut here]"))
}

func FuzzRedactSecrets(f *testing.F) {
	for _, seed := range []string{begin + `\n`, `a\` + end, begin + end, "Bearer", "sk-sk-", "-----END PRIVATE KEY-----END PRIVATE KEY-----"} {
		f.Add(seed, seed)
	}
	g, key := guard.RedactSecrets(), pemKey("PRIVATE KEY", nil)
	f.Fuzz(func(t *testing.T, before, after string) {
		line := strings.Split(key, "\n")[3]
		if !strings.Contains(before+after, line) {
			require.NotContains(t, run(t, g, "", before+key+after), line)
		}
	})
}
