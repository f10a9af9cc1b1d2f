// Package outbound holds the user's own proxy and CA settings, which every
// connection of the bridge to the outside honours.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

var (
	errUnusableProxy = errors.New("your proxy's address is no http, https or socks5 URL, or its password is not percent-encoded")
	errProxyAnswered = errors.New("your proxy answered")
)

// unusable stands for a setting that cannot be read. Go would connect directly.
const unusable = "unusable://proxy"

// Proxy returns the function that picks the user's proxy for a URL, or nil for
// a direct connection.
func Proxy() func(*url.URL) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	config.HTTPProxy, config.HTTPSProxy = proxyURL(cmp.Or(config.HTTPProxy, all)), proxyURL(cmp.Or(config.HTTPSProxy, all))
	pick := config.ProxyFunc()
	return func(target *url.URL) (*url.URL, error) {
		proxy, err := pick(target)
		if proxy != nil && proxy.String() == unusable {
			return nil, errUnusableProxy
		}
		return proxy, err
	}
}

func proxyURL(setting string) string {
	if setting = strings.TrimSpace(setting); setting == "" {
		return ""
	} else if !strings.Contains(setting, "://") {
		setting = "http://" + setting
	}
	proxy, err := url.Parse(setting)
	// An @ after the host means that a part of the password was taken for the host.
	if err != nil || proxy.Hostname() == "" || strings.Contains(proxy.Path+proxy.RawQuery+proxy.Fragment, "@") {
		return unusable
	}
	switch proxy.Scheme {
	case "socks": // As GNOME writes it.
		proxy.Scheme = "socks5"
	case "http", "https", "socks5", "socks5h":
	default:
		return unusable
	}
	return proxy.String()
}

// CheckTunnel reads the proxy's answer to CONNECT.
func CheckTunnel(answer *http.Response) error {
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%w %s", errProxyAnswered, answer.Status)
	}
	return nil
}

// Remedy is the way out of an error that these settings can mend, or empty.
func Remedy(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "Check the harness's base URL. If your network has its own certificate authority, set NODE_EXTRA_CA_CERTS to the full path of its PEM file and start KAIWU again. Then retry."
	}
	dial, _ := errors.AsType[*net.OpError](err)
	if errors.Is(err, errUnusableProxy) || errors.Is(err, errProxyAnswered) || dial != nil && (dial.Op == "proxyconnect" || dial.Op == "socks connect") {
		return "Check your proxy, then retry. If you change HTTPS_PROXY, ALL_PROXY or NO_PROXY, start KAIWU again first."
	}
	return ""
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
	// Go would agree on HTTP/2 with a proxy behind TLS, and then not speak it.
	secureProxy := slices.ContainsFunc([]string{"http", "https"}, func(scheme string) bool {
		through, _ := proxy(&url.URL{Scheme: scheme, Host: "any.invalid"})
		return through != nil && through.Scheme == "https"
	})
	return &http.Transport{
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, answer *http.Response) error {
			return CheckTunnel(answer)
		},

		Proxy:           func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:     (&net.Dialer{Timeout: DialTimeout}).DialContext,
		TLSClientConfig: TLS(), TLSHandshakeTimeout: DialTimeout, ForceAttemptHTTP2: !secureProxy,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute,
	}
}
