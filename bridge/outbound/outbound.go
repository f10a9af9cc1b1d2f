// Package outbound holds the user's own proxy and CA settings, which every
// connection of the bridge to the outside honours.
package outbound

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Proxy returns the function that picks the user's proxy for a URL, or nil for
// a direct connection.
func Proxy() func(*url.URL) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	// GNOME writes this scheme, which Go would take for an HTTP proxy's.
	if address, found := strings.CutPrefix(all, "socks://"); found {
		all = "socks5://" + address
	}
	config.HTTPProxy, config.HTTPSProxy = cmp.Or(config.HTTPProxy, all), cmp.Or(config.HTTPSProxy, all)
	return config.ProxyFunc()
}

// TLS trusts the system's authorities and the user's own. Go reads
// SSL_CERT_FILE by itself only on Linux, and NODE_EXTRA_CA_CERTS nowhere.
func TLS() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		certificates, err := os.ReadFile(os.Getenv(variable))
		if err != nil {
			continue
		}
		if config.RootCAs == nil {
			system, _ := x509.SystemCertPool()
			config.RootCAs = cmp.Or(system, x509.NewCertPool())
		}
		config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(certificates, []byte("\ufeff")))
	}
	return config
}

// DialTimeout bounds making a connection. A model may think for much longer.
const DialTimeout = 30 * time.Second

// Transport honours both settings.
func Transport() *http.Transport {
	proxy := Proxy()
	return &http.Transport{
		Proxy:           func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:     (&net.Dialer{Timeout: DialTimeout}).DialContext,
		TLSClientConfig: TLS(), TLSHandshakeTimeout: DialTimeout, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute,
	}
}
