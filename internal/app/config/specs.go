package config

import (
	"cmp"
	"errors"
	"net/netip"
)

// Fetch configures http_fetch.
type Fetch struct {
	AllowedHosts         []string       `yaml:"allowed_hosts"`
	DeniedHosts          []string       `yaml:"denied_hosts"`
	HTTPSOnly            bool           `yaml:"https_only"`
	Ports                []int          `yaml:"ports"`
	AllowPrivateNetworks bool           `yaml:"allow_private_networks"`
	AllowedCIDRs         []netip.Prefix `yaml:"allowed_cidrs"`
	MaxBytes             int            `yaml:"max_bytes"`
	CAFile               Path           `yaml:"ca_file"`
	Headers
}

func (f *Fetch) validate() error {
	switch {
	case f.AllowedHosts != nil && len(f.AllowedHosts) == 0:
		return keyError("allowed_hosts", "is empty; list the hosts, or remove the key to allow every public host")
	case f.Ports != nil && len(f.Ports) == 0:
		return keyError("ports", "is empty; list the ports, or remove the key to allow 80 and 443")
	case f.AllowPrivateNetworks && len(f.AllowedCIDRs) > 0:
		return keyError("allowed_cidrs", "narrows nothing while allow_private_networks is true; keep one of them")
	case f.count() > 0 && f.AllowedHosts == nil:
		return errors.New("its headers would go to any host that the model names; add allowed_hosts")
	}
	return nil
}

// Files configures read_file, list_files and search_files.
type Files struct {
	Root        Path     `yaml:"root"`
	Deny        []string `yaml:"deny"`
	AllowHidden bool     `yaml:"allow_hidden"`
}

func (f *Files) validate() error {
	if f.Root == "" {
		return errors.New("root must name the directory that the model may read")
	}
	return nil
}

// Search configures web_search.
type Search struct {
	Provider  string   `yaml:"provider"`
	URL       string   `yaml:"url"`
	APIKeyEnv Variable `yaml:"api_key_env"`
}

// The search providers.
const (
	SearXNG = "searxng"
	Brave   = "brave"
)

func (s *Search) validate() error {
	switch s.Provider = cmp.Or(s.Provider, SearXNG); {
	case s.Provider == Brave:
		s.APIKeyEnv = cmp.Or(s.APIKeyEnv, "BRAVE_API_KEY")
	case s.Provider != SearXNG:
		return keyError("provider", "is %q, not %s or %s", s.Provider, SearXNG, Brave)
	case s.APIKeyEnv != "":
		return keyError("api_key_env", "is for %s; %s takes no key", Brave, SearXNG)
	default:
		s.URL = cmp.Or(s.URL, "http://127.0.0.1:8888")
	}
	return nil
}

// Code configures code_exec.
type Code struct {
	Sandbox    string `yaml:"sandbox"`
	Unsafe     bool   `yaml:"unsafe"`
	OutputDir  Path   `yaml:"output_dir"`
	InputsFrom string `yaml:"inputs_from"`
	Environment

	MemoryMB    int     `yaml:"memory_mb"`
	CPUs        float64 `yaml:"cpus"`
	OutputBytes int     `yaml:"output_bytes"`
	OpenFiles   int     `yaml:"open_files"`
	FileSizeMB  int     `yaml:"file_size_mb"`

	Images     map[string]string `yaml:"images"`
	Runtime    string            `yaml:"runtime"`
	Pull       *bool             `yaml:"pull"`
	Warm       *int              `yaml:"warm"`
	MaxRunning int               `yaml:"max_running"`
	ScratchMB  int               `yaml:"scratch_mb"`
	Processes  int               `yaml:"processes"`

	// Inputs is the file root that InputsFrom names, if there is one.
	Inputs *Files
}

// The sandboxes.
const (
	Docker     = "docker"
	Subprocess = "subprocess"
)

func (c *Code) validate() error {
	switch c.Sandbox = cmp.Or(c.Sandbox, Docker); {
	case c.Sandbox != Docker && c.Sandbox != Subprocess:
		return keyError("sandbox", "is %q, not %s or %s", c.Sandbox, Docker, Subprocess)
	case c.Sandbox == Docker && c.Unsafe:
		return keyError("unsafe", "is for the subprocess sandbox only")
	case c.Sandbox == Docker:
		return nil
	case !c.Unsafe:
		return keyError("sandbox", "subprocess runs code as the worker's own user, with no isolation; to accept that, add unsafe: true")
	case c.Images != nil || c.Runtime != "" || c.Pull != nil || c.Warm != nil || max(c.MaxRunning, c.ScratchMB, c.Processes) > 0:
		return keyError("sandbox", "subprocess takes none of images, runtime, pull, warm, max_running, scratch_mb and processes")
	}
	return nil
}

// Existing offers an activity or a workflow that the team already has.
type Existing struct {
	// Name is its type in Temporal, if that differs from the tool's name.
	Name       string   `yaml:"name"`
	Schema     JSON     `yaml:"schema"`
	Positional []string `yaml:"positional"`
	IsWorkflow bool
}

func (e *Existing) validate() error {
	if e.Schema == nil {
		return errors.New("schema must give the JSON Schema of the arguments, such as {type: object}")
	}
	return nil
}

// MCP configures one server.
type MCP struct {
	Command []string `yaml:"command"`
	Dir     Path     `yaml:"dir"`
	URL     string   `yaml:"url"`
	Allow   []string `yaml:"allow"`
	Environment
	Headers
}

func (m *MCP) validate() error {
	switch {
	case (len(m.Command) == 0) == (m.URL == ""):
		return errors.New("give either command or url")
	case m.Allow != nil && len(m.Allow) == 0:
		return keyError("allow", "is empty; list the tools, or remove the key to offer all")
	case m.URL != "" && (m.Dir != "" || len(m.Env)+len(m.EnvFrom) > 0):
		return keyError("url", "takes none of dir, env and env_from, which are for command")
	case m.URL == "" && m.count() > 0:
		return keyError("command", "takes neither headers nor headers_env, which are for url")
	}
	return nil
}
