package runtimes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func nodeScript(version string) string { return "#!/bin/sh\necho v" + version + "\n" }

// withoutSystemNode hides the Homebrew of the developer's machine.
func withoutSystemNode(t *testing.T) {
	before := homebrewPrefixes
	homebrewPrefixes = nil
	t.Cleanup(func() { homebrewPrefixes = before })
}

func TestFirstSuitableNodeIsFound(t *testing.T) {
	home := emptyHome(t)
	withoutSystemNode(t)
	t.Setenv("PATH", home+"/shims:"+home+"/old/bin:"+home+"/bin")
	put := func(folder, version string) string {
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, os.WriteFile(folder+"/node", []byte(nodeScript(version)), 0o755))
		return folder + "/node"
	}
	put(home+"/shims", "24.0.0")
	put(home+"/old/bin", "22.18.0")
	put(home+"/.nvm/versions/node/v23.11.0/bin", "23.11.0")

	_, err := FindNode(t.Context())
	var problem *protocol.Problem
	require.ErrorAs(t, err, &problem)
	require.Equal(t, protocol.ProblemNodeMissing, problem.Code)
	require.Contains(t, problem.Message, "22.18.0 at "+home+"/old/bin/node, 23.11.0 at")

	own, err := ownNodeDir()
	require.NoError(t, err)
	for _, better := range []string{home + "/.volta/tools/image/node/22.19.0/bin", home + "/.nvm/versions/node/v22.19.0/bin", home + "/bin", own + "/bin"} {
		want := Node{Path: put(better, "22.19.0"), Version: "22.19.0"}
		node, err := FindNode(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, node)
	}
}

func TestNodeIsInstalledOnlyIfItMatchesItsChecksum(t *testing.T) {
	emptyHome(t)
	name := fmt.Sprintf("node-v24.1.0-%s-%s", runtime.GOOS, nodeCPU())
	official := tarball(t, map[string]string{name + "/bin/node": nodeScript("24.1.0")})
	mirror := t.TempDir()
	publish := func(path string, content []byte) {
		require.NoError(t, os.MkdirAll(filepath.Dir(mirror+path), 0o755))
		require.NoError(t, os.WriteFile(mirror+path, content, 0o644))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(mirror)))
	defer server.Close()
	t.Setenv("KAIWU_NODE_MIRROR", server.URL+"/")
	own, err := ownNodeDir()
	require.NoError(t, err)

	_, err = downloadNode(t.Context(), ignoreProgress)
	require.ErrorContains(t, err, "SHASUMS256.txt answered 404")

	publish("/latest-v24.x/SHASUMS256.txt", fmt.Appendf(nil, "%s  %s.tar.xz\r\n%s  %[2]s.tar.gz\r\n", strings.Repeat("0", 64), name, protocol.Hash(official)))
	publish("/v24.1.0/"+name+".tar.gz", tarball(t, map[string]string{name + "/bin/node": nodeScript("24.6.6")}))
	_, err = downloadNode(t.Context(), ignoreProgress)
	require.ErrorContains(t, err, "does not match its checksum")
	require.NoDirExists(t, own)

	publish("/v24.1.0/"+name+".tar.gz", official)
	node, err := downloadNode(t.Context(), ignoreProgress)
	require.NoError(t, err)
	require.Equal(t, Node{Path: own + "/bin/node", Version: "24.1.0"}, node)
}
