package config

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"slices"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/internal/links"
)

// DefaultInboxAddress is next to the port of the local server's Web UI.
const DefaultInboxAddress = "127.0.0.1:8234"

// Inbox is what starter serve serves. A worker reads only its URL, to link to it.
type Inbox struct {
	Listen    string                      `yaml:"listen"`
	URL       string                      `yaml:"url"`
	WebUI     string                      `yaml:"web_ui"`
	OIDC      Section[OIDC]               `yaml:"oidc"`
	Viewers   []string                    `yaml:"viewers"`
	Starters  []string                    `yaml:"starters"`
	KeyFile   setting.Path                `yaml:"key_file"`
	TokensEnv map[string]setting.Variable `yaml:"tokens_env"`
}

// Validate implements [setting.Validator].
func (i *Inbox) Validate() error {
	if _, _, err := net.SplitHostPort(cmp.Or(i.Listen, DefaultInboxAddress)); err != nil {
		return setting.Errorf("listen", "is %q, not an address such as %s", i.Listen, DefaultInboxAddress)
	}
	if _, err := links.ParseBase(i.URL); err != nil && i.URL != "" {
		return setting.Errorf("url", "%v", err)
	}
	if !i.OIDC.On && len(i.Viewers)+len(i.Starters) > 0 {
		return errors.New("viewers and starters have no effect without oidc")
	}
	return nil
}

func (i Inbox) secrets() []setting.Variable {
	return append(slices.Collect(maps.Values(i.TokensEnv)), i.OIDC.Value.ClientSecretEnv)
}

// OIDC is the inbox's client at an OpenID Connect issuer.
type OIDC struct {
	Issuer          string           `yaml:"issuer"`
	ClientID        string           `yaml:"client_id"`
	ClientSecretEnv setting.Variable `yaml:"client_secret_env"`
}

// Validate implements [setting.Validator].
func (o *OIDC) Validate() error {
	if o.Issuer == "" || o.ClientID == "" || o.ClientSecretEnv == "" {
		return errors.New("give issuer, client_id and client_secret_env")
	}
	return nil
}
