package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/proxy"

	"kaiwu/bridge/outbound"
	"kaiwu/bridge/protocol"
)

// network makes the gateway's connections.
type network struct {
	proxy   func(*url.URL) (*url.URL, error)
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// modelTransport waits for its first use: loading certificates takes time.
	modelTransport func() *http.Transport
	used           atomic.Bool
}

// way is how to reach a target that the guard has passed.
type way struct {
	target    protocol.Host
	addresses []netip.Addr
	// through is the user's own proxy, if one applies.
	through *url.URL
}

func newNetwork() *network {
	n := &network{proxy: outbound.Proxy(), resolve: net.DefaultResolver.LookupNetIP}
	n.modelTransport = sync.OnceValue(func() *http.Transport {
		n.used.Store(true)
		return outbound.Transport()
	})
	return n
}

func (n *network) close() {
	if n.used.Load() {
		n.modelTransport().CloseIdleConnections()
	}
}

func (n *network) proxyFor(target protocol.Host, tunnels bool) (*url.URL, error) {
	if tunnels {
		return n.proxy(&url.URL{Scheme: "https", Host: target.String()})
	}
	return n.proxy(&url.URL{Scheme: "http", Host: target.String()})
}

func (n *network) lookUp(ctx context.Context, name string) ([]netip.Addr, error) {
	addresses, err := n.resolve(ctx, "ip", name)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	return addresses, err
}

// transportFor serves one plain HTTP request.
func (n *network) transportFor(way way) *http.Transport {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	if way.through != nil {
		transport.Proxy, transport.TLSClientConfig = http.ProxyURL(way.through), n.tlsFor(way.through)
	} else {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return n.connect(ctx, way) }
	}
	return transport
}

func (n *network) tlsFor(server *url.URL) *tls.Config {
	return &tls.Config{RootCAs: n.modelTransport().TLSClientConfig.RootCAs, ServerName: server.Hostname(), MinVersion: tls.VersionTLS12}
}

func (n *network) connect(ctx context.Context, way way) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, outbound.DialTimeout)
	defer cancel()
	switch {
	case way.through == nil:
		return dialAny(ctx, way)
	case strings.HasPrefix(way.through.Scheme, "socks"):
		dialer, err := proxy.FromURL(way.through, proxy.Direct)
		if socks, is := dialer.(proxy.ContextDialer); is {
			return socks.DialContext(ctx, "tcp", way.target.String())
		}
		return nil, err
	default:
		return n.connectThrough(ctx, way)
	}
}

// dialAny gives each address a short start on the next, so that a dead IPv6
// route costs no timeout.
func dialAny(ctx context.Context, way way) (net.Conn, error) {
	const headStart = 300 * time.Millisecond
	type result struct {
		conn net.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan result)
	last := result{err: fmt.Errorf("%s has no address", way.target.Name)}
	for started, ended := 0, 0; ended < len(way.addresses) && last.conn == nil && ctx.Err() == nil; {
		if started < len(way.addresses) {
			address := netip.AddrPortFrom(way.addresses[started], way.target.Port)
			started++
			go func() {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
				select {
				case results <- result{conn, err}:
				case <-ctx.Done():
					if err == nil {
						_ = conn.Close()
					}
				}
			}()
		}
		select {
		case last = <-results:
			ended++
		case <-time.After(headStart):
			last.err = cmp.Or(ctx.Err(), last.err)
		}
	}
	return last.conn, last.err
}

func (n *network) connectThrough(ctx context.Context, way way) (net.Conn, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if way.through.Scheme == "https" {
		dial, port = (&tls.Dialer{Config: n.tlsFor(way.through)}).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(way.through.Hostname(), cmp.Or(way.through.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: way.target.String()}, Host: way.target.String(), Header: http.Header{}}
	if user := way.through.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	// A failed write shows as a failed read.
	_ = request.Write(conn)
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err == nil {
		err = outbound.CheckTunnel(response)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return readAhead{conn, reader}, nil
}

// readAhead keeps what a server said first, right behind the proxy's answer.
type readAhead struct {
	net.Conn
	reader io.Reader
}

func (r readAhead) Read(into []byte) (int, error) { return r.reader.Read(into) }
