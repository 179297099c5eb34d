package ssrf

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const maxHostLength = 253

var (
	// Unlike idna.Lookup this accepts real hosts such as a_b.example and r3---sn.example.
	hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

	hostName     = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)

	errBadHost = errors.New("not a host name or an IP address")
)

// canonicalHost gives all spellings of a host one form: a lower-case ASCII name
// with no trailing dot, or an address as netip prints it. That form is what is
// matched, resolved and sent, so no later step can read the host another way.
func canonicalHost(host string) (string, error) {
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(host)
		if err != nil || addr.Zone() != "" {
			return "", errBadHost
		}
		return addr.Unmap().String(), nil
	}
	name, err := hostProfile.ToASCII(strings.ToValidUTF8(host, " "))
	name = strings.TrimSuffix(name, ".")
	if err != nil || len(name) > maxHostLength || !hostName.MatchString(name) {
		return "", errBadHost
	}
	if endsInNumber.MatchString(name) {
		return canonicalIPv4(name)
	}
	return name, nil
}

// canonicalIPv4 reads what browsers and inet_aton do: one to four decimal, octal
// or hex numbers, of which the last fills the remaining bytes.
func canonicalIPv4(name string) (string, error) {
	parts := strings.Split(name, ".")
	if len(parts) > 4 {
		return "", errBadHost
	}
	var value uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		base := 10
		if digits, isHex := strings.CutPrefix(part, "0x"); isHex {
			part, base = "0"+digits, 16
		} else if part[0] == '0' {
			base = 8
		}
		number, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return "", errBadHost
		}
		value = value<<bits | number
	}
	return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}).String(), nil
}

// hostList holds canonical hosts. One that starts with a dot stands for every
// name below it.
type hostList []string

func parseHostList(patterns []string) (hostList, error) {
	list := make(hostList, len(patterns))
	for i, pattern := range patterns {
		name, wildcard := strings.CutPrefix(pattern, "*.")
		if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") && strings.Contains(name, ":") {
			name = name[1 : len(name)-1]
		}
		host, err := canonicalHost(name)
		if err != nil {
			return nil, fmt.Errorf("%q is malformed: write example.com, *.example.com or an IP address, with no scheme, port or path", pattern)
		}
		if wildcard {
			if _, err := netip.ParseAddr(host); err == nil {
				return nil, fmt.Errorf("%q is malformed: a wildcard goes before a name, not an address", pattern)
			}
			host = "." + host
		}
		list[i] = host
	}
	return list, nil
}

func (l hostList) matches(host string) bool {
	return slices.ContainsFunc(l, func(entry string) bool {
		return host == entry || entry[0] == '.' && strings.HasSuffix(host, entry)
	})
}
