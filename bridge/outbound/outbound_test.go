package outbound

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func proxyFor(t *testing.T, variable, value, host string) (*url.URL, error) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv(variable, value)
	return Proxy()(&url.URL{Scheme: "https", Host: host})
}

func TestProxyIsReadAsPeopleWriteIt(t *testing.T) {
	for written, want := range map[string]string{
		"socks://127.0.0.1:1080/":  "socks5://127.0.0.1:1080/",
		"user:a%40b@proxy.test:80": "http://user:a%40b@proxy.test:80",
		"HTTP://[::1]:7890\r":      "http://[::1]:7890",
	} {
		for _, variable := range []string{"ALL_PROXY", "HTTPS_PROXY"} {
			proxy, err := proxyFor(t, variable, written, "model.test")
			require.NoError(t, err)
			require.NotNil(t, proxy, written)
			require.Equal(t, want, proxy.String())
		}
	}
}

func TestUnusableProxyIsNeverGoneAround(t *testing.T) {
	for _, written := range []string{"http://user:secret%zz@proxy.test", "http://user:a@secret#b@proxy.test", "socks4://proxy.test", "http://:80"} {
		_, err := proxyFor(t, "HTTPS_PROXY", written, "model.test")
		require.Error(t, err, written)
		require.NotContains(t, err.Error(), "secret")
		proxy, err := proxyFor(t, "HTTPS_PROXY", written, "localhost")
		require.NoError(t, err)
		require.Nil(t, proxy)
	}
}
