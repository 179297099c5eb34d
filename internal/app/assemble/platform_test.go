package assemble_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/assemble"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm"
)

// useTestCredentials ends each cloud's default chain at credentials made here,
// before it could reach the developer's own or a metadata service.
func useTestCredentials(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "google-token", "expires_in": 3600}`)
	}))
	t.Cleanup(issuer.Close)
	dir := t.TempDir()
	az := "#!/bin/sh\necho '{\"accessToken\": \"azure-token\", \"expires_on\": 4102444800}'\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "az"), []byte(az), 0o700))
	login := fmt.Sprintf(`{"type": "authorized_user", "refresh_token": "r", "token_uri": %q}`, issuer.URL)
	for name, value := range map[string]string{
		"ANTHROPIC_API_KEY": "first-party", "OPENAI_API_KEY": "first-party",

		"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "aws-secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_BEARER_TOKEN_BEDROCK": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,

		"GOOGLE_APPLICATION_CREDENTIALS": rig.WriteFile(t, dir, "login.json", login), "GOOGLE_CLOUD_PROJECT": "usual",

		"AZURE_TOKEN_CREDENTIALS": "AzureCLICredential", "PATH": dir,
	} {
		t.Setenv(name, value)
	}
}

func loadModel(t *testing.T, keys string) (*config.Config, error) {
	return config.Load(rig.WriteFile(t, t.TempDir(), "toolloop.yaml", "model: {name: m, "+keys+"}"))
}

func TestAPlatformSignsInWithItsOwnChain(t *testing.T) {
	useTestCredentials(t)
	sent := make(chan *http.Request, 1)
	cloud := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			sent <- r
		}
		w.WriteHeader(http.StatusTeapot)
	}))
	defer cloud.Close()
	const signed = "^AWS4-HMAC-SHA256 Credential=KEY/[0-9]+/eu-west-1/bedrock/"
	for _, c := range []struct{ keys, path, authorization string }{
		{"platform: bedrock, provider: anthropic, region: eu-west-1", "/model/m/invoke-with-response-stream", signed},
		{"platform: bedrock, provider: openai, region: eu-west-1", "/responses", signed},
		{"platform: vertex, provider: anthropic", "/v1/projects/usual/locations/global/publishers/anthropic/models/m:streamRawPredict", "google-token"},
		{"platform: vertex, provider: openai-chat, project: p, region: eu", "/v1/projects/p/locations/eu/endpoints/openapi/chat/completions", "google-token"},
		{"platform: azure, provider: anthropic", "/anthropic/v1/messages", "azure-token"},
		{"platform: azure, provider: openai", "/openai/v1/responses", "azure-token"},
	} {
		loaded, err := loadModel(t, fmt.Sprintf("%s, base_url: %q", c.keys, cloud.URL))
		require.NoError(t, err)
		model, err := assemble.NewModel(loaded.Model.Value.Model)
		require.NoError(t, err)
		_, err = model.Complete(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Hello."}}})
		require.ErrorContains(t, err, "HTTP 418")
		request := <-sent
		assert.Equal(t, c.path, request.URL.Path)
		assert.Regexp(t, c.authorization, request.Header.Get("Authorization"))
	}
}

func TestAPlatformKeepsKeysApart(t *testing.T) {
	useTestCredentials(t)
	loaded, err := loadModel(t, "platform: bedrock, provider: anthropic")
	require.NoError(t, err)
	options, err := loaded.Model.Value.Options()
	require.NoError(t, err)
	assert.Empty(t, options.APIKey, "Anthropic's own key would go to Bedrock")
	assert.Contains(t, loaded.Secrets(), "aws-secret", "a tool's result could show it")
}

func TestMistakesWithAPlatform(t *testing.T) {
	for keys, want := range map[string]string{
		"provider: anthropic, platform: aws":                      `"aws", not bedrock, vertex or azure`,
		"provider: anthropic, region: eu-west-1":                  "only with platform: bedrock or vertex",
		"provider: anthropic, platform: bedrock, project: p":      "only with platform: vertex",
		"provider: openai, platform: azure":                       "resource's endpoint",
		"provider: openai, platform: vertex":                      "no Responses API",
		"provider: anthropic, platform: vertex, api_key_env: KEY": "takes Google credentials",
	} {
		_, err := loadModel(t, keys)
		assert.ErrorContains(t, err, want)
	}
}
