package gateway

import (
	"net/netip"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
)

type approvedHosts []protocol.Host

func parseHosts(texts []string) (approvedHosts, error) {
	hosts := make(approvedHosts, len(texts))
	for i, text := range texts {
		var err error
		if hosts[i], err = protocol.ParseHost(text); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

func (a approvedHosts) name(target protocol.Host) bool {
	return slices.ContainsFunc(a, func(host protocol.Host) bool {
		suffix, wild := strings.CutPrefix(host.Name, "*")
		return (host.Name == target.Name || wild && strings.HasSuffix(target.Name, suffix)) &&
			(host.Port == target.Port || host.Port == 0 && isWebPort(target.Port))
	})
}

// admit says whether an approved target may be reached at an address. Whoever
// owns a name chooses its address, so a local one needs the user's own word:
// the address, localhost, or the exact name with its port.
func (a approvedHosts) admit(target protocol.Host, address netip.Addr) bool {
	return !isLocal(address) || slices.Contains(a, target) ||
		a.name(protocol.Host{Name: address.String(), Port: target.Port}) ||
		address.IsLoopback() && a.name(protocol.Host{Name: "localhost", Port: target.Port})
}

// isLocal is true of every address that is not on the public internet. The
// benchmarking range 198.18.0.0/15 counts as public: proxies in fake-IP mode,
// such as Clash, answer every name from it.
func isLocal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
	}
	switch octets := address.As16(); {
	case within("64:ff9b::/96"):
		return isLocal(netip.AddrFrom4([4]byte(octets[12:])))
	case address.Is6():
		return !within("2000::/3") || within("2001::/32", "2001:db8::/32", "2002::/16")
	}
	// The last is Azure's host agent, which has a public address.
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		within("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "168.63.129.16/32")
}
