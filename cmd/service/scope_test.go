package service

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/testkit"
)

// No user manager runs in a test, so scripts stand in for systemd-run.
func TestAnAttemptGetsAScopeFromNoProgramOfAProject(t *testing.T) {
	project, working, failing := testkit.Repository(t, nil), t.TempDir(), t.TempDir()
	for folder, code := range map[string]string{project: "0", working: "0", failing: "1"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, "systemd-run"), []byte("#!/bin/sh\nexit "+code), 0o700))
	}
	command := []string{"kaiwu", "bridge", "run"}

	t.Setenv("PATH", project+":"+working)
	wrapped := Scopes()("id", command, []string{project})
	require.Equal(t, filepath.Join(working, "systemd-run"), wrapped[0])
	require.Contains(t, wrapped, "kaiwu-attempt-id")
	require.Equal(t, command, wrapped[len(wrapped)-len(command):])

	t.Setenv("PATH", project+":"+failing)
	require.Equal(t, command, Scopes()("id", command, []string{project}))
}
