package config

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/app/tools"
)

// environ sets NAME=value entries, and hides the developer's own settings.
func environ(t *testing.T, entries string) {
	t.Helper()
	const hidden = `ANTHROPIC_API_KEY OPENAI_API_KEY ANTHROPIC_BASE_URL OPENAI_BASE_URL TOOLLOOP_CONFIG TOOLLOOP_STORE
		TEMPORAL_API_KEY TEMPORAL_CODEC_AUTH OTEL_SDK_DISABLED OTEL_TRACES_EXPORTER OTEL_EXPORTER_OTLP_ENDPOINT
		OTEL_EXPORTER_OTLP_TRACES_ENDPOINT OTEL_EXPORTER_OTLP_PROTOCOL OTEL_EXPORTER_OTLP_TRACES_PROTOCOL `
	for entry := range strings.FieldsSeq(hidden + entries) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

func loadFlags(t *testing.T, args string) (*Config, error) {
	t.Helper()
	var flags Flags
	set := pflag.NewFlagSet("worker", pflag.ContinueOnError)
	flags.AddFile(set)
	flags.AddWorker(set)
	dev := set.Bool("dev", false, "")
	require.NoError(t, set.Parse(strings.Fields(args)))
	return flags.Load(*dev)
}

func TestModelWithoutAFile(t *testing.T) {
	const both = "ANTHROPIC_API_KEY=a OPENAI_API_KEY=o"
	for _, c := range []struct {
		env, args string
		want      Model
	}{
		{"", "", Model{}},
		{both, "", Model{Provider: Anthropic, Name: defaultAnthropicModel, APIKeyEnv: anthropicKey}},
		{both, "--provider openai --model m", Model{Provider: OpenAI, Name: "m", APIKeyEnv: openAIKey}},
		{"OPENAI_API_KEY=o OPENAI_BASE_URL=http://gateway", "", Model{Provider: OpenAIChat, Name: defaultOpenAIModel, BaseURL: "http://gateway", APIKeyEnv: openAIKey}},
		{both, "--base-url http://local --model m", Model{Provider: OpenAIChat, Name: "m", BaseURL: "http://local"}},
	} {
		environ(t, c.env)
		config, err := loadFlags(t, c.args)
		require.NoError(t, err)
		assert.Equal(t, c.want, config.Model.Value.Model, "%s %s", c.env, c.args)
	}
}

func TestFlagMistakes(t *testing.T) {
	environ(t, "")
	for args, want := range map[string]string{
		"--base-url http://local":                              "needs --model",
		"--base-url http://local --model m --api-key-env sk-1": "not its value",
		"--sandbox subprocess":                                 "add --unsafe",
		"--config testdata/sample.yaml --files .":              "put those settings in it",
		"--config testdata/missing.yaml":                       "testdata/missing.yaml",
	} {
		_, err := loadFlags(t, args)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestAKeyGoesOnlyWhereItIsSent(t *testing.T) {
	environ(t, "OPENAI_API_KEY=usual MINE=mine UNSET=")
	options := func(settings string) (string, error) {
		options, err := mustParse(t, "model: {provider: openai, name: m, "+settings+"}").Model.Value.Options()
		return options.APIKey, err
	}
	for settings, want := range map[string]string{
		"":                                "usual",
		"base_url: https://other.example": "",
		"base_url: https://other.example, api_key_env: MINE": "mine",
		"base_url: http://127.0.0.1:1, api_key_env: UNSET":   "",
	} {
		key, err := options(settings)
		require.NoError(t, err)
		assert.Equal(t, want, key, settings)
	}
	_, err := options("base_url: https://other.example, api_key_env: UNSET")
	assert.EqualError(t, err, "the environment variable UNSET is not set")
}

func TestSecrets(t *testing.T) {
	environ(t, "ANTHROPIC_API_KEY=unused MODEL=model SPARE=spare SIGN=sign BRAVE_API_KEY=brave TRACKER_TOKEN=tracker REGION=europe")
	t.Setenv("WIKI", "Bearer wiki\n")
	config := mustParse(t, `
model: {provider: openai, name: m, api_key_env: MODEL}
models: {b: {provider: openai, name: m, api_key_env: SPARE}}
webhook: {url: u, secret_env: SIGN}
tools:
  web_search: {provider: brave}
  http_fetch: {allowed_hosts: [a], headers_env: {Authorization: WIKI}}
  mcp:
    tracker: {command: [x], env_from: [TRACKER_TOKEN, REGION]}
`)
	assert.ElementsMatch(t, []string{"unused", "model", "spare", "sign", "brave", "Bearer wiki", "wiki", "tracker"}, config.Secrets())
}

func TestTraceProtocol(t *testing.T) {
	for env, want := range map[string]string{
		"":                              "",
		"OTEL_TRACES_EXPORTER=otlp":     "http/protobuf",
		"OTEL_EXPORTER_OTLP_ENDPOINT=x": "http/protobuf",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=x OTEL_EXPORTER_OTLP_PROTOCOL=grpc": "grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=x OTEL_TRACES_EXPORTER=none":               "",
		"OTEL_EXPORTER_OTLP_ENDPOINT=x OTEL_SDK_DISABLED=true":                  "",
	} {
		environ(t, env)
		assert.Equal(t, want, TraceProtocol(), env)
	}
}

func TestImageWithoutAFile(t *testing.T) {
	environ(t, "")
	config, err := loadFlags(t, "--image analysis:1")
	require.NoError(t, err)
	assert.Equal(t, &tools.Docker{Images: map[string]string{"python": "analysis:1"}}, config.Tools[0].Spec.(*tools.Code).Sandbox)

	_, err = loadFlags(t, "--image analysis:1 --sandbox subprocess --unsafe")
	require.ErrorContains(t, err, "--image is for the docker sandbox")
}
