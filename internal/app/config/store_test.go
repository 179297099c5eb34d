package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/config/setting"
)

func TestWhichStoreIsUsed(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	in := func(name string) setting.Location { return setting.Location(filepath.Join(dir, name)) }
	require.NoError(t, os.Mkdir("etc", 0o700))
	const file, workspace = "--config etc/toolloop.yaml ", "tools: {workspace: }\n"
	for _, c := range []struct {
		content, env, args string
		client, worker     setting.Location
	}{
		{},
		{args: "--dev", client: in("dev/store"), worker: in("dev/store")},
		{args: "--store here", client: in("here"), worker: in("here")},
		{args: file + "--dev", client: in("dev/store")},
		{content: workspace, args: file + "--dev", client: in("dev/store"), worker: in("dev/store")},
		{content: "store: ./kept", args: file + "--dev", client: in("etc/kept"), worker: in("etc/kept")},
		{content: "store: s3://a/b", args: file, client: "s3://a/b", worker: "s3://a/b"},
		{content: "store: ./kept", env: "TOOLLOOP_STORE=s3://env", args: file, client: "s3://env", worker: "s3://env"},
		{content: workspace, env: "TOOLLOOP_STORE=s3://env", args: file + "--store s3://flag", client: "s3://flag", worker: "s3://flag"},
	} {
		environ(t, "TOOLLOOP_DEV_DIR=dev "+c.env)
		require.NoError(t, os.WriteFile("etc/toolloop.yaml", []byte(c.content), 0o600))
		config, err := loadFlags(t, c.args)
		require.NoError(t, err)
		worker, err := config.WorkerStore()
		require.NoError(t, err)
		assert.Equal(t, []setting.Location{c.client, c.worker}, []setting.Location{config.Store, worker}, "%+v", c)
	}
}

func TestAnS3StoresKeysAreSecrets(t *testing.T) {
	environ(t, "AWS_SECRET_ACCESS_KEY=quince AWS_SESSION_TOKEN=sloe")
	config, err := loadFlags(t, "--store s3://bucket")
	require.NoError(t, err)
	assert.Subset(t, config.Secrets(), []string{"quince", "sloe"})
}

func TestFlagsBringAWorkspaceAndRememberOnlyInIsolation(t *testing.T) {
	environ(t, "TOOLLOOP_DEV_DIR=dev")
	for args, want := range map[string]map[string]int{
		"--sandbox docker":                    {"code_exec": 50},
		"--dev --sandbox subprocess --unsafe": {"workspace": 0, "code_exec": 0},
	} {
		config, err := loadFlags(t, args)
		require.NoError(t, err)
		remembered := map[string]int{}
		for _, entry := range config.Tools {
			remembered[entry.Name] = entry.MaxRemember
		}
		assert.Equal(t, want, remembered, args)
	}
}
