package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	anthropicKey Variable = "ANTHROPIC_API_KEY"
	openAIKey    Variable = "OPENAI_API_KEY"
)

// Variable names an environment variable. It is read only by a worker that needs it.
type Variable string

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	// keyBody is the random part of a key that happens to be a valid name too, such as gsk_….
	keyBody = regexp.MustCompile(`[A-Za-z0-9]{28}`)
)

// UnmarshalText refuses, without repeating it, a key that was pasted in place of a name.
func (v *Variable) UnmarshalText(text []byte) error {
	if !variableName.Match(text) || keyBody.Match(text) {
		return errors.New("expected the name of an environment variable, such as MY_KEY, not its value")
	}
	*v = Variable(text)
	return nil
}

// Value fails if a variable is named and is not set.
func (v Variable) Value() (string, error) {
	value := strings.TrimSpace(os.Getenv(string(v)))
	if v != "" && value == "" {
		return "", fmt.Errorf("the environment variable %s is not set", v)
	}
	return value, nil
}

// Headers are HTTP headers that the operator sets.
type Headers struct {
	Fixed      map[string]string   `yaml:"headers"`
	HeadersEnv map[string]Variable `yaml:"headers_env"`
}

func (h Headers) count() int { return len(h.Fixed) + len(h.HeadersEnv) }

// Header is nil if there are none.
func (h Headers) Header() (http.Header, error) {
	if h.count() == 0 {
		return nil, nil
	}
	header := http.Header{}
	for name, value := range h.Fixed {
		header.Set(name, value)
	}
	for name, variable := range h.HeadersEnv {
		value, err := variable.Value()
		if err != nil {
			return nil, err
		}
		header.Set(name, value)
	}
	return header, nil
}

// Environment is all that a child process or a program is given.
type Environment struct {
	Env     map[string]string `yaml:"env"`
	EnvFrom []Variable        `yaml:"env_from"`
}

// Environ returns NAME=value entries.
func (e Environment) Environ() ([]string, error) {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		entries = append(entries, name+"="+e.Env[name])
	}
	for _, variable := range e.EnvFrom {
		value, err := variable.Value()
		if err != nil {
			return nil, err
		}
		entries = append(entries, string(variable)+"="+value)
	}
	return entries, nil
}

// soundsSecret tells a token that is passed on from a PATH or a HOME, which
// results may well mention.
var soundsSecret = regexp.MustCompile(`(?i)key|token|secret|pass|credential|auth`)

// Secrets returns the values of the worker's own keys, for redaction.
func (c *Config) Secrets() []string {
	model, hook := c.Model.Value, c.Webhook.Value
	variables := []Variable{anthropicKey, openAIKey, "TEMPORAL_API_KEY", "TEMPORAL_CODEC_AUTH", model.APIKeyEnv, hook.SecretEnv, hook.URLEnv}
	variables = slices.AppendSeq(variables, maps.Values(model.HeadersEnv))
	for _, t := range c.Tools {
		var passedOn []Variable
		switch spec := t.Spec.(type) {
		case *Fetch:
			variables = slices.AppendSeq(variables, maps.Values(spec.HeadersEnv))
		case *Search:
			variables = append(variables, spec.APIKeyEnv)
		case *Code:
			passedOn = spec.EnvFrom
		case *MCP:
			variables = slices.AppendSeq(variables, maps.Values(spec.HeadersEnv))
			passedOn = spec.EnvFrom
		}
		for _, variable := range passedOn {
			if soundsSecret.MatchString(string(variable)) {
				variables = append(variables, variable)
			}
		}
	}
	var secrets []string
	for _, variable := range variables {
		if value, _ := variable.Value(); value != "" {
			// A header's value may be "Bearer" and then the secret.
			secrets = append(secrets, value, value[strings.LastIndex(value, " ")+1:])
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// DevDir is where --dev keeps its database.
func DevDir() (string, error) {
	if dir := os.Getenv("TOOLLOOP_DEV_DIR"); dir != "" {
		return dir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "toolloop"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("--dev has nowhere to keep its database; set TOOLLOOP_DEV_DIR: %w", err)
	}
	return filepath.Join(home, ".local", "state", "toolloop"), nil
}

// SearchPath is where the subprocess sandbox looks for interpreters.
func SearchPath() string { return os.Getenv("PATH") }

// TraceProtocol returns the OTLP protocol that OpenTelemetry's standard
// variables ask for, or nothing if they ask for no traces.
func TraceProtocol() string {
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	endpoint := os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") + os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || exporter != "otlp" && (exporter != "" || endpoint == "") {
		return ""
	}
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"), "http/protobuf")
}
