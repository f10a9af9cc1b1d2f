package runtimes

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/bridge/protocol"
)

func ignoreProgress(protocol.Progress) {}

// emptyHome makes this a user with no cache and no version manager.
func emptyHome(t *testing.T) string {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	for _, name := range strings.Fields("XDG_CACHE_HOME XDG_DATA_HOME NVM_DIR FNM_DIR MISE_DATA_DIR ASDF_DATA_DIR VOLTA_HOME") {
		t.Setenv(name, "")
	}
	return home
}

func tarball(t *testing.T, files map[string]string) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for name, content := range files {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, compressor.Close())
	return packed.Bytes()
}

// mirroredPin is a harness with a native part, served by an npm mirror of the
// test's own. The real npm installs it. intercept may answer in the mirror's place.
func mirroredPin(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool) pin {
	node, err := FindNode(t.Context())
	require.NoError(t, err)
	emptyHome(t)
	t.Setenv("PATH", filepath.Dir(node.Path)+":"+os.Getenv("PATH"))
	packages := map[string][]byte{
		"agent": tarball(t, map[string]string{
			"package/package.json": `{"name":"agent","version":"1.2.3","scripts":{"postinstall":"exit 1"}}`, "package/cli.js": "",
		}),
		"native": tarball(t, map[string]string{"package/package.json": `{"name":"native","version":"1.2.3"}`}),
	}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isTarball := strings.Split(r.URL.Path, "/")[1], strings.HasSuffix(r.URL.Path, ".tgz")
		if !isTarball {
			fmt.Fprintf(w, `{"name":%q,"versions":{"1.2.3":{"name":%[1]q,"version":"1.2.3","dist":{"tarball":"http://%s/%[1]s/-/%[1]s-1.2.3.tgz"}}}}`, name, r.Host)
		} else if !intercept(w, r) {
			_, _ = w.Write(packages[name])
		}
	}))
	t.Cleanup(mirror.Close)
	t.Setenv("npm_config_registry", mirror.URL)
	t.Setenv("npm_config_fetch_retries", "0")
	integrity := func(name string) string {
		sum := sha512.Sum512(packages[name])
		return "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
	}
	pinned, err := parsePin("agent", []byte(`{"config":{"harness":"agent","program":"agent/cli.js"},"dependencies":{"agent":"1.2.3"}}`),
		fmt.Appendf(nil, `{"lockfileVersion":3,"packages":{"":{"dependencies":{"agent":"1.2.3"}},
			"node_modules/agent":{"version":"1.2.3","integrity":%q,"hasInstallScript":true,"optionalDependencies":{"native":"1.2.3"}},
			"node_modules/native":{"version":"1.2.3","integrity":%q,"optional":true,"os":[%q],"cpu":[%q]}}}`,
			integrity("agent"), integrity("native"), runtime.GOOS, nodeCPU()))
	require.NoError(t, err)
	return pinned
}

func requireNotInstalled(t *testing.T, pinned pin) {
	dir, err := pinned.dir()
	require.NoError(t, err)
	require.NoDirExists(t, dir)
}

func TestInterruptedInstallIsRedoneOnceByTwoAtATime(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var downloads atomic.Int32
	pinned := mirroredPin(t, func(_ http.ResponseWriter, r *http.Request) bool {
		first := strings.Contains(r.URL.Path, "native") && downloads.Add(1) == 1
		if first {
			interrupt()
			<-r.Context().Done()
		}
		return first
	})
	_, err := pinned.install(ctx, false, ignoreProgress)
	require.ErrorIs(t, err, context.Canceled)
	requireNotInstalled(t, pinned)

	steps := make(chan protocol.Progress, 100)
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			installed, err := pinned.install(t.Context(), false, func(step protocol.Progress) { steps <- step })
			assert.FileExists(t, installed.Program, err)
		})
	}
	both.Wait()
	close(steps)
	var counts []int
	for step := range steps {
		if step.Total == 2 {
			counts = append(counts, step.Done)
		}
	}
	require.Equal(t, []int{0, 1, 2}, counts)

	installed, err := pinned.install(t.Context(), false, func(protocol.Progress) { t.Error("a finished install did more work") })
	require.NoError(t, err)
	require.Equal(t, "1.2.3", installed.Version)
}

func TestAlteredOrMissingPackageFailsTheInstall(t *testing.T) {
	for spoiled, want := range map[string]string{"agent": "EINTEGRITY", "native": "npm could not get native"} {
		t.Run(spoiled, func(t *testing.T) {
			other := tarball(t, map[string]string{"package/package.json": "{}"})
			pinned := mirroredPin(t, func(w http.ResponseWriter, r *http.Request) bool {
				spoil := strings.Contains(r.URL.Path, spoiled)
				if spoil {
					_, _ = w.Write(other)
				}
				return spoil
			})
			_, err := pinned.install(t.Context(), false, ignoreProgress)
			require.ErrorContains(t, err, want)
			requireNotInstalled(t, pinned)
		})
	}
}

func TestLockfilesPinEveryPlatformAndNameNoHost(t *testing.T) {
	folders, err := locks.ReadDir("locks")
	require.NoError(t, err)
	require.Len(t, folders, 5)
	for _, folder := range folders {
		pinned, err := loadPin(folder.Name())
		require.NoError(t, err)
		require.Regexp(t, `^\d+\.\d+\.\d+`, pinned.version)
		packages := gjson.GetBytes(pinned.lock, "packages").Map()
		require.Equal(t, gjson.GetBytes(pinned.manifest, "dependencies").Value(), packages[""].Get("dependencies").Value())
		for name, entry := range packages {
			require.False(t, entry.Get("resolved").Exists(), name)
			require.True(t, name == "" || strings.HasPrefix(entry.Get("integrity").Str, "sha512-"), name)
		}
		for _, platform := range [][2]string{{"linux", "x64"}, {"linux", "arm64"}, {"darwin", "arm64"}} {
			needed, err := pinned.packagesFor(platform[0], platform[1])
			require.NoError(t, err)
			require.Contains(t, strings.Join(needed, " "), platform[0]+"-"+platform[1], pinned.name)
		}
	}
}

func TestUnknownHarnessListsTheKnown(t *testing.T) {
	_, err := Install(t.Context(), protocol.InstallRequest{Harness: "../dsh"}, ignoreProgress)
	var problem *protocol.Problem
	require.ErrorAs(t, err, &problem)
	require.Contains(t, problem.Remedy, "claude, codex, dsh, gemini, opencode")
}
