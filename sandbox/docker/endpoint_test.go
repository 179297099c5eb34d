package docker

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/docker/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindEndpoint(t *testing.T) {
	home := t.TempDir()
	config := filepath.Join(home, ".docker")
	meta := filepath.Join(config, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte("colima"))))
	require.NoError(t, os.MkdirAll(meta, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(meta, "meta.json"), []byte(`{"Endpoints":{"docker":{"Host":"unix:///colima"}}}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(config, "config.json"), []byte("\uFEFF{\"currentContext\":\"colima\"}\r\n"), 0o600))

	type env = map[string]string
	find := func(e env) (endpoint, error) { return findEndpoint(func(name string) string { return e[name] }) }
	for _, c := range []struct {
		env  env
		want endpoint
	}{
		{env{}, endpoint{host: client.DefaultDockerHost}},
		{env{"HOME": home}, endpoint{host: "unix:///colima"}},
		{env{"HOME": home, "DOCKER_CONTEXT": "default"}, endpoint{host: client.DefaultDockerHost}},
		{env{"HOME": home, "DOCKER_CONFIG": t.TempDir()}, endpoint{host: client.DefaultDockerHost}},
		{env{"HOME": home, "DOCKER_HOST": "unix:///a", "DOCKER_TLS_VERIFY": "1"}, endpoint{host: "unix:///a"}},
		{env{"HOME": home, "DOCKER_HOST": "a:2376", "DOCKER_TLS_VERIFY": "1"}, endpoint{host: "tcp://a:2376", certDir: config}},
		{env{"DOCKER_HOST": "tcp://a:1", "DOCKER_TLS": "1", "DOCKER_CERT_PATH": "/c"}, endpoint{"tcp://a:1", "/c", true}},
	} {
		got, err := find(c.env)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.env)
	}
	_, err := find(env{"HOME": home, "DOCKER_CONTEXT": "gone"})
	assert.ErrorContains(t, err, "docker context use")
}
