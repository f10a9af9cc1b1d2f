package protocol_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func TestHostHasOneSpelling(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Example.COM.": "example.com", "example.com:8443": "example.com:8443", "*.example.com": "*.example.com",
		"例子.example": "xn--fsqu00a.example", "[::1]:80": "[::1]:80", "[::ffff:10.0.0.1]": "10.0.0.1", "r3---sn.example": "r3---sn.example",
	} {
		host, err := protocol.ParseHost(text)
		require.NoError(t, err, text)
		require.Equal(t, want, host.String())
	}
	for _, text := range []string{"", "*", "*.", "a.*.com", "https://example.com", "example.com/x", "a b", "a:0", "a:65536", "a..b", "127.1", "0x7f000001", "*.0.0.1"} {
		_, err := protocol.ParseHost(text)
		require.ErrorContains(t, err, "is not a host", text)
	}
}

func FuzzHostSurvivesItsOwnSpelling(f *testing.F) {
	f.Add("*.Example.com:443")
	f.Add("[::1]")
	f.Add("\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if host, err := protocol.ParseHost(text); err == nil {
			again, err := protocol.ParseHost(host.String())
			require.NoError(t, err)
			require.Equal(t, host, again)
		}
	})
}
