// Package testkit gives tests the real program and real repositories.
package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// Root is the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// All test packages share one binary, so a harness is verified only once.
var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(Root(), "build", "bin", "kaiwu-test")
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(binary + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if output, err := exec.Command("go", "build", "-C", Root(), "-o", binary, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
})

// Binary returns the headless program, built from this tree.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	require.NoError(t, err)
	return binary
}

// Git runs git in dir, apart from the developer's configuration, and returns
// its trimmed output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	git := exec.Command("git", args...)
	git.Dir = dir
	git.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	output, err := git.CombinedOutput()
	require.NoError(t, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// Detached starts a command line in a session of its own. macOS has no setsid.
const Detached = "perl -MPOSIX -e 'setsid; exec @ARGV'"

// ShortTempDir is a folder with no link in its path, and room for a socket's name.
func ShortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "kaiwu-") //nolint:usetesting // The test's own folder is too long.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	real, err := filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	return real
}

// WriteFiles writes each content to its path under dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// ReadFile returns the content of the file at the joined path.
func ReadFile(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// Commit writes files and commits all that changed. It returns the commit.
func Commit(t testing.TB, repository string, files map[string]string) string {
	t.Helper()
	WriteFiles(t, repository, files)
	Git(t, repository, "add", "--all")
	Git(t, repository, "commit", "--quiet", "--allow-empty", "--message", "Change files")
	return Git(t, repository, "rev-parse", "HEAD")
}

// Repository makes a repository whose branch main has one commit of files.
func Repository(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	Git(t, dir, "init", "--quiet", "--initial-branch", "main")
	Git(t, dir, "config", "user.name", "Test User")
	Git(t, dir, "config", "user.email", "user@example.com")
	// A recent git goes on with this after a commit has returned.
	Git(t, dir, "config", "maintenance.auto", "false")
	Commit(t, dir, files)
	return dir
}
