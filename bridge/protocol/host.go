package protocol

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Host is one element of Terms.Network.
type Host struct {
	// Name is a lower-case name, *. and such a name, or an address.
	Name string
	// Port is 0 for ports 80 and 443.
	Port uint16
}

// ParseHost reads host, host:port or *.example.com.
func ParseHost(text string) (Host, error) {
	invalid := fmt.Errorf("%.100q is not a host: write one as example.com, example.com:8443 or *.example.com", text)
	host := Host{Name: strings.TrimSpace(text)}
	if name, port, err := net.SplitHostPort(host.Name); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, invalid
		}
		host = Host{name, uint16(number)}
	}
	if address, err := netip.ParseAddr(strings.Trim(host.Name, "[]")); err == nil && address.Zone() == "" {
		host.Name = address.Unmap().String()
		return host, nil
	}
	name, wild := strings.CutPrefix(strings.TrimSuffix(host.Name, "."), "*.")
	profile := idna.New(idna.MapForLookup(), idna.VerifyDNSLength(true), idna.CheckHyphens(false))
	name, err := profile.ToASCII(name)
	// A name that ends in a number is an address in disguise, such as 127.1.
	last := name[strings.LastIndex(name, ".")+1:]
	if _, notNumber := strconv.ParseUint(last, 0, 64); err != nil || notNumber == nil || last == "" || !utf8.ValidString(text) {
		return Host{}, invalid
	}
	if host.Name = name; wild {
		host.Name = "*." + name
	}
	return host, nil
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port)))
}
