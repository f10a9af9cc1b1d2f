package outbound

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGNOMEsSOCKSProxyIsSOCKS5(t *testing.T) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("ALL_PROXY", "socks://127.0.0.1:1080/")
	proxy, err := Proxy()(&url.URL{Scheme: "https", Host: "example.com"})
	require.NoError(t, err)
	require.Equal(t, "socks5://127.0.0.1:1080/", proxy.String())
}
