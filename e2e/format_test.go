package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

var remakeFixture = flag.Bool("fixture", false, "write the fixture of the present format to testdata")

// TestEveryFormatIsOpenedWhole holds this version to what each earlier one
// wrote and answered. Once a format is released, its fixture is never made again.
func TestEveryFormatIsOpenedWhole(t *testing.T) {
	t.Parallel()
	fresh := rig.Start(t)
	var format int
	db := openDatabase(t, fresh)
	require.NoError(t, errors.Join(db.QueryRow(`PRAGMA user_version`).Scan(&format), db.Close()))
	fixture := func(format int) string {
		return filepath.Join(testkit.Root(), "e2e", "testdata", fmt.Sprint("format-", format))
	}
	if *remakeFixture {
		writeFixture(t, fresh, fixture(format))
	}
	for earlier := 1; earlier <= format; earlier++ {
		dir := fixture(earlier)
		for _, name := range []string{"audit.jsonl", "bundle.zip", "backup.zip"} {
			verified := fresh.Run("audit", "verify", filepath.Join(dir, name))
			require.Zero(t, verified.Code, verified)
		}
		var answers map[string]any
		require.NoError(t, json.Unmarshal([]byte(testkit.ReadFile(t, dir, "answers.json")), &answers))

		opened := rig.New(t)
		home, err := zip.OpenReader(filepath.Join(dir, "home.zip"))
		require.NoError(t, err)
		require.NoError(t, os.CopyFS(opened.Home.Path(), home))
		require.NoError(t, home.Close())
		opened.Serve()
		for _, harness := range []string{"dsh", "outside"} {
			opened.Must("POST", "/v1/harnesses/"+harness+"/sync?replay=true", nil, nil)
		}
		for path, answer := range answers {
			requireStillThere(t, path, answer, answerTo(opened, path))
		}
		require.Nil(t, opened.Verdict().Fault)

		restored := rig.New(t)
		require.Zero(t, restored.Run("restore", filepath.Join(dir, "backup.zip")).Code)
		restored.Serve()
		requireStillThere(t, "a restored Quest", answers[rig.QuestPath(1, "")], answerTo(restored, rig.QuestPath(1, "")))
		require.Nil(t, restored.Verdict().Fault)
	}
}

func answerTo(r *rig.Rig, path string) (answer any) {
	if text := r.Text(path); json.Unmarshal([]byte(text), &answer) != nil {
		return text
	}
	return answer
}

// requireStillThere lets a later version add members, and nothing else.
func requireStillThere(t *testing.T, where string, then, now any) {
	switch then := then.(type) {
	case map[string]any:
		members, _ := now.(map[string]any)
		for name, value := range then {
			requireStillThere(t, where+" "+name, value, members[name])
		}
	case []any:
		items, _ := now.([]any)
		require.Len(t, items, len(then), where)
		for i, value := range then {
			requireStillThere(t, fmt.Sprint(where, " ", i), value, items[i])
		}
	default:
		require.Equal(t, then, now, where)
	}
}

// storeOneOfEverything returns the paths whose answers show it all.
func storeOneOfEverything(t *testing.T, r *rig.Rig) []string {
	outside := r.AddOutside("outside")
	onOutside := rig.Fields{"harness": outside.Name}
	r.Token(app.ScopeRead)
	r.Must("PATCH", "/v1/settings", rig.Fields{"max_parallel": 2, "language": "zh"}, nil)
	r.Must("PATCH", "/v1/harnesses/dsh", rig.Fields{"model": "deepseek-v4-flash"}, nil)
	r.Must("PATCH", "/v1/projects/"+rig.Project, rig.Fields{"setup": []string{"echo ready"}, "env": rig.Fields{"MODE": "test"}}, nil)

	testkit.WriteFiles(t, r.Repo, map[string]string{"notes.txt": "mine\n"})
	accepted := r.Complete("!run echo 你好 > greeting.txt\n!say 完成", rig.Fields{"title": "问候", "checks": []string{"cat greeting.txt"}, "include_uncommitted": true})
	r.Must("PUT", rig.QuestPath(accepted.ID, "/attempts/1/review"), store.Review{Note: "Good", Comments: []store.Comment{{Path: "greeting.txt", Side: "new", Line: 1, Text: "好"}}}, nil)
	r.Act(accepted.ID, "accept", rig.Fields{"attempt": 1, "criteria_met": []int{0}})

	retried := outside.Dispatch()
	outside.Send(rig.Line(retried.Attempts[0].DispatchID, "failed", rig.Fields{"error": "No credit"}), "not an event\n", rig.Line("unknown", "progress"))
	outside.Send(rig.Line(r.Retry(retried.ID, rig.Fields{"feedback": "Again"}).Attempts[1].DispatchID, "started"))
	r.Act(outside.Dispatch().ID, "cancel", rig.Fields{"reason": "Wrong idea"})
	r.Act(r.Create("No", onOutside).ID, "reject", rig.Fields{"reason": "Too risky"})
	r.Approve(r.Create("Later", onOutside, rig.Fields{"depends_on": []int64{accepted.ID}}).ID, rig.Fields{"start_at": time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)})
	var plan app.Quest
	r.Must("POST", "/v1/plans", rig.Fields{"project": rig.Project, "goal": "Plan it", "harness": outside.Name}, &plan)
	outside.Send(rig.Line(r.Approve(plan.ID).Attempts[0].DispatchID, "completed", rig.Fields{"result": `{"quests":[{"title":"Planned","goal":"Do it","acceptance_criteria":["Done"]}]}`}))
	var imported app.Imported
	r.Must("POST", "/v1/quests/import", app.TaskList{Project: rig.Project, Markdown: "- [ ] 导入"}, &imported)
	r.Must("PATCH", "/v1/projects/"+rig.Project, rig.Fields{"standing_daily_tokens": 1000}, nil)

	paths := []string{"/v1/quests", "/v1/quests?q=问候", "/v1/projects", "/v1/tokens", "/v1/settings", "/v1/usage", "/v1/timeline?limit=3", "/v1/harnesses/outside/rejected"}
	for _, part := range []string{"diff", "files", "transcript", "review", "logs/setup.log", "logs/check-1.log"} {
		paths = append(paths, rig.QuestPath(accepted.ID, "/attempts/1/"+part))
	}
	for id := range imported.Created[0] {
		paths = append(paths, rig.QuestPath(id+1, ""))
	}
	return paths
}

func writeFixture(t *testing.T, r *rig.Rig, dir string) {
	answers := map[string]any{}
	for _, path := range storeOneOfEverything(t, r) {
		answers[path] = answerTo(r, path)
	}
	encoded, err := json.Marshal(answers, json.Deterministic(true), jsontext.WithIndent(" "))
	require.NoError(t, err)
	files := map[string]string{
		"answers.json": string(encoded) + "\n", "audit.jsonl": r.Text("/v1/audit/export"),
		"bundle.zip": r.Text(rig.QuestPath(1, "/bundle")), "backup.zip": r.Text("/v1/backup"),
	}
	r.Stop()
	var home bytes.Buffer
	zipped := zip.NewWriter(&home)
	require.NoError(t, fs.WalkDir(os.DirFS(r.Home.Path()), ".", func(name string, entry fs.DirEntry, err error) error {
		if part, _, _ := strings.Cut(name, "/"); err != nil || !entry.Type().IsRegular() || part == "cache" || part == "work" || part == "logs" {
			return err
		}
		member, err := zipped.Create(name)
		if err == nil {
			_, err = member.Write([]byte(testkit.ReadFile(t, r.Home.Path(name))))
		}
		return err
	}))
	require.NoError(t, zipped.Close())
	files["home.zip"] = home.String()
	testkit.WriteFiles(t, dir, files)
}
