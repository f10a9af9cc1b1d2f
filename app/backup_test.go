package app_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

func TestABackupOfARunningKAIWURestoresItsResultsAndRunsNothingAgain(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	running := r.Approve(r.Create("!hang").ID)
	done := r.Complete("!run echo kept > kept.txt")
	waiting := r.Approve(r.Create("!say Later").ID, rig.Fields{"start_at": time.Now().Add(time.Hour)})
	r.Await(running.ID, app.StatusRunning)

	backup := r.Text("/v1/backup")

	require.True(t, verifyText(t, backup).OK)
	file, later := saved(t, backup), r.Create("!say After the backup")
	_, err := app.Restore(r.Home, file)
	require.ErrorIs(t, err, app.ErrInUse)
	r.Stop()
	_, err = app.Restore(r.Home, file)
	require.ErrorContains(t, err, "still running")
	r.Serve()
	r.Act(running.ID, "cancel")
	r.Eventually("the cancel", func() bool { return !r.Quest(running.ID).Attempts[0].Active() })
	r.Stop()
	var restored app.Restored
	r.Eventually("the bridge to leave", func() bool { restored, err = app.Restore(r.Home, file); return err == nil })
	require.FileExists(t, filepath.Join(restored.Replaced, "kaiwu.db"))
	r.Serve()

	r.Refused(404, "GET", rig.QuestPath(later.ID, ""), nil)
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(waiting.ID).Status)
	require.Equal(t, protocol.ReasonInterrupted, r.Await(running.ID, app.StatusFailed).Attempts[0].Failure.Reason)
	r.Act(done.ID, "accept", rig.Fields{"attempt": 1})
	require.Equal(t, "kept\n", testkit.ReadFile(t, r.Repo, "kept.txt"))
	require.Nil(t, r.Verdict().Fault)
}

func TestABackupCopiesEventsBeforeTheFilesThatTheyName(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	testkit.WriteFiles(t, r.Home.Path(), map[string]string{"inbox/dsh.jsonl": "", "outbox/dsh/d/changes.patch": ""})

	backup := r.Text("/v1/backup")

	zipped, err := zip.NewReader(strings.NewReader(backup), int64(len(backup)))
	require.NoError(t, err)
	var parts []string
	for _, member := range zipped.File {
		if part, _, _ := strings.Cut(member.Name, "/"); slices.Contains([]string{"kaiwu.db", "inbox", "outbox"}, part) {
			parts = append(parts, part)
		}
	}
	require.Equal(t, []string{"kaiwu.db", "inbox", "outbox"}, parts)
}

func TestARestoreBringsBackNoAuthorityThatWasTakenAway(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	kept, revoked := r.Token(app.ScopeRead), r.Token(app.ScopeOperate)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"standing_daily_tokens": 1000}, nil)
	backup := saved(t, r.Text("/v1/backup"))
	var tokens api.List[store.Token]
	r.Must("GET", "/v1/tokens", nil, &tokens)
	operator, reader := tokens.Items[0].Name, tokens.Items[1].Name
	restore := func(home protocol.Home) app.Withheld {
		restored, err := app.Restore(home, backup)
		require.NoError(t, err)
		return restored.Withheld
	}
	r.Stop()
	require.Equal(t, app.Withheld{EndedStanding: []string{rig.Project}}, restore(r.Home))
	r.Serve()
	r.Must("DELETE", "/v1/tokens/"+operator, nil, nil)
	r.Must("PATCH", "/v1/settings", rig.Fields{"terminal_approval": false}, nil)
	r.Stop()

	withheld := restore(r.Home)

	require.Equal(t, app.Withheld{RevokedTokens: []string{operator}, EndedStanding: []string{rig.Project}, TerminalApproval: new(false)}, withheld)
	r.Serve()
	require.Equal(t, app.StatusAwaitingApproval, r.Create("Goal", rig.Fields{"requires_write": false}).Status)
	require.Nil(t, r.Verdict().Fault)
	r.Client.Channel = app.ChannelTerminal
	r.Refused(403, "POST", "/v1/links", nil)
	r.Client.Token = revoked
	r.Refused(401, "GET", "/v1/me", nil)
	r.Client.Token = kept
	r.Must("GET", "/v1/me", nil, nil)

	damaged := protocol.Home(t.TempDir())
	testkit.WriteFiles(t, damaged.Path(), map[string]string{"kaiwu.db": "no database", "signing.key": testkit.ReadFile(t, r.Home.SigningKey())})
	require.Equal(t, app.Withheld{RevokedTokens: []string{operator, reader}, EndedStanding: []string{rig.Project}}, restore(damaged))
}

func TestARecordMovesToAnotherMachineWithItsTokensAndSettings(t *testing.T) {
	t.Parallel()
	old := rig.InProcess(t, nil)
	token := old.Token(app.ScopeOperate)
	old.Must("PATCH", "/v1/settings", rig.Fields{"terminal_approval": false}, nil)
	backup := saved(t, old.Text("/v1/backup"))
	startedOnce := rig.InProcess(t, nil)
	startedOnce.Stop()

	for _, home := range []protocol.Home{protocol.Home(t.TempDir()), startedOnce.Home} {
		restored, err := app.Restore(home, backup)
		require.NoError(t, err)
		require.Zero(t, restored.Withheld)
	}

	startedOnce.Serve()
	startedOnce.Client.Channel = app.ChannelTerminal
	startedOnce.Refused(403, "POST", "/v1/links", nil)
	startedOnce.Client.Token = token
	startedOnce.Must("POST", "/v1/links", nil, nil)
}

// namedRecord makes a data folder that its path setting tells apart, and a backup of it.
func namedRecord(t *testing.T, name string) (protocol.Home, string) {
	home := protocol.Home(t.TempDir())
	testkit.WriteFiles(t, home.Path(), map[string]string{"inbox/" + name: "", "outbox/" + name: "", "claims/" + name: ""})
	a, err := app.Open(app.Options{Home: home})
	require.NoError(t, err)
	defer a.Close()
	_, err = a.ChangeSettings(a.LocalCaller(app.ChannelWindow), app.SettingsChange{Path: new("/" + name)})
	require.NoError(t, err)
	var backup bytes.Buffer
	require.NoError(t, a.Backup(&backup))
	return home, backup.String()
}

func requireWholly(t *testing.T, home protocol.Home, name string) {
	a, err := app.Open(app.Options{Home: home})
	require.NoError(t, err)
	defer a.Close()
	require.Equal(t, "/"+name, a.Settings().Path)
	verdict, err := a.VerifyAudit(t.Context())
	require.NoError(t, err)
	require.True(t, verdict.OK)
	files, err := filepath.Glob(home.Path("*box", "*"))
	require.NoError(t, err)
	require.Equal(t, []string{home.Path("inbox", name), home.Path("outbox", name)}, files)
	require.FileExists(t, home.Claim(name))
	require.FileExists(t, home.Claim("old"))
	for _, step := range []string{"kaiwu-scratch", "restore-checked", "restore-moving"} {
		require.NoDirExists(t, home.Path(step))
	}
}

func TestARestoreThatIsCutShortAtAnyStepIsForgottenOrFinished(t *testing.T) {
	t.Parallel()
	_, backup := namedRecord(t, "new")
	const aside = "backups/replaced-19700101-000000.000"
	parts := []string{"kaiwu.db", "signing.key", "inbox", "outbox"}
	// These are a restore's renames, in its order.
	steps := [][2]string{{"kaiwu-scratch", "restore-checked"}}
	for _, part := range parts {
		steps = append(steps, [2]string{part, aside + "/" + part})
	}
	steps = append(steps, [2]string{"restore-checked", "restore-moving"})
	for _, part := range append(parts, "claims/new") {
		steps = append(steps, [2]string{"restore-moving/" + part, part})
	}
	for done := range len(steps) + 1 {
		home, _ := namedRecord(t, "old")
		_, err := app.Restore(protocol.Home(home.Path("kaiwu-scratch")), saved(t, backup))
		require.NoError(t, err)
		require.NoError(t, os.Chtimes(home.Path("kaiwu-scratch", "app.lock"), time.Unix(0, 0), time.Unix(0, 0)))
		require.NoError(t, os.MkdirAll(home.Path(aside), 0o700))
		for _, step := range steps[:done] {
			require.NoError(t, os.Rename(home.Path(step[0]), home.Path(step[1])))
		}
		if done == 0 {
			requireWholly(t, home, "old")
			continue
		}
		requireWholly(t, home, "new")
		testkit.WriteFiles(t, home.Path(aside), map[string]string{"claims/old": ""})
		requireWholly(t, protocol.Home(home.Path(aside)), "old")
	}
}

func TestABackupThatIsDamagedOrNewerRestoresNothing(t *testing.T) {
	t.Parallel()
	home, _ := namedRecord(t, "old")
	source, backup := namedRecord(t, "new")
	a, err := app.Open(app.Options{Home: source})
	require.NoError(t, err)
	tamper(t, source, `PRAGMA user_version = 1000`)
	var newer bytes.Buffer
	require.NoError(t, a.Backup(&newer))
	require.NoError(t, a.Close())

	for want, content := range map[string]string{
		"not a whole zip file":   backup[:len(backup)/2],
		`"kaiwu.db" was changed`: backup[:500] + "damage" + backup[506:],
		"from a newer KAIWU":     newer.String(),
	} {
		_, err := app.Restore(home, saved(t, content))
		require.ErrorContains(t, err, want)
		requireWholly(t, home, "old")
	}
}
