package gateway

import (
	"crypto/tls"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func TestTroubleWithTheUsersProxyOrAuthorityIsNamed(t *testing.T) {
	refusing := httptest.NewUnstartedServer(answering(http.StatusProxyAuthRequired, ""))
	refusing.EnableHTTP2, refusing.TLS, refusing.Config.ErrorLog = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, silent()
	refusing.StartTLS()
	defer refusing.Close()
	folder := t.TempDir()
	testkit.WriteFiles(t, folder, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: refusing.Certificate().Raw}))})
	gone := httptest.NewServer(nil)
	gone.Close()

	for name, c := range map[string]struct{ proxy, authority, message, remedy string }{
		"a refusal by a proxy that also speaks HTTP/2": {refusing.URL, "ca.pem", "your proxy answered 407", "HTTPS_PROXY"},
		"an authority's file that is missing":          {refusing.URL, "missing.pem", "certificate", "NODE_EXTRA_CA_CERTS"},
		"a proxy that is not running":                  {strings.Replace(gone.URL, "//", "//user:secret@", 1), "", "connection refused", "HTTPS_PROXY"},
		"a SOCKS proxy that is not running":            {strings.Replace(gone.URL, "http", "socks5", 1), "", "connection refused", "HTTPS_PROXY"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HTTPS_PROXY", c.proxy)
			t.Setenv("NO_PROXY", "direct.test")
			t.Setenv("NODE_EXTRA_CA_CERTS", filepath.Join(folder, c.authority))
			gateway := serve(t, Config{Wire: protocol.WireChat, BaseURL: "https://model.test"})
			require.NotContains(t, gateway.post(chatPath, "{}").body, "secret")
			gateway.Close()
			require.Contains(t, gateway.Failure().Message, c.message)
			require.Contains(t, gateway.Failure().Remedy, c.remedy)
		})
	}
}
