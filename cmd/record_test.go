package cmd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

func TestAnExportIsCheckedElsewhereAgainstTheKeyThatIsTrusted(t *testing.T) {
	r, outside := withOutside(t)
	outside.Dispatch()
	key := asJSON[app.Verdict](r, 0, "audit", "verify").PublicKey
	export, bundle := exits(r, 0, "audit", "export").Stdout, filepath.Join(t.TempDir(), "quest.zip")
	exits(r, 0, "audit", "export", "--quest", "1", "-o", bundle)

	elsewhere := rig.New(t)
	for _, file := range []string{fileWith(t, export), bundle} {
		require.Contains(t, exits(elsewhere, 0, "audit", "verify", file, "--key", key).Stdout, key)
		require.Contains(t, exits(elsewhere, 1, "audit", "verify", file, "--key", "other").Stdout, "another key")
		exits(elsewhere, 1, "audit", "verify", file, "--key", "")
	}
	require.False(t, asJSON[app.Verdict](elsewhere, 1, "audit", "verify", fileWith(t, strings.Replace(export, "Do it", "Do not", 1))).OK)
	require.NoDirExists(t, elsewhere.Home.Path())

	refusedWith(r, "not_found", "audit", "export", "--quest", "9", "-o", bundle+"2")
	left, _ := os.ReadDir(filepath.Dir(bundle))
	require.Len(t, left, 1)
}

func TestABackupIsPrivateAndNothingIsReplacedUnasked(t *testing.T) {
	r, _ := withOutside(t)
	r.Create("Before the backup")
	backup := fileWith(t, "precious")

	refusedWith(r, "exists", "backup", backup)
	atTerminal(r, "backup", backup).answer("Replace", "").exits(1)
	require.Equal(t, "precious", testkit.ReadFile(t, backup))
	exits(r, 0, "backup", backup, "--force")
	info, err := os.Stat(backup)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	r.Create("After the backup")
	refusedWith(r, "exists", "restore", backup)
	require.Contains(t, refusedWith(r, "in_use", "restore", backup, "--yes"), "Close the window")
	r.Stop()
	// A browser keeps a background host running, which must then hand over.
	atTerminal(r, "open", "--print").answer("[y/N]", "y").exits(0)
	atTerminal(r, "restore", backup).answer("Replace the record", "n").exits(1)
	exits(r, 0, "quest", "show", "2")
	atTerminal(r, "restore", backup).answer("Replace the record", "y").expect("The record from before is in").exits(0)
	refusedWith(r, "not_found", "quest", "show", "2")

	fresh := rig.New(t)
	exits(fresh, 0, "restore", backup)
	require.Equal(t, "Before the backup", asJSON[app.Quest](fresh, 0, "quest", "show", "1").Goal)
}

func TestValidateTellsTheFilesApartAndNamesEveryFault(t *testing.T) {
	dispatched, outside := withOutside(t)
	dispatch := outside.Dispatch().Attempts[0].DispatchID
	envelope := testkit.ReadFile(t, outside.Outbox, dispatch, "quest.json")
	r := rig.New(t)

	require.Contains(t, exits(r, 0, "validate", fileWith(t, "\ufeff"+envelope)).Stdout, "A valid kaiwu.quest/v1")
	require.Regexp(t, `schema is missing; approval.status: .*pending.*; created_at: .*RFC 3339.*; id: .*; other: there is no such field`,
		exits(r, 1, "validate", fileWith(t, strings.NewReplacer(`"schema"`, `"other"`, `"approved"`, `"pending"`, dispatch, "x"+dispatch[1:],
			`"created_at": "`, `"created_at": "at `).Replace(envelope))).Stdout)

	good := rig.Line(dispatch, "started")
	events := good + "\r\n" + good + "oops\n" + rig.Line(dispatch, "started", rig.Fields{"more": 1}) + strings.Replace(good, "2026-08-10T", "", 1) + good[:20]
	out := r.RunWith(strings.NewReader(events), "validate", "-")
	require.Equal(t, 1, out.Code)
	require.Regexp(t, `(?s)input:4: not valid JSON.*input:5: .*line 1 with other content.*input:6: occurred_at.*input:7: the last line is unfinished.*1 valid event, 1 duplicate, 4 bad`, out.Stdout)
	counts := outside.Send(events)
	require.Equal(t, []int{1, 1, 3}, []int{counts.Stored, counts.Duplicates, counts.Rejected}, "a sync judges the lines the same way")
	require.Equal(t, app.StatusRunning, dispatched.Quest(1).Status)

	exits(r, 0, "validate", fileWith(t, strings.TrimSpace(good)))
	for text, cause := range map[string]string{"```json\n" + envelope + "```\nIt emits kaiwu.event/v1.": "not valid JSON at byte 1", "[\n" + good + "]\n": "one whole event on each line"} {
		require.Regexp(t, "^.*"+cause+".*\n$", exits(r, 1, "validate", fileWith(t, text)).Stdout)
	}
	require.Contains(t, exits(r, 1, "validate", fileWith(t, "\n")).Stdout, "it is empty")
	require.NoDirExists(t, r.Home.Path())
}

func TestAnInboxThatCannotBeReadHoldsUpNoOtherSync(t *testing.T) {
	r, broken := withOutside(t)
	require.NoError(t, os.Mkdir(broken.Inbox, 0o700))
	r.AddOutside("working").Append(rig.Line("unknown", "progress"))

	out := exits(r, 1, "harness", "sync")

	require.Contains(t, out.Stderr, broken.Inbox+" is not a regular file")
	require.Contains(t, out.Stdout, "Stored 1 event")
}
