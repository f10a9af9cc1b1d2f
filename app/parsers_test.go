package app

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

func FuzzAPlanPutsEachQuestAfterItsPrerequisites(f *testing.F) {
	f.Add("Here:\n```json\n" + `{"quests": [{"key": "b", "title": "乙", "depends_on": ["a", 3]}, {"id": "a"}, {"title": "c"}]}` + "\n```")
	f.Add(`{"quests":[{"key":"a","depends_on":["a"]}]}`)
	f.Fuzz(func(t *testing.T, answer string) {
		planned, err := parsePlan(answer)
		if err != nil {
			return
		}
		require.NotEmpty(t, planned)
		require.LessOrEqual(t, len(planned), maxPlanQuests)
		var earlier []protocol.Text
		for _, quest := range planned {
			require.NotContains(t, earlier, quest.Key)
			for _, key := range quest.DependsOn {
				require.Contains(t, earlier, key)
			}
			earlier = append(earlier, quest.Key)
		}
	})
}

func FuzzATaskListReadsTheSameFromAnyEditor(f *testing.F) {
	f.Add("# Todo\n- [P1] 修复导出\n  details\n  ```sh\n  make\n  ```\n## 已完成\n• old\n\n1、【x】 done\n> - [ ] quoted\n")
	f.Fuzz(func(t *testing.T, markdown string) {
		if !utf8.ValidString(markdown) || strings.Contains(markdown, "\r") {
			return
		}
		tasks, _ := parseTasks(markdown)
		fromWindows, _ := parseTasks("\ufeff" + strings.ReplaceAll(markdown, "\n", "\r\n"))
		require.Equal(t, tasks, fromWindows)
		require.True(t, slices.IsSortedFunc(tasks, func(x, y task) int { return x.line - y.line }))
		for _, found := range tasks {
			require.NotEmpty(t, found.title)
			require.NotContains(t, found.title, "\n")
			require.True(t, utf8.ValidString(found.title+found.details))
			require.LessOrEqual(t, found.line, strings.Count(markdown, "\n")+1)
			require.Contains(t, []int{0, 1, 2, 3}, found.priority)
		}
	})
}

func FuzzAHostThatIsApprovedIsOneThatTheGatewayReads(f *testing.F) {
	for _, seed := range []string{"https://Registry.example.com:8443/path", "*.example.com", "[::1]:5432", "localhost"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tidy, err := tidyHost(text)
		if err != nil {
			return
		}
		_, err = protocol.ParseHost(tidy)
		require.NoError(t, err)
		again, err := tidyHost(tidy)
		require.NoError(t, err)
		require.Equal(t, tidy, again)
	})
}

// fixedApp signs the same bytes in every process, as a fuzzer's workers need.
func fixedApp(f *testing.F) *App {
	a := &App{Options: Options{Now: func() time.Time { return time.Unix(1_800_000_000, 0) }}, key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	var err error
	a.db, err = store.Open(filepath.Join(f.TempDir(), "kaiwu.db"), a.key)
	require.NoError(f, err)
	f.Cleanup(func() { a.db.Close() })
	return a
}

func FuzzAnArchiveThatVerifiesHoldsWhatWasSigned(f *testing.F) {
	a := fixedApp(f)
	want := map[string]string{"report.md": "# 报告\n", "attempt-1/changes.patch": "+line\n"}
	var seed bytes.Buffer
	z := a.newArchive(&seed, bundleSchema)
	for _, name := range []string{"report.md", "attempt-1/changes.patch"} {
		require.NoError(f, z.addText(name, want[name]))
	}
	require.NoError(f, a.seal(z))
	f.Add(seed.Bytes())
	path := filepath.Join(f.TempDir(), "bundle.zip")
	f.Fuzz(func(t *testing.T, content []byte) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		verdict, _ := VerifyFile(path)
		if !verdict.OK || verdict.PublicKey != z.PublicKey {
			require.NotEqual(t, seed.Bytes(), content)
			return
		}
		zipped, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
		require.NoError(t, err)
		found := map[string]string{}
		for _, member := range zipped.File {
			if name := member.Name; name != manifestFile && !strings.HasSuffix(name, "/") && filepath.Base(name) != ".DS_Store" {
				text, err := fs.ReadFile(zipped, name)
				require.NoError(t, err)
				found[name] = string(text)
			}
		}
		require.Equal(t, want, found)
	})
}

func FuzzAnExportThatVerifiesHoldsWhatWasRecorded(f *testing.F) {
	a := fixedApp(f)
	for _, title := range []string{"开物", "second\x00\xff"} {
		entry := store.Entry{At: a.now(), Kind: store.KindDecision, Type: "noted", Title: title, Actor: system, Data: []byte(`{"n":[1.0,"<x>"]}`)}
		require.NoError(f, a.db.Write(func(tx *store.Tx) error { return tx.Record(entry) }))
	}
	var seed bytes.Buffer
	require.NoError(f, a.ExportAudit(&seed))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		verdict, _ := verifyExportedAudit(bytes.NewReader(content))
		if !verdict.OK || verdict.PublicKey != protocol.FormatPublicKey(a.PublicKey()) {
			require.NotEqual(t, seed.Bytes(), content)
			return
		}
		require.Equal(t, int64(2), verdict.Entries)
		require.Equal(t, 2, bytes.Count(content, []byte(`{"n":[1.0,"<x>"]}`)))
	})
}
