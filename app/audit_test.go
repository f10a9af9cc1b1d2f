package app_test

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

// tamper changes the database as a program other than KAIWU could.
func tamper(t *testing.T, home protocol.Home, script string, args ...any) {
	db, err := sql.Open("sqlite3", home.Database())
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(`DROP TRIGGER IF EXISTS audit_is_never_changed; DROP TRIGGER IF EXISTS audit_is_never_removed;`+script, args...)
	require.NoError(t, err)
}

func saved(t *testing.T, content string) string {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"file": content})
	return filepath.Join(dir, "file")
}

func verifyText(t *testing.T, content string) app.Verdict {
	verdict, err := app.VerifyFile(saved(t, content))
	require.NoError(t, err)
	require.Equal(t, verdict.Fault == nil, verdict.OK)
	return verdict
}

// copyOfRecord copies all of a stopped KAIWU's data folder that verify reads.
func copyOfRecord(t *testing.T, home protocol.Home) protocol.Home {
	copied := protocol.Home(t.TempDir())
	for _, name := range []string{"kaiwu.db", "signing.key"} {
		testkit.WriteFiles(t, copied.Path(), map[string]string{name: testkit.ReadFile(t, home.Path(name))})
	}
	for _, name := range []string{"outbox", "snapshots"} {
		if _, err := os.Stat(home.Path(name)); err == nil {
			require.NoError(t, os.CopyFS(copied.Path(name), os.DirFS(home.Path(name))))
		}
	}
	return copied
}

// requireFault checks that the fault is named, is not signed over in a bundle,
// and is still there after KAIWU has written more.
func requireFault(t *testing.T, home protocol.Home, want string) {
	for round := range 2 {
		a, err := app.Open(app.Options{Home: home})
		require.NoError(t, err)
		verdict, err := a.VerifyAudit(t.Context())
		require.NoError(t, err)
		require.False(t, verdict.OK, "round %d", round)
		if round == 0 {
			require.Contains(t, verdict.Fault.Message, want)
		}
		var bundle bytes.Buffer
		require.Error(t, a.ExportQuest(t.Context(), 1, &bundle))
		require.Zero(t, bundle.Len())
		_, err = a.CreateToken(a.LocalCaller(app.ChannelWindow), fmt.Sprint("later-", round), app.ScopeRead)
		require.NoError(t, err)
		require.NoError(t, a.Close())
	}
}

func exportedEntries(t *testing.T, export string) (entries []store.Entry) {
	lines := slices.Collect(strings.Lines(export))
	for _, line := range lines[:len(lines)-1] {
		var entry store.Entry
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		entries = append(entries, entry)
	}
	return entries
}

func TestTheAuditNamesEachKindOfTampering(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	testkit.WriteFiles(t, r.Repo, map[string]string{"notes.txt": "mine\n"})
	quest := r.Complete("!run echo 你好 > greeting.txt\n!say ```<b>\x1b[2JDone", rig.Fields{"checks": []string{"cat greeting.txt"}, "include_uncommitted": true})
	r.Act(quest.ID, "accept", rig.Fields{"attempt": 1})
	sound := r.Verdict()
	require.True(t, sound.OK)
	export, bundle := r.Text("/v1/audit/export"), r.Text(rig.QuestPath(quest.ID, "/bundle"))
	r.Stop()

	t.Run("entries", func(t *testing.T) { testTamperedEntries(t, r.Home, exportedEntries(t, export)) })
	t.Run("files", func(t *testing.T) { testTamperedFiles(t, r.Home, quest, sound) })
	t.Run("export", func(t *testing.T) { testTamperedExport(t, export, sound) })
	t.Run("bundle", func(t *testing.T) { testTamperedBundle(t, bundle, sound) })
}

func testTamperedEntries(t *testing.T, home protocol.Home, entries []store.Entry) {
	last := len(entries)
	rehashed := `UPDATE audit SET actor = 'forged' WHERE seq = 4;`
	entries[3].Actor.Name = "forged"
	for i := 3; i < last; i++ {
		entries[i].Hash = entries[i].Link(entries[i-1].Hash)
		rehashed += fmt.Sprintf(`UPDATE audit SET hash = x'%x' WHERE seq = %d;`, entries[i].Hash[:], i+1)
	}
	cases := map[string]string{
		`DELETE FROM audit WHERE seq = 4`:           "Entry 4 was removed",
		`DELETE FROM audit WHERE seq > 6`:           "Entry 7 was removed",
		`DELETE FROM audit`:                         "Entry 1 was removed",
		`DELETE FROM audit_head`:                    "head is missing",
		`DELETE FROM audit; DELETE FROM audit_head`: "head is missing",
		`DELETE FROM audit WHERE seq > 6; UPDATE audit_head SET seq = 6, hash = (SELECT hash FROM audit WHERE seq = 6)`:                                                    "not signed by this key",
		`UPDATE audit SET seq = -1 WHERE seq = 4; UPDATE audit SET seq = 4 WHERE seq = 5; UPDATE audit SET seq = 5 WHERE seq = -1`:                                         "Entry 4 (",
		`INSERT INTO audit SELECT (SELECT max(seq) + 1 FROM audit), at, kind, type, title, actor, channel, project, 0, 0, '', '', '', hash, data FROM audit WHERE seq = 4`: fmt.Sprintf("Entry %d (", last+1),
		rehashed: "the hashes were made again",
		rehashed + `UPDATE audit_head SET hash = (SELECT hash FROM audit ORDER BY seq DESC)`: "not signed by this key",

		`UPDATE quest_documents SET document = json_set(document, '$.goal', 'forged')`:             "its text was changed",
		`UPDATE quest_documents SET document = json_set(document, '$.status', 'failed')`:           "it should be completed",
		`UPDATE quest_documents SET document = json_set(document, '$.decision.by.name', 'forged')`: "its decision was changed",
		`UPDATE approvals SET document = json_set(document, '$.terms.checks', json('[]'))`:         "an approval was",
		`UPDATE attempts SET document = json_set(document, '$.checks[0].exit_code', 1)`:            "an attempt was",
		`DELETE FROM attempts`:        "an attempt was",
		`DELETE FROM approvals`:       "an approval was",
		`DELETE FROM quest_documents`: "Quest 1 is not as the audit records it",
	}
	for _, column := range []string{"kind", "type", "title", "actor", "channel", "project", "status", "harness", "event_id", "data"} {
		cases[fmt.Sprintf(`UPDATE audit SET %s = %[1]s || ' ' WHERE seq = 4`, column)] = "Entry 4 ("
	}
	for _, column := range []string{"at", "quest_id", "attempt"} {
		cases[fmt.Sprintf(`UPDATE audit SET %s = %[1]s + 1 WHERE seq = 4`, column)] = "Entry 4 ("
	}
	for script, want := range cases {
		copied := copyOfRecord(t, home)
		tamper(t, copied, script)
		t.Log(script)
		requireFault(t, copied, want)
	}
}

func testTamperedFiles(t *testing.T, home protocol.Home, quest *app.Quest, sound app.Verdict) {
	dir := filepath.Join("outbox", "dsh", quest.Attempts[0].DispatchID)
	files := []string{quest.Uncommitted.Bundle}
	for _, name := range []string{protocol.QuestFile, protocol.ApprovalFile, protocol.BundleFile, protocol.PatchFile, protocol.ChangesFile, protocol.TranscriptFile, protocol.CheckLogFile(1)} {
		files = append(files, filepath.Join(dir, name))
	}
	require.Len(t, files, sound.Files)
	for _, file := range files {
		copied := copyOfRecord(t, home)
		content := []byte(testkit.ReadFile(t, copied.Path(file)))
		content[len(content)/2] ^= 1
		require.NoError(t, os.WriteFile(copied.Path(file), content, 0o600))
		requireFault(t, copied, file+", which entry")
		require.NoError(t, os.Remove(copied.Path(file)))
		a, err := app.Open(app.Options{Home: copied})
		require.NoError(t, err)
		verdict, err := a.VerifyAudit(t.Context())
		require.NoError(t, err)
		require.Equal(t, copied.Path(file), verdict.Fault.File)
		require.Contains(t, verdict.Fault.Message, "was removed")
		require.NoError(t, a.Close())
	}
}

func testTamperedExport(t *testing.T, export string, sound app.Verdict) {
	verdict := verifyText(t, "\ufeff"+strings.ReplaceAll(export, "\n", "\r\n\r\n"))
	require.Equal(t, app.Verdict{OK: true, Entries: sound.Entries, PublicKey: sound.PublicKey}, verdict)
	lines := slices.Collect(strings.Lines(export))
	entries, head := lines[:len(lines)-1], lines[len(lines)-1:]
	with := func(line string) []string { return slices.Concat(lines[:3], []string{line}, lines[4:]) }
	for want, changed := range map[string][]string{
		"Entry 4 (":                   with(strings.Replace(lines[3], "window", "mcp", 1)),
		"Entry 4 was removed":         with(""),
		"entry 5 stands in its place": with(lines[4] + lines[3]),
		"Line 4 is not":               with(strings.Replace(lines[3], "{", `{"note":"forged",`, 1)),
		"Line 5 is not":               with(lines[3] + strings.Replace(lines[3], "{", `{"schema":"kaiwu.audit/v1",`, 1)),
		"Entry 7 was removed":         slices.Concat(entries[:6], head),
		"its signed head is missing":  entries,
		"after the signed head":       slices.Concat(lines, lines[:1]),
		"not signed by this key":      slices.Concat(entries, []string{strings.Replace(head[0], sound.PublicKey, protocol.FormatPublicKey(make([]byte, 32)), 1)}),
	} {
		require.ErrorContains(t, verifyText(t, strings.Join(changed, "")).Fault, want)
	}
}

func testTamperedBundle(t *testing.T, bundle string, sound app.Verdict) {
	require.Equal(t, sound.PublicKey, verifyText(t, bundle).PublicKey)
	require.True(t, verifyText(t, bundle).OK)
	require.ErrorContains(t, verifyText(t, bundle[:len(bundle)-9]).Fault, "not a whole zip file")
	zipped, err := zip.NewReader(strings.NewReader(bundle), int64(len(bundle)))
	require.NoError(t, err)
	for name, want := range map[string]string{
		"report.md": "````\n```<b>\ufffd[2JDone\n````", "audit.jsonl": "quest.completed", "attempt-1/changes.patch": "+你好",
		"attempt-1/check-1.log": "你好", "attempt-1/quest.json": protocol.QuestSchema, "attempt-1/approval.json": "signature",
	} {
		content, err := fs.ReadFile(zipped, name)
		require.NoError(t, err)
		require.Contains(t, string(content), want)
	}
	verifyChanged := func(change func(dir string) error) app.Verdict {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, zipped))
		require.NoError(t, change(dir))
		var repacked bytes.Buffer
		writer := zip.NewWriter(&repacked)
		require.NoError(t, writer.AddFS(os.DirFS(dir)))
		require.NoError(t, writer.Close())
		unpacked, err := app.VerifyFile(dir)
		require.NoError(t, err)
		require.Equal(t, unpacked, verifyText(t, repacked.String()))
		return unpacked
	}
	require.True(t, verifyChanged(func(string) error { return nil }).OK)
	require.ErrorContains(t, verifyChanged(func(dir string) error { return os.WriteFile(dir+"/more", nil, 0o600) }).Fault, `"more" was added`)
	for _, member := range zipped.File {
		path := func(dir string) string { return filepath.Join(dir, member.Name) }
		require.Equal(t, member.Name, verifyChanged(func(dir string) error { return os.Remove(path(dir)) }).Fault.File)
		require.Equal(t, member.Name, verifyChanged(func(dir string) error {
			return os.WriteFile(path(dir), []byte(strings.Replace(testkit.ReadFile(t, path(dir)), "1", "2", 1)+" "), 0o600)
		}).Fault.File)
	}
}
