package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

const taskList = `# Backlog notes

Some prose.

## Ideas

## Todo

- [ ] [P0] Fix the login
  It fails on Safari.
  - [ ] a step of it
- Write the docs [p3]
- [x] Shipped already

## 进行中

1. 导出功能

## Done

- Old work
- [ ] Forgotten box

# Links

- [x](https://example.com) is a link, and no task

` + "```\n- [ ] in a code block\n```\n"

func TestATaskListGivesTheSameDraftsHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	read := func(markdown string) (imported app.Imported) {
		r.Must("POST", "/v1/quests/import", app.TaskList{Project: rig.Project, Markdown: markdown}, &imported)
		return imported
	}

	var drafts []string
	for _, id := range read(taskList).Created {
		quest := r.Quest(id)
		drafts = append(drafts, fmt.Sprintf("%s P%d %q", quest.Status, quest.Priority, quest.Goal))
	}

	require.Equal(t, []string{
		`draft P0 "Fix the login\n\nIt fails on Safari.\n- [ ] a step of it"`, `draft P3 "Write the docs"`, `draft P2 "导出功能"`,
	}, drafts)
	for name, edits := range map[string][]string{
		"again": {}, "CRLF": {"\n", "\r\n"}, "BOM": {"# Backlog", "\ufeff# Backlog"}, "stars": {"\n- ", "\n* "}, "dots": {"\n- ", "\n• "},
		"case": {"Todo", "TO-DO", "Done", "DONE ✅", "[x] S", "[X] S", "Fix the", "FIX THE"}, "tight": {"## ", "##", "\n- [ ]", "\n-[]"},
		"Chinese": {"Todo", "待办", "Done", "已完成", "[P0]", "【P0】", "1. ", "1、"}, "reprioritised": {"[P0]", "[P1]"},
	} {
		again := read(strings.NewReplacer(edits...).Replace(taskList))
		require.Equal(t, app.Imported{Created: []int64{}, Existing: []int64{1, 2, 3}, Done: 3}, again, name)
	}
}

func TestATaskListWithOneBadTaskImportsNothing(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)

	problem := r.Refused(422, "POST", "/v1/quests/import", app.TaskList{Project: rig.Project, Markdown: "- [ ] Fine\n\n- [ ] Use " + rig.Key})

	require.Contains(t, problem.Detail, "Line 3")
	require.Empty(t, listed(r, ""))
	require.Contains(t, r.Refused(422, "POST", "/v1/quests/import", app.TaskList{Project: rig.Project, Markdown: "Only prose"}).Detail, "no task")
}

func TestTasksThatShareATitleAndDifferAreBothImported(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	const parser, server = "- [ ] Add tests\n  For the parser.\n", "- [ ] Add tests\n  For the server.\n"
	list := app.TaskList{Project: rig.Project, Markdown: parser + server + parser}
	var first, again app.Imported

	r.Must("POST", "/v1/quests/import", list, &first)
	r.Must("POST", "/v1/quests/import", list, &again)

	require.Equal(t, []int64{1, 2}, first.Created)
	require.Contains(t, r.Quest(2).Goal, "server")
	require.Equal(t, app.Imported{Created: []int64{}, Existing: []int64{1, 2}}, again)
}

func TestANamesakeIsImportedWhereverItStandsInTheList(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	read := func(markdown string) (imported app.Imported) {
		r.Must("POST", "/v1/quests/import", app.TaskList{Project: rig.Project, Markdown: markdown}, &imported)
		return imported
	}
	const parser, server, client = "# Parser\n- [ ] Add tests\n", "# Server\n- [ ] Add tests\n", "# Client\n- [ ] Add tests\n"
	read(parser)

	require.Equal(t, []int64{1}, read(parser+"  Now with details.\n").Existing)
	require.Equal(t, app.Imported{Created: []int64{2}, Existing: []int64{1}}, read(server+parser))
	require.Equal(t, app.Imported{Created: []int64{3}, Existing: []int64{2}}, read(client+server))
	require.Equal(t, "Add tests\n\nListed under: Client", r.Quest(3).Goal)
}
