package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"kaiwu/bridge/protocol"
)

// refusal is the guard's answer, as against a network's failure.
type refusal string

func (r refusal) Error() string { return string(r) }

func (g *Gateway) serveProxy(w http.ResponseWriter, r *http.Request) {
	tunnels := r.Method == http.MethodConnect
	target, err := protocol.ParseHost(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80")))
	if err != nil || strings.HasPrefix(target.Name, "*") || !tunnels && r.URL.Scheme != "http" {
		http.Error(w, "KAIWU's proxy takes CONNECT host:port, or a request for an http:// URL.", http.StatusBadRequest)
		return
	}
	unreachable := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, fmt.Sprintf("KAIWU cannot reach %s: %v", target, err), http.StatusBadGateway)
	}
	way, err := g.findWay(r.Context(), target, tunnels)
	if reason, refused := errors.AsType[refusal](err); refused {
		http.Error(w, fmt.Sprintf("KAIWU refused %s: %s.", target, reason), http.StatusForbidden)
		return
	}
	if err == nil && tunnels {
		err = g.tunnel(w, r, way)
	}
	if err != nil {
		unreachable(w, r, err)
	} else if !tunnels {
		proxy := httputil.ReverseProxy{
			Rewrite: func(request *httputil.ProxyRequest) {
				request.Out.URL.Host, request.Out.URL.RawQuery = target.String(), request.In.URL.RawQuery
			},
			Transport: g.network.transportFor(way), FlushInterval: -1, ErrorLog: silent(), ErrorHandler: unreachable,
		}
		proxy.ServeHTTP(w, r)
	}
}

// findWay is the guard. Only the addresses that it returns are dialled, so a
// name cannot answer one thing to the check and another to the connection.
func (g *Gateway) findWay(ctx context.Context, target protocol.Host, tunnels bool) (way, error) {
	literal, _ := netip.ParseAddr(target.Name)
	if (target.Name == "localhost" || isThisMachine(literal)) && IsAPIPort(g.config.Home, target.Port) {
		return way{}, errOwnAPI
	}
	// A name that is not approved is not even looked up: DNS can carry data out.
	if !g.hosts.name(target) {
		if isWebPort(target.Port) {
			target.Port = 0
		}
		g.noteRefusal(target.String())
		return way{}, refusal("it is not among the approved hosts")
	}
	through, err := g.network.proxyFor(target, tunnels)
	if err != nil {
		return way{}, err
	}
	addresses, err := g.network.lookUp(ctx, target.Name)
	// Behind a proxy, it may be the proxy alone that can resolve names.
	if err != nil && through == nil {
		return way{}, err
	}
	// A proxy resolves the name again, and may run on this machine.
	if (through != nil || slices.ContainsFunc(addresses, isThisMachine)) && IsAPIPort(g.config.Home, target.Port) {
		return way{}, errOwnAPI
	}
	admitted := slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return !g.hosts.admit(target, address) })
	if len(admitted) < len(addresses) && (len(admitted) == 0 || through != nil) {
		g.noteRefusal(target.String())
		return way{}, refusal("it has a local or private address, so it must be approved together with its port")
	}
	return way{target: target, addresses: admitted, through: through}, nil
}

const errOwnAPI = refusal("that is KAIWU's own API")

func isThisMachine(address netip.Addr) bool { return address.IsLoopback() || address.IsUnspecified() }

// IsAPIPort reads the file each time, since the app may start or move during
// an attempt. While the file is unreadable, any port may be the API's.
func IsAPIPort(home protocol.Home, port uint16) bool {
	text, err := os.ReadFile(home.APIFile())
	if home == "" || errors.Is(err, fs.ErrNotExist) {
		return false
	}
	api, err := url.Parse(gjson.GetBytes(text, "url").String())
	return err != nil || !gjson.ValidBytes(text) || api.Port() == strconv.Itoa(int(port))
}

func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request, way way) error {
	server, err := g.network.connect(r.Context(), way)
	if err != nil {
		return err
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(g.closed, func() { _, _ = client.Close(), server.Close() })()
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = server.Write(early)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		pour(server, client)
	}()
	pour(client, server)
	<-sent
	return nil
}

// pour passes on the end of the data too, and leaves the other direction open.
func pour(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, can := to.(interface{ CloseWrite() error }); can && err == nil {
		_ = half.CloseWrite()
	} else {
		_ = to.Close()
	}
}
