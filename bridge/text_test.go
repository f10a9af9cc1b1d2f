package bridge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func TestInstructionsComeFromTheWorkspaceAlone(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	testkit.WriteFiles(t, top, map[string]string{"secret": "Host.", "w/AGENTS.md": "\ufeffTop.\r\n", "w/a/b/CLAUDE.md": "Deep.", "w/c/AGENTS.md": "Other."})
	require.NoError(t, os.Symlink("AGENTS.md", filepath.Join(top, "w/CLAUDE.md")))
	require.NoError(t, os.Symlink("../../secret", filepath.Join(top, "w/a/AGENTS.md")))
	require.Equal(t, "From AGENTS.md:\n\nTop.\n\nFrom a/b/CLAUDE.md:\n\nDeep.", readInstructions(top+"/w", "a/b"))
	require.Equal(t, "From AGENTS.md:\n\nTop.", readInstructions(top+"/w", ""))
}

func TestClippingCutsNeitherASecretNorACharacter(t *testing.T) {
	t.Parallel()
	const key = "sk-0123456789abcdef"
	for shift := range 40 {
		clipped := clip(protocol.Masker{}.With(key), strings.Repeat("x", shift)+strings.Repeat("开"+key, 200), 512)
		require.LessOrEqual(t, len(clipped), 512)
		require.True(t, utf8.ValidString(clipped))
		require.Contains(t, clipped, "left out")
		require.NotRegexp(t, "sk-|cdef", clipped)
	}
}

func TestTranscriptSaysWhenItReachesItsLimit(t *testing.T) {
	t.Parallel()
	file, err := createEvidence(filepath.Join(t.TempDir(), protocol.TranscriptFile))
	require.NoError(t, err)
	transcript := &transcript{file: file, size: protocol.MaxTranscriptBytes - 1000}
	for _, text := range []string{"kept", strings.Repeat("lost", 300), "lost"} {
		transcript.add(protocol.Entry{Kind: protocol.EntryMessage, Text: text})
	}
	require.NoError(t, transcript.close())
	require.Regexp(t, `^.*"kept".*\n.*"notice".*reached its limit.*\n$`, testkit.ReadFile(t, file.Name()))
}
