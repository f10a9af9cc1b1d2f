package bridge

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"

	"kaiwu/bridge/gateway"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
)

// forwardLoopback returns a port for each approved port of the host's loopback.
// No program asks a proxy for localhost, so the bridge asks on its behalf.
func forwardLoopback(home protocol.Home, approved []string, proxy *sandbox.Port) []*sandbox.Port {
	// A sandbox has no right to listen below this.
	const firstFreePort = 1024
	var ports []*sandbox.Port
	taken := map[uint16]bool{modelPort: true, proxyPort: true}
	for _, text := range approved {
		host, err := protocol.ParseHost(text)
		if err != nil || host.Name != "localhost" && host.Name != "127.0.0.1" || host.Port < firstFreePort || taken[host.Port] {
			continue
		}
		// On macOS such a port is reached with no gateway in between.
		if gateway.IsAPIPort(home, host.Port) {
			continue
		}
		port := sandbox.PortAt(int(host.Port))
		ports, taken[host.Port] = append(ports, port), true
		go func() {
			for {
				conn, err := port.Accept()
				if err != nil {
					return
				}
				go tunnel(conn, host, proxy)
			}
		}()
	}
	return ports
}

func tunnel(inside net.Conn, host protocol.Host, proxy *sandbox.Port) {
	defer inside.Close()
	outside, err := proxy.Dial()
	if err != nil {
		return
	}
	defer outside.Close()
	fmt.Fprintf(outside, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", host)
	reader := bufio.NewReader(outside)
	response, err := http.ReadResponse(reader, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // The body is the tunnel.
	if err != nil || response.StatusCode != http.StatusOK {
		return
	}
	go func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.CloseWrite()
	}()
	_, _ = io.Copy(inside, reader)
}
