package ssrf

import (
	"net/netip"
	"slices"
)

// ranges is a set of address blocks.
type ranges []netip.Prefix

func mustRanges(blocks ...string) ranges {
	set := make(ranges, len(blocks))
	for i, block := range blocks {
		set[i] = netip.MustParsePrefix(block)
	}
	return set
}

func (r ranges) contain(addr netip.Addr) bool {
	return slices.ContainsFunc(r, func(block netip.Prefix) bool { return block.Contains(addr) })
}

var (
	// special holds what IANA's special-purpose registries do not mark globally
	// reachable, and multicast. For IPv6 it needs only the blocks in globalUnicast.
	special = mustRanges(
		"0.0.0.0/8",       // this network
		"10.0.0.0/8",      // private
		"100.64.0.0/10",   // carrier-grade NAT
		"127.0.0.0/8",     // loopback
		"169.254.0.0/16",  // link-local
		"172.16.0.0/12",   // private
		"192.0.0.0/24",    // protocol assignments
		"192.0.2.0/24",    // documentation
		"192.88.99.0/24",  // former 6to4 relays
		"192.168.0.0/16",  // private
		"198.18.0.0/15",   // benchmarking
		"198.51.100.0/24", // documentation
		"203.0.113.0/24",  // documentation
		"224.0.0.0/4",     // multicast
		"240.0.0.0/4",     // reserved, and broadcast
		"2001::/23",       // protocol assignments
		"2001:db8::/32",   // documentation
		"3fff::/20",       // documentation
	)

	// reachable holds the exceptions inside special. The registries also except
	// the PCP, TURN and DNS-SD anycast addresses, which are left out because the
	// caller's own router may answer them.
	reachable = mustRanges(
		"2001::/32",       // Teredo, judged by what it carries
		"2001:3::/32",     // AMT
		"2001:4:112::/48", // AS112
		"2001:20::/28",    // ORCHIDv2
		"2001:30::/28",    // drone identifiers
	)

	// metadata holds the addresses where clouds hand out credentials. Link-local
	// space is taken whole, since vendors keep adding services to it.
	metadata = mustRanges(
		"169.254.0.0/16",
		"fe80::/10",
		"100.96.0.96/32",         // Volcengine
		"100.100.100.200/32",     // Alibaba
		"168.63.129.16/32",       // Azure, in public space
		"192.0.0.192/32",         // Oracle Classic
		"fd00:42::42/128",        // Scaleway
		"fd00:c1::a9fe:a9fe/128", // Oracle
		"fd00:ec2::/64",          // AWS
		"fd00:a9fe:a9fe::1/128",  // Linode
		"fd20:ce::254/128",       // Google
	)

	globalUnicast = netip.MustParsePrefix("2000::/3")

	// ipv4Aliases are the compatible and NAT64 prefixes. An address in them
	// stands for the IPv4 address in its last four bytes.
	ipv4Aliases = mustRanges("::/96", "64:ff9b::/96")
	translated  = netip.MustParsePrefix("::ffff:0:0:0/96")
	localNAT64  = netip.MustParsePrefix("64:ff9b:1::/48")
	sixToFour   = netip.MustParsePrefix("2002::/16")
	teredo      = netip.MustParsePrefix("2001::/32")
)

// IsPublic reports whether addr is a unicast address on the public internet,
// going by IANA's special-purpose registries. An IPv6 address that carries IPv4
// (mapped, compatible, NAT64, 6to4, Teredo, ISATAP) is public only if all that it
// carries is. Cloud metadata addresses, anycast addresses of the local router,
// addresses with a zone and the zero Addr are not public.
func IsPublic(addr netip.Addr) bool {
	if !addr.IsValid() || addr.Zone() != "" {
		return false
	}
	addr = addr.Unmap()
	if metadata.contain(addr) || special.contain(addr) && !reachable.contain(addr) {
		return false
	}
	if addr.Is4() {
		return true
	}
	if !globalUnicast.Contains(addr) && !ipv4Aliases.contain(addr) {
		return false
	}
	return !slices.ContainsFunc(carriedIPv4(addr), func(inner netip.Addr) bool { return !IsPublic(inner) })
}

func isMetadata(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	return metadata.contain(addr) || slices.ContainsFunc(carriedIPv4(addr), metadata.contain)
}

// carriedIPv4 lists the IPv4 addresses that a tunnel or a translator might send
// a packet for addr to.
func carriedIPv4(addr netip.Addr) []netip.Addr {
	b := addr.As16()
	at := func(i, j, k, l int) netip.Addr { return netip.AddrFrom4([4]byte{b[i], b[j], b[k], b[l]}) }
	last := at(12, 13, 14, 15)

	var carried []netip.Addr
	switch {
	case ipv4Aliases.contain(addr), translated.Contains(addr):
		carried = append(carried, last)
	case localNAT64.Contains(addr):
		// The network picks a prefix of 48, 56, 64 or 96 bits, and byte 8 is skipped.
		carried = append(carried, at(6, 7, 9, 10), at(7, 9, 10, 11), at(9, 10, 11, 12), last)
	case sixToFour.Contains(addr):
		carried = append(carried, at(2, 3, 4, 5))
	case teredo.Contains(addr):
		client := netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]})
		carried = append(carried, at(4, 5, 6, 7), client)
	}
	// ISATAP marks the interface identifier, under any prefix. Two bits are flags.
	if b[8]&^3 == 0 && b[9] == 0 && b[10] == 0x5e && b[11] == 0xfe {
		carried = append(carried, last)
	}
	return carried
}
