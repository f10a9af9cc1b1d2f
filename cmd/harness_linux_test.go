package cmd_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
)

// On macOS, Homebrew's Node is found whatever the environment says.
func TestNodeIsDownloadedOnlyWhenSomeoneSaysSo(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	defer mirror.Close()
	empty := t.TempDir()
	r := rig.New(t)
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "MISE_DATA_DIR", "ASDF_DATA_DIR"} {
		r.Env = append(r.Env, name+"="+empty)
	}
	r.Env = append(r.Env, "KAIWU_NODE_MIRROR="+mirror.URL)

	require.Contains(t, refusedWith(r, protocol.ProblemNodeMissing, "harness", "install", "dsh"), "--node")
	atTerminal(r, "harness", "install", "dsh").answer("Download the official Node", "").exits(1)
	require.Zero(t, requests.Load())

	atTerminal(r, "harness", "install", "dsh").answer("Download the official Node", "y").expect("404").exits(1)
	require.NotZero(t, requests.Load())
}
