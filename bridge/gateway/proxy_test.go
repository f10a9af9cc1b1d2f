package gateway

import (
	"bufio"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

// resolveToLoopback keeps every test off the network: each name is this machine.
func resolveToLoopback(g *Gateway) {
	g.network.proxy = func(*url.URL) (*url.URL, error) { return nil, nil }
	g.network.resolve = func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
}

func portOf(serverURL string) string { return serverURL[strings.LastIndex(serverURL, ":"):] }

// fetch asks for host's page through the proxy route, plainly or in a tunnel.
func (s served) fetch(host string, tunnel bool) answer {
	conn, err := net.Dial("tcp", s.proxyPlace)
	require.NoError(s.t, err)
	defer conn.Close()
	reader := bufio.NewReader(conn)
	exchange := func(method, target string) answer {
		fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: %s\r\n\r\n", method, target, host)
		response, err := http.ReadResponse(reader, nil)
		require.NoError(s.t, err)
		if method == http.MethodConnect && response.StatusCode == http.StatusOK {
			return answer{status: response.StatusCode}
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(s.t, err)
		return answer{status: response.StatusCode, body: string(body)}
	}
	if !tunnel {
		return exchange(http.MethodGet, "http://"+host+"/")
	}
	if opened := exchange(http.MethodConnect, host); opened.status != http.StatusOK {
		return opened
	}
	return exchange(http.MethodGet, "/")
}

func TestOnlyApprovedHostsAreReached(t *testing.T) {
	t.Parallel()
	port := portOf(upstream(t, answering(http.StatusOK, "the page")))
	for _, test := range []struct{ approved, asked, want string }{
		{"", "127.0.0.1:PORT", "not among the approved hosts"},
		{"127.0.0.1", "127.0.0.1:PORT", "not among the approved hosts"},
		{"mirror.test:PORT", "a.mirror.test:PORT", "not among the approved hosts"},
		{"*.mirror.test:PORT", "evilmirror.test:PORT", "not among the approved hosts"},
		{"*.mirror.test:PORT", "a.mirror.test:PORT", "local or private address"},
		{"127.0.0.1:PORT", "127.0.0.1:PORT", "the page"},
		{"localhost:PORT", "LOCALHOST.:PORT", "the page"},
		{"mirror.test:PORT", "mirror.test:PORT", "the page"},
		{"*.mirror.test:PORT 127.0.0.1:PORT", "a.mirror.test:PORT", "the page"},
	} {
		gateway := serve(t, Config{Hosts: strings.Fields(strings.ReplaceAll(test.approved, ":PORT", port))}, resolveToLoopback)
		asked := strings.ReplaceAll(test.asked, ":PORT", port)
		for _, tunnel := range []bool{false, true} {
			require.Contains(t, gateway.fetch(asked, tunnel).body, test.want, test)
		}
		if test.want == "the page" {
			require.Empty(t, gateway.RefusedHosts())
		} else {
			require.Equal(t, []string{asked}, gateway.RefusedHosts())
		}
	}
}

func TestOwnAPIIsRefusedWheneverItAppears(t *testing.T) {
	t.Parallel()
	api := upstream(t, answering(http.StatusOK, "the page"))
	hosts := []string{"127.0.0.1" + portOf(api), "localhost" + portOf(api), "alias.test" + portOf(api)}
	home := protocol.Home(t.TempDir())
	gateway := serve(t, Config{Hosts: hosts, Home: home}, resolveToLoopback)
	require.Equal(t, "the page", gateway.fetch(hosts[0], true).body)

	for _, content := range []string{`{"url":"` + api + `","pid":1}`, `{"url":"ht`} {
		require.NoError(t, os.WriteFile(home.APIFile(), []byte(content), 0o600))
		for _, host := range hosts {
			require.Contains(t, gateway.fetch(host, true).body, "KAIWU's own API")
			require.Contains(t, gateway.fetch(host, false).body, "KAIWU's own API")
		}
	}
	require.Empty(t, gateway.RefusedHosts(), "no approval would help")
}

func TestRefusedHostsAreBoundedAndNeverLookedUp(t *testing.T) {
	t.Parallel()
	gateway := serve(t, Config{}, func(g *Gateway) {
		g.network.resolve = func(context.Context, string, string) ([]netip.Addr, error) {
			t.Error("a refused name was looked up")
			return nil, errors.ErrUnsupported
		}
	})
	for i := range maxRefusedHosts + 5 {
		require.Equal(t, http.StatusForbidden, gateway.fetch(fmt.Sprintf("h%d.test:443", i), true).status)
	}
	require.Len(t, gateway.RefusedHosts(), maxRefusedHosts)
	require.Equal(t, "h0.test", gateway.RefusedHosts()[0])
}

func TestLocalAddressNeedsTheUsersOwnWord(t *testing.T) {
	t.Parallel()
	hosts, target := approvedHosts{{Name: "example.com"}}, protocol.Host{Name: "example.com", Port: 443}
	require.True(t, hosts.name(target))
	for _, local := range strings.Fields(`127.0.0.2 0.0.0.0 0.1.2.3 10.0.0.1 172.31.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
		192.0.0.192 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::127.0.0.1 fe80::1%eth0 fd00:ec2::254 ff02::1 64:ff9b::a00:1 2002:a00:1::`) {
		require.False(t, hosts.admit(target, netip.MustParseAddr(local)), local)
	}
	for _, public := range strings.Fields("93.184.216.34 172.32.0.1 198.18.0.7 2606:4700::1 64:ff9b::5db8:d822") {
		require.True(t, hosts.admit(target, netip.MustParseAddr(public)), public)
	}
}

func TestUsersProxyAndAuthorityServeBothRoutes(t *testing.T) {
	// Its certificate is for example.com, which only the proxy below "resolves".
	provider := httptest.NewTLSServer(answering(http.StatusOK, "the reply"))
	defer provider.Close()
	page := upstream(t, answering(http.StatusOK, "the page"))
	corporate := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		behind, known := map[string]string{"example.com:443": provider.URL, "mirror.test:80": page}[r.Host]
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwYXNz":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect || !known:
			fmt.Fprint(w, "proxied ", r.Host)
		default:
			server, _ := net.Dial("tcp", "127.0.0.1"+portOf(behind))
			client, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go pour(server, client)
			pour(client, server)
		}
	})
	authority := filepath.Join(t.TempDir(), "ca.pem")
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: provider.Certificate().Raw}))
	asNotepadSavesIt := "\ufeff" + strings.ReplaceAll(certificate, "\n", "\r\n")
	require.NoError(t, os.WriteFile(authority, []byte(asNotepadSavesIt), 0o600))
	proxyURL := strings.Replace(corporate, "//", "//user:pass@", 1)
	for name, value := range map[string]string{"HTTPS_PROXY": proxyURL, "HTTP_PROXY": proxyURL, "NO_PROXY": "direct.test", "NODE_EXTRA_CA_CERTS": authority} {
		t.Setenv(name, value)
	}
	direct := "direct.test" + portOf(page)
	gateway := serve(t, Config{Wire: protocol.WireChat, BaseURL: "https://example.com", Hosts: []string{"mirror.test", "inside.test", direct}}, func(g *Gateway) {
		g.network.resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
			if name == "mirror.test" {
				return nil, errors.New("no such host")
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		}
	})

	require.Equal(t, "the reply", gateway.post(chatPath, "{}").body)
	require.Equal(t, "the page", gateway.fetch("mirror.test:80", true).body)
	require.Equal(t, "proxied mirror.test", gateway.fetch("mirror.test", false).body)
	require.Equal(t, "the page", gateway.fetch(direct, false).body)
	require.Contains(t, gateway.fetch("inside.test", false).body, "local or private address")
}
