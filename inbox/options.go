package inbox

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"path"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/internal/links"
)

// Options configure a [Handler]. Client, URL and at least one way in are required.
type Options struct {
	// Client needs a store to show a run's files, and to take large attachments.
	Client *toolloop.Client
	// Namespace is the client's. The default is "default".
	Namespace string
	// URL is where browsers find the handler, with the path that it is mounted at.
	// A request for any other host is refused.
	URL string
	// WebUI is the address of the Temporal Web UI. The default is http://localhost:8233.
	WebUI string

	// OIDC lets people log in.
	OIDC *OIDC
	// Tokens are the bearer tokens of programs, by the program's name. A token may do everything.
	Tokens map[string]string
	// SecretLink lets in whoever has a link. It is for one person, on loopback.
	SecretLink *SecretLink

	// Signer signs each grant for its caller. The workers' allowed_signers file must list
	// it for a pattern of names. It is needed only if they require signatures.
	Signer ssh.Signer
	// Groups are the workers' groups of approvers. They only decide what is listed as a
	// person's to approve: the workers check each grant.
	Groups map[string][]string
	// Agents are offered to whoever starts a run.
	Agents []string

	// Logger gets the causes that callers are not told. The default is slog's.
	Logger *slog.Logger
}

// OIDC is an OpenID Connect client, whose redirect URI is [Options.URL] and "/login/callback".
// A person's name is their email address, in lower case, if the issuer has verified it.
type OIDC struct {
	Issuer, ClientID string
	// ClientSecret also protects the session cookies, so changing it logs everyone out.
	ClientSecret string
	// Viewers may see every run, decide calls and answer questions. Starters may also
	// start and steer runs. Both hold names, or patterns such as "*@corp.example".
	Viewers, Starters []string
}

// SecretLink logs a browser in as Name when it opens any page with "?key=" and Key.
type SecretLink struct {
	Key, Name string
}

// minSecretBytes is what keeps a secret from being guessed.
const minSecretBytes = 16

func (o Options) validate() (*url.URL, error) {
	base, err := links.ParseBase(o.URL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the inbox's url %w", err)
	case o.Client == nil:
		return nil, errors.New("the inbox needs a client")
	case o.OIDC == nil && len(o.Tokens) == 0 && o.SecretLink == nil:
		return nil, errors.New("the inbox has neither a login nor tokens, and will not serve without either")
	case o.OIDC != nil && o.SecretLink != nil:
		return nil, errors.New("the inbox cannot have both a login and a secret link")
	case o.OIDC != nil && base.Scheme != "https" && !isLoopback(base):
		return nil, errors.New("the inbox's url must be https, or a login could be stolen on its way")
	case o.SecretLink != nil && !isLoopback(base):
		return nil, errors.New("a secret link is only for an inbox on loopback")
	}
	if _, err := links.ParseBase(o.WebUI); err != nil {
		return nil, fmt.Errorf("the Web UI's address %w", err)
	}
	problems := []error{o.OIDC.validate()}
	if link := o.SecretLink; link != nil {
		problems = append(problems, checkCredential("the secret link", link.Name, link.Key))
	}
	owners := map[string]string{}
	for name, token := range o.Tokens {
		problems = append(problems, checkCredential(fmt.Sprintf("the token %q", name), name, token))
		if other, taken := owners[token]; taken {
			problems = append(problems, fmt.Errorf("the tokens %q and %q are the same", min(name, other), max(name, other)))
		}
		owners[token] = name
	}
	return base, errors.Join(problems...)
}

func checkCredential(what, name, secret string) error {
	if len(secret) < minSecretBytes {
		return fmt.Errorf("%s must have at least %d characters", what, minSecretBytes)
	}
	if err := approval.CheckName(name); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (o *OIDC) validate() error {
	if o == nil {
		return nil
	}
	switch issuer, err := links.ParseBase(o.Issuer); {
	case err != nil:
		return fmt.Errorf("the login's issuer %w", err)
	case issuer.Scheme != "https" && !isLoopback(issuer):
		return errors.New("the login's issuer must be https")
	case o.ClientID == "" || len(o.ClientSecret) < minSecretBytes:
		return fmt.Errorf("the login needs a client id, and a client secret of at least %d characters", minSecretBytes)
	case len(o.Viewers)+len(o.Starters) == 0:
		return errors.New("the login lets nobody in: list its viewers or starters")
	}
	for _, pattern := range slices.Concat(o.Viewers, o.Starters) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is neither a name nor a pattern such as *@corp.example", pattern)
		}
	}
	return nil
}

func isLoopback(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return address.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}
