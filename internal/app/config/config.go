// Package config reads the worker's configuration: one YAML file, and the
// environment variables that it names. No other library package reads the environment.
package config

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/toolloop/toolloop/protocol"
)

// Config is the whole file.
type Config struct {
	TaskQueue string           `yaml:"task_queue"`
	Model     Section[Model]   `yaml:"model"`
	Limits    Section[Limits]  `yaml:"limits"`
	Tools     Tools            `yaml:"tools"`
	Guards    Section[Guards]  `yaml:"guards"`
	Webhook   Section[Webhook] `yaml:"webhook"`
	Metrics   Section[Metrics] `yaml:"metrics"`

	// file is empty for a configuration made of flags.
	file string
}

// Section is a part of the file. It is on when its key is there, even with
// nothing under it.
type Section[T any] struct {
	Value T
	On    bool
	Line  int
}

// Limits bound every run.
type Limits struct {
	MaxSteps int `yaml:"max_steps"`
}

// Guards switches off the default guards, each with false.
type Guards struct {
	StripInvisible *bool `yaml:"strip_invisible"`
	RedactSecrets  *bool `yaml:"redact_secrets"`
	MarkUntrusted  *bool `yaml:"mark_untrusted"`
}

// Webhook is told of approvals and stalls.
type Webhook struct {
	URL         string   `yaml:"url"`
	URLEnv      Variable `yaml:"url_env"`
	SecretEnv   Variable `yaml:"secret_env"`
	Format      string   `yaml:"format"`
	RemindEvery Duration `yaml:"remind_every"`
	WebUI       string   `yaml:"web_ui"`
}

func (w *Webhook) validate() error {
	switch {
	case (w.URL == "") == (w.URLEnv == ""):
		return errors.New("give either url or url_env")
	case w.Format != "" && w.Format != "json" && w.Format != "slack":
		return keyError("format", "is %q, not json or slack", w.Format)
	case w.SecretEnv == "" && w.Format != "slack":
		return errors.New("secret_env must name the variable that holds the signing secret")
	}
	return nil
}

// Metrics serves /metrics, /healthz and /readyz.
type Metrics struct {
	Listen string `yaml:"listen"`
}

func (m *Metrics) validate() error {
	if m.Listen == "" {
		m.Listen = "127.0.0.1:9464"
	}
	if _, _, err := net.SplitHostPort(m.Listen); err != nil {
		return keyError("listen", "is %q, not an address such as 127.0.0.1:9464", m.Listen)
	}
	return nil
}

// Duration reads like "10s" or "24h".
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	return (*protocol.Duration)(d).UnmarshalText(text)
}

// At says where in the file a problem is.
func (c *Config) At(line int, section string, err error) error {
	switch {
	case err == nil:
		return nil
	case c.file == "" || line == 0:
		return fmt.Errorf("%s: %w", section, err)
	}
	return fmt.Errorf("%s: line %d: %s: %w", c.file, line, section, err)
}
