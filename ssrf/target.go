package ssrf

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxURLBytes = 8 << 10

var (
	percentSign   = regexp.MustCompile(`%([0-9a-fA-F]{2})?`)
	unsafeInQuery = regexp.MustCompile(`[^!-~]|["<>]`)
)

// origin is the unit of trust for the policy's headers.
type origin struct {
	scheme string
	host   string
	port   int
}

// target is a URL that passed every check that needs no network.
type target struct {
	origin
	url *url.URL
}

// checkURL applies the rules on scheme, credentials, port and host. For a
// redirect, from is the target that sent it.
func (c *Client) checkURL(raw string, from *target) (*target, error) {
	u, err := parseURL(raw)
	if err != nil {
		return nil, err
	}
	if from != nil {
		u = from.url.ResolveReference(u)
	}
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, permanent("only http and https URLs are allowed", nil)
	case u.Scheme == "http" && c.policy.HTTPSOnly:
		return nil, permanent("only https URLs are allowed", nil)
	case u.Scheme == "http" && from != nil && from.scheme == "https":
		return nil, permanent("a step down from https to http is not allowed", nil)
	case u.User != nil:
		return nil, permanent("credentials in the URL are not allowed", nil)
	}

	port := defaultPort(u.Scheme)
	if u.Port() != "" {
		number, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return nil, permanent("the URL's port is not valid", err)
		}
		port = int(number)
	}
	if !slices.Contains(c.policy.Ports, port) {
		return nil, permanent(fmt.Sprintf("port %d is not allowed", port), nil)
	}

	host, err := canonicalHost(u.Hostname())
	if err != nil {
		return nil, permanent("the URL's host is missing or not valid", fmt.Errorf("%q is %w", u.Hostname(), err))
	}
	if c.denied.matches(host) || len(c.allowed) > 0 && !c.allowed.matches(host) {
		return nil, permanent(hostNotAllowed, fmt.Errorf("%s is denied, or not on the allow list", host))
	}
	return newTarget(origin{u.Scheme, host, port}, u), nil
}

// parseURL forgives what browsers do: space around the URL, and a percent sign
// that starts no escape.
func parseURL(raw string) (*url.URL, error) {
	if len(raw) > maxURLBytes {
		return nil, permanent(fmt.Sprintf("the URL is longer than %d bytes", maxURLBytes), nil)
	}
	u, err := url.Parse(percentSign.ReplaceAllStringFunc(strings.TrimSpace(raw), func(escape string) string {
		if escape == "%" {
			return "%25"
		}
		return escape
	}))
	if err != nil {
		return nil, permanent("the URL is malformed", err)
	}
	return u, nil
}

// newTarget builds the URL anew from the checked parts.
func newTarget(o origin, u *url.URL) *target {
	authority := net.JoinHostPort(o.host, strconv.Itoa(o.port))
	return &target{origin: o, url: &url.URL{
		Scheme:  o.scheme,
		Host:    strings.TrimSuffix(authority, ":"+strconv.Itoa(defaultPort(o.scheme))),
		Path:    u.Path,
		RawPath: u.RawPath,
		// net/http writes the query as it stands, and a space would split the request line.
		RawQuery:   unsafeInQuery.ReplaceAllStringFunc(u.RawQuery, url.PathEscape),
		ForceQuery: u.ForceQuery,
	}}
}

func defaultPort(scheme string) int {
	if scheme == "https" {
		return 443
	}
	return 80
}
