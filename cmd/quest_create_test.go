package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func asWindowsSavesIt(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	return fileWith(t, encoded)
}

func TestFlagsAFileAndStandardInputMakeTheSameQuest(t *testing.T) {
	r, _ := withOutside(t)
	const text = "title: 修复登录\ngoal: |\n  One\n  Two\nacceptance_criteria:\n  - Works\nchecks: make test\nrequires_write: yes\ntoken_budget: 500k\ntimeout_seconds: 60\n"

	byFlags := asJSON[app.Quest](r, 0, "quest", "create", "修复登录", "--goal", "One\nTwo", "--criterion", "Works", "--check", "make test",
		"--write", "--token-budget", "500k", "--timeout", "20m")
	byFile := asJSON[app.Quest](r, 0, "quest", "create", "-f", asWindowsSavesIt(t, text), "--timeout", "1200")
	require.Zero(t, r.RunWith(strings.NewReader(text), "quest", "create", "-f", "-", "--timeout", "20m").Code)

	require.Equal(t, []any{rig.Project, int64(500_000), 1200}, []any{byFlags.Project, byFlags.TokenBudget, byFlags.TimeoutSeconds})
	require.Equal(t, byFlags.Spec, byFile.Spec)
	require.Equal(t, byFlags.Spec, r.Quest(3).Spec)
	require.Contains(t, refusedWith(r, "invalid", "quest", "create", "-f", fileWith(t, text+"check: x\n")), `no field "check"`)
}

func TestCreatingAgainWithTheSameKeyGivesTheSameQuest(t *testing.T) {
	r, _ := withOutside(t)
	for range 2 {
		q := asJSON[app.Quest](r, 0, "quest", "create", "Why is it slow?", "--template", "explain", "--idempotency-key", "once")
		require.Equal(t, []any{int64(1), false, "Why is it slow?"}, []any{q.ID, q.RequiresWrite, q.Goal})
	}
}

func TestOutsideEveryProjectOneMustBeNamed(t *testing.T) {
	r, _ := withOutside(t)
	elsewhere := with(r)
	elsewhere.Repo = t.TempDir()

	require.Contains(t, refusedWith(elsewhere, "no_project", "quest", "create", "Idea", "--draft"), "kaiwu project add")
	require.Equal(t, app.StatusDraft, asJSON[app.Quest](elsewhere, 0, "quest", "create", "Idea", "--draft", "--project", rig.Project).Status)
}

func TestImportingATaskListAgainMakesNoDuplicates(t *testing.T) {
	r, _ := withOutside(t)
	const tasks = "## 待办\n- [P0] 修复登录\n* Second\n\n## Done\n- Old\n"

	require.Len(t, asJSON[app.Imported](r, 0, "quest", "import", fileWith(t, tasks)).Created, 2)
	require.Contains(t, exits(r, 0, "quest", "import", asWindowsSavesIt(t, tasks)).Stdout, "Made 0 drafts; 2 already imported, 1 done")

	page := asJSON[api.Page[store.Summary]](r, 0, "quest", "list", "--sort", "priority", "--limit", "1")
	require.Equal(t, "修复登录", page.Items[0].Title)
	require.Contains(t, exits(r, 0, "quest", "list", "--limit", "1").Stderr, "There are more")
}

func withEditor(t *testing.T, r *rig.Rig, script string) *rig.Rig {
	return with(r, "EDITOR="+fileWith(t, "#!/bin/sh\nedit() { sed \"$1\" \"$2\" >\"$2.new\" && mv \"$2.new\" \"$2\"; }\n"+script), "TMPDIR="+t.TempDir())
}

func TestTheEditorChangesOnlyWhatThePersonChanged(t *testing.T) {
	r, _ := withOutside(t)
	before := r.Create("First line\n\n  indented: #1", rig.Fields{"title": "007", "checks": []string{"! grep -r TODO ."}, "constraints": []string{"Old"}})

	atTerminal(withEditor(t, r, "true"), "quest", "edit", "1").exits(1)
	atTerminal(withEditor(t, r, `test -z "$DEEPSEEK_API_KEY" && edit 's/It works/It flies/; /- Old/d' "$1"`), "quest", "edit", "1").exits(0)

	before.AcceptanceCriteria, before.Constraints = []string{"It flies"}, []string{}
	require.Equal(t, before.Spec, r.Quest(1).Spec)
}

func TestTextThatIsRefusedAfterEditingIsKept(t *testing.T) {
	r, _ := withOutside(t)

	shown := atTerminal(withEditor(t, r, `edit 's/^title:.*/title: Long thought/' "$1"`), "quest", "create", "--template", "fix").
		expect("goal: it is missing").answer("Edit it again?", "n").exits(1)

	kept := regexp.MustCompile(`kept in (\S+)\. `).FindStringSubmatch(shown)[1]
	require.Contains(t, testkit.ReadFile(t, kept), "Long thought")
	require.True(t, asJSON[app.Quest](r, 0, "quest", "create", "-f", kept, "--goal", "Now with a goal").RequiresWrite)
}

func TestAnEditInTheEditorNeverOverwritesAnother(t *testing.T) {
	r, _ := withOutside(t)
	r.Create("Goal")
	script := testkit.Binary(t) + ` quest edit 1 --goal Theirs && edit 's/^goal:.*/goal: Mine/' "$1"`

	require.Contains(t, atTerminal(withEditor(t, r, script), "quest", "edit", "1").exits(1), "has changed since it was read")
	require.Equal(t, "Theirs", r.Quest(1).Goal)
}
