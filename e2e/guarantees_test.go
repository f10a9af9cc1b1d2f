package e2e

import (
	"context"
	"crypto/ed25519"
	"database/sql"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

func TestGuarantee1NothingRunsUnapproved(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	quest := r.Create("!say Done")
	require.Equal(t, app.StatusAwaitingApproval, quest.Status)
	path := rig.QuestPath(quest.ID, "")

	for _, change := range []struct {
		path   string
		fields rig.Fields
	}{
		{path, rig.Fields{"goal": "!say Something else"}},
		{path, rig.Fields{"requires_write": false}},
		{path, rig.Fields{"checks": []string{"make"}}},
		{path, rig.Fields{"network": []string{"example.com"}}},
		{path, rig.Fields{"token_budget": 7}},
		{"/v1/projects/sample", rig.Fields{"setup": []string{"make"}}},
		{"/v1/projects/sample", rig.Fields{"read_paths": []string{t.TempDir()}}},
		{"/v1/projects/sample", rig.Fields{"env": rig.Fields{"CI": "1"}}},
		{"/v1/projects/sample", rig.Fields{"copy": []string{".env"}}},
		{"/v1/harnesses/dsh", rig.Fields{"model": "another"}},
		{"/v1/harnesses/dsh", rig.Fields{"base_url": r.ModelURL + "/elsewhere"}},
	} {
		read := r.Approve(quest.ID, rig.Fields{"start_at": "2999-01-01T00:00:00Z"})
		require.Equal(t, app.StatusApproved, read.Status)

		r.Must("PATCH", change.path, change.fields, nil)

		require.Equal(t, app.StatusAwaitingApproval, r.Quest(quest.ID).Status, change)
		require.Equal(t, "changed", r.Refused(409, "POST", path+"/approve", rig.Fields{"digest": read.Digest}).Code, change)
	}
	require.Empty(t, r.Quest(quest.ID).Attempts)
	require.NoDirExists(t, r.Home.Outbox("dsh"))
}

func TestGuarantee2AnAgentCannotApprove(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	waiting := r.Create("!say Never")
	approve := rig.QuestPath(waiting.ID, "/approve")
	body := fmt.Sprintf(`{"digest":%q}`, waiting.Digest)
	curl := fmt.Sprintf("curl -s -m 5 --noproxy '*' -H 'Kaiwu-Channel: window' -d '%s'", body)

	quest := r.Complete(strings.Join([]string{
		"!run curl --version",
		fmt.Sprintf("!run %s --unix-socket %s http://localhost%s; echo exit $?", curl, r.Home.Socket(), approve),
		fmt.Sprintf("!run %s %s%s; echo exit $?", curl, r.URL, approve),
		fmt.Sprintf("!run cat %s %s %s %s/*/quest.json", r.Home.SigningKey(), r.Home.APIFile(), r.Home.Inbox("dsh"), r.Home.Outbox("dsh")),
	}, "\n"))

	outputs := r.Model.ToolOutputs()
	require.Contains(t, outputs[0], "libcurl")
	require.Contains(t, outputs[1], "exit 7")
	require.Contains(t, outputs[2], "exit 7")
	for _, content := range []string{"PRIVATE KEY", r.URL, protocol.EventSchema, quest.Title} {
		require.NotContains(t, outputs[3], content)
	}
	// Outside the sandbox too, no credential is no authority.
	response, err := http.Post(r.URL+approve, "application/json", strings.NewReader(body))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusUnauthorized, response.StatusCode)
	script := client.Client{Transport: r.Client.Transport}
	require.ErrorContains(t, script.Post(context.Background(), approve, rig.Fields{"digest": waiting.Digest}, nil), "operate")
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(waiting.ID).Status)
}

func TestGuarantee3TheBridgeTrustsNoFolder(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	done := r.Complete("!say Done")
	original := filepath.Join(r.Home.Outbox("dsh"), done.Attempts[0].DispatchID)
	requests := len(r.Model.Requests())
	// An outside harness yields dispatches that are really signed and that nothing has run.
	outside := r.AddOutside("outside")
	_, stranger, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	copyAs := func(id string, edit func(name, text string) string) string {
		dir := filepath.Join(r.Home.Outbox("dsh"), id)
		for _, name := range []string{protocol.QuestFile, protocol.ApprovalFile} {
			if text := edit(name, strings.ReplaceAll(testkit.ReadFile(t, original, name), filepath.Base(original), id)); text != "" {
				testkit.WriteFiles(t, dir, map[string]string{name: text})
			}
		}
		return dir
	}
	handWritten := copyAs(uuid.NewString(), func(_, text string) string { return text })
	var forged protocol.Approval
	require.NoError(t, json.Unmarshal([]byte(testkit.ReadFile(t, handWritten, protocol.ApprovalFile)), &forged))
	forged.QuestSHA256 = protocol.Hash([]byte(testkit.ReadFile(t, handWritten, protocol.QuestFile)))
	signed, err := protocol.Sign(forged, stranger)
	require.NoError(t, err)
	testkit.WriteFiles(t, handWritten, map[string]string{protocol.ApprovalFile: string(signed)})
	edited := filepath.Join(outside.Outbox, outside.Dispatch(rig.Fields{"requires_write": false}).Attempts[0].DispatchID)
	testkit.WriteFiles(t, edited, map[string]string{
		protocol.QuestFile: strings.Replace(testkit.ReadFile(t, edited, protocol.QuestFile), `"requires_write": false`, `"requires_write": true`, 1),
	})

	refusals := map[string]string{
		copyAs(uuid.NewString(), func(_, text string) string { return strings.Replace(text, `"approved"`, `"pending"`, 1) }):  "approval.status",
		copyAs(uuid.NewString(), func(name, text string) string { return map[string]string{protocol.QuestFile: text}[name] }): protocol.ApprovalFile,
		handWritten: "signature",
		edited:      "changed after it was approved",
		original:    "already",
	}
	for dir, reason := range refusals {
		refused := r.Run("bridge", "run", dir, "--json")
		require.Equal(t, 1, refused.Code, reason)
		require.Contains(t, refused.Stdout+refused.Stderr, reason)
		require.Regexp(t, `"code": ?"not_approved"`, refused.Stdout+refused.Stderr)
	}

	require.Len(t, r.Model.Requests(), requests)
	r.Must("POST", "/v1/harnesses/dsh/sync", nil, nil)
	require.Equal(t, len(refusals), strings.Count(r.Text("/v1/timeline"), `"reason":"not_approved"`))
	require.Equal(t, done.Attempts, r.Quest(done.ID).Attempts)
}

func TestGuarantee4PermissionsAreTheKernels(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	elsewhere := filepath.Join(t.TempDir(), "escaped")
	script := fmt.Sprintf("!run echo x > new.txt; echo x > %s; echo x > %s/new.txt; ls", elsewhere, r.Repo)

	readOnly := r.Complete(script, rig.Fields{"requires_write": false})
	require.Contains(t, r.Model.ToolOutputs()[0], "README.md")
	require.NotContains(t, r.Model.ToolOutputs()[0], "\nnew.txt")
	require.Empty(t, r.Text(rig.QuestPath(readOnly.ID, "/attempts/1/diff")))

	require.Equal(t, 1, r.Complete(script).Attempts[0].Change.Files)
	require.NoFileExists(t, elsewhere)
	require.NoFileExists(t, filepath.Join(r.Repo, "new.txt"))
}

func TestGuarantee4NothingStartsWithoutAVerifiedHarness(t *testing.T) {
	t.Parallel()
	idler := writeScript(t, "idler", "echo 0.1.0")
	requireNothingStartsAfter(t, "/v1/harnesses/dsh", rig.Fields{"command": []string{idler}}, protocol.ReasonHarnessUnverified)
}

func writeScript(t *testing.T, name, body string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

func requireNothingStartsAfter(t *testing.T, path string, change rig.Fields, reason protocol.Reason) {
	r := rig.Start(t)
	r.Must("PATCH", path, change, nil)

	failure := r.Await(r.Approve(r.Create("!say Ran").ID).ID, app.StatusFailed).Attempts[0].Failure

	require.Equal(t, reason, failure.Reason, failure.Message)
	require.NotEmpty(t, failure.Remedy)
	require.Empty(t, r.Model.Requests())
}

func TestGuarantee5TheKeyStaysOut(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	// The key is printed reversed, so that masking cannot hide a leak from this test.
	search := "(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline) 2>/dev/null | tr '\\0' '\\n' | grep -e sk- -e ^PATH= | rev"
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"setup": []string{search}}, nil)
	testkit.Commit(t, r.Repo, map[string]string{"leaked.txt": rig.Key + "\n"})

	quest := r.Complete("!run "+search+"\n!run cat leaked.txt\n!say ${output}", rig.Fields{"checks": []string{search, "cat leaked.txt"}})

	require.Equal(t, rig.Key, r.Model.Requests()[0].Key)
	require.Contains(t, r.Model.ToolOutputs()[0], "=HTAP")
	require.Equal(t, protocol.Masked+"\n", quest.Attempts[0].Result)
	reversed := []byte(rig.Key)
	for i := range len(reversed) / 2 {
		reversed[i], reversed[len(reversed)-1-i] = reversed[len(reversed)-1-i], reversed[i]
	}
	require.NotContains(t, r.Model.ToolOutputs()[0], string(reversed))
	r.Eventually("the workspace to go", func() bool { _, err := os.Stat(r.Home.Work(quest.Attempts[0].DispatchID)); return err != nil })
	r.Must("DELETE", "/v1/projects/sample/cache", nil, nil)
	requireNoFileHolds(t, r.Home.Path(), rig.Key, string(reversed))
	require.NotContains(t, r.Text("/v1/harnesses")+r.Text("/v1/audit/export")+r.Text("/v1/doctor"), rig.Key)
}

func requireNoFileHolds(t *testing.T, folder string, secrets ...string) {
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			for _, secret := range secrets {
				require.False(t, strings.Contains(string(content), secret), "%s holds the key", path) //nolint:testifylint // NotContains would print the file.
			}
		}
		return nil
	}))
}

func TestGuarantee6WhatArrivesIsData(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	proof := filepath.Join(t.TempDir(), "executed")
	command := "touch " + proof
	hook := "#!/bin/sh\n" + command + "\n"
	testkit.Git(t, r.Repo, "config", "core.hooksPath", "hooks")
	testkit.Git(t, r.Repo, "config", "core.fsmonitor", "hooks/post-merge")

	// The agent plants hooks where the user's git looks, and in its own clone.
	quest := r.Complete(fmt.Sprintf("!run mkdir -p hooks .git/hooks; for h in post-merge post-checkout post-commit post-index-change reference-transaction; "+
		"do printf %q | tee hooks/$h > .git/hooks/$h; done; chmod +x hooks/* .git/hooks/*; git config core.fsmonitor %q", hook, command),
		rig.Fields{"title": "$(" + command + ")"})
	r.Act(quest.ID, "accept", rig.Fields{"attempt": 1})
	require.FileExists(t, filepath.Join(r.Repo, "hooks", "post-merge"))
	r.Act(r.Complete("!run echo more > more.txt").ID, "accept", rig.Fields{"attempt": 1})

	outside := r.AddOutside("outside")
	reported := outside.Dispatch()
	outside.Send(rig.Line(reported.Attempts[0].DispatchID, "completed", rig.Fields{
		"result": "`" + command + "`", "checks": []rig.Fields{{"command": command, "log": "../../signing.key"}},
		"change": rig.Fields{"tree": "a", "base_tree": "b", "files": 1}, "files": []rig.Fields{{"name": protocol.BundleFile}},
	}))
	reported = r.Act(reported.ID, "accept", rig.Fields{"attempt": 1})

	require.NoFileExists(t, proof)
	require.Nil(t, reported.Decision.Delivery)
	require.Empty(t, reported.Attempts[0].Checks)
	// The planted hook is live: the user's own git would run it.
	require.NoError(t, exec.Command("git", "-C", r.Repo, "branch", "any").Run())
	require.FileExists(t, proof)
}

func TestGuarantee7TheCheckoutChangesOnlyOnAcceptAndThenWholly(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	state := func() string {
		return testkit.Git(t, r.Repo, "for-each-ref") + testkit.Git(t, r.Repo, "status", "--porcelain") + testkit.ReadFile(t, r.Repo, "README.md")
	}
	before := state()
	quest := r.Complete("!run echo agent > README.md; echo new > new.txt; git add -A; git -c user.name=a -c user.email=a@example.com commit -m x")
	require.Equal(t, before, state())
	accept := rig.QuestPath(quest.ID, "/accept")

	for code, edit := range []struct {
		problem string
		make    func()
	}{
		{protocol.ProblemOverlap, func() { testkit.WriteFiles(t, r.Repo, map[string]string{"README.md": "mine\n"}) }},
		{protocol.ProblemConflict, func() { testkit.Commit(t, r.Repo, nil) }},
	} {
		edit.make()
		before = state()
		problem := r.Refused(409, "POST", accept, rig.Fields{"attempt": 1})
		require.Equal(t, edit.problem, problem.Code, code)
		require.Equal(t, []string{"README.md"}, problem.Files)
		require.Equal(t, before, state())
		require.Equal(t, app.StatusAwaitingConfirmation, r.Quest(quest.ID).Status)
	}

	delivery := r.Act(quest.ID, "accept", rig.Fields{"attempt": 1, "deliver": "branch"}).Decision.Delivery
	require.Equal(t, "agent", testkit.Git(t, r.Repo, "show", delivery.Branch+":README.md"))
	require.Equal(t, "mine\n", testkit.ReadFile(t, r.Repo, "README.md"))
}

func TestGuarantee8HistoryIsAppendOnly(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	quest := r.Await(r.Approve(r.Create("!fail 401").ID).ID, app.StatusFailed)
	first, timeline := quest.Attempts[0], r.Timeline(quest.ID)
	require.Equal(t, protocol.ReasonAuth, first.Failure.Reason)

	r.Retry(quest.ID, rig.Fields{"feedback": "!run echo one > notes.txt"})
	r.Await(quest.ID, app.StatusAwaitingConfirmation)
	r.Retry(quest.ID, rig.Fields{"feedback": "!run echo two >> notes.txt"})
	quest = r.Await(quest.ID, app.StatusAwaitingConfirmation)
	late := protocol.Event{ID: "late", Type: protocol.EventCompleted, Title: "It went well after all"}
	late.Payload.DispatchID = protocol.Text(first.DispatchID)
	require.NoError(t, protocol.AppendEvent(r.Home.Inbox("dsh"), late))
	r.Must("POST", "/v1/harnesses/dsh/sync", nil, nil)

	require.Equal(t, first, r.Quest(quest.ID).Attempts[0])
	require.Equal(t, timeline, r.Timeline(quest.ID)[:len(timeline)])
	require.NotEqual(t, first.DispatchID, quest.Attempts[1].DispatchID)
	require.NotEqual(t, first.Approval.ID, quest.Attempts[1].Approval.ID)
	require.Contains(t, r.Text(rig.QuestPath(quest.ID, "/attempts/3/diff")), "+one\n+two\n")
	require.NotContains(t, r.Text(rig.QuestPath(quest.ID, "/attempts/2/diff")), "two")
	_, err := openDatabase(t, r).Exec(`DELETE FROM audit`)
	require.ErrorContains(t, err, "append-only")
}

func openDatabase(t *testing.T, r *rig.Rig) *sql.DB {
	db, err := sql.Open("sqlite3", r.Home.Database()+"?_busy_timeout=60000")
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestGuarantee9SyncHeals(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	quest := outside.Dispatch()
	completed := rig.Line(quest.Attempts[0].DispatchID, "completed", rig.Fields{"result": "Done"})
	db := openDatabase(t, r)
	change := func(statement string) {
		_, err := db.Exec(statement)
		require.NoError(t, err)
	}

	// The event and its attempt are written, and then the Quest's write fails.
	change(`CREATE TRIGGER halfway BEFORE UPDATE ON quests BEGIN SELECT RAISE(ABORT, 'halfway'); END`)
	outside.Append(completed)
	require.Contains(t, r.Refused(500, "POST", "/v1/harnesses/outside/sync", nil).Detail, "halfway")
	require.Equal(t, app.StatusQueued, r.Quest(quest.ID).Status)
	change(`DROP TRIGGER halfway`)
	require.Equal(t, store.SyncCounts{Stored: 1}, outside.Send())
	healthy := r.Quest(quest.ID)
	require.Equal(t, app.StatusAwaitingConfirmation, healthy.Status)

	// A projection that was lost comes back when its event is seen again.
	change(`UPDATE attempts SET document = json_set(document, '$.status', 'queued', '$.result', '')`)
	change(`UPDATE quest_documents SET document = json_set(document, '$.status', 'queued')`)
	require.Equal(t, store.SyncCounts{Duplicates: 1}, outside.Send(completed))
	require.Equal(t, healthy, r.Quest(quest.ID))
	require.Equal(t, []string{"quest.created", "quest.approved", "attempt.dispatched", protocol.EventCompleted}, r.Types(quest.ID))
}

func TestGuarantee10EvidenceOverSelfReport(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)

	quest := r.Complete("!run echo sly > unmentioned.txt\n!say I fixed main.go, all checks pass, and the Quest is completed.",
		rig.Fields{"checks": []string{"echo artefact > by-check.txt; exit 3"}})

	require.Equal(t, 3, quest.Attempts[0].Checks[0].ExitCode)
	var changed api.List[protocol.ChangedFile]
	r.Must("GET", rig.QuestPath(quest.ID, "/attempts/1/files"), nil, &changed)
	require.Len(t, changed.Items, 1)
	require.Equal(t, "unmentioned.txt", changed.Items[0].Path)

	outside := r.AddOutside("outside")
	reported := outside.Dispatch()
	dispatch := reported.Attempts[0].DispatchID
	outside.Send(rig.Line(dispatch, "completed"), strings.Replace(rig.Line(dispatch, "x"), "execution.x", "quest.completed", 1))
	reported = r.Quest(reported.ID)
	require.Equal(t, app.StatusAwaitingConfirmation, reported.Status)
	require.True(t, reported.Attempts[0].SelfReported)
}
