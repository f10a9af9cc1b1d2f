package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const maxImportedTasks = 10_000

// TaskList is a Markdown file of tasks for a project.
type TaskList struct {
	Project  string `json:"project"`
	Markdown string `json:"markdown"`
}

// Imported says what became of a task list.
type Imported struct {
	Created  []int64 `json:"created" doc:"The new drafts."`
	Existing []int64 `json:"existing" doc:"The Quests that an earlier import made of the same tasks."`
	Done     int     `json:"done" doc:"Tasks that were left out, being done."`
}

// ImportTasks makes a draft of each open task, all or none. A task is known by
// its title, so one that moved or changed its priority is not made again.
func (a *App) ImportTasks(ctx context.Context, by Caller, list TaskList) (Imported, error) {
	var imported Imported
	project, err := a.Project(list.Project)
	if err != nil {
		return imported, asInvalid("project", err)
	}
	tasks, err := parseTasks(list.Markdown)
	if err != nil {
		return imported, err
	} else if len(tasks) == 0 {
		return imported, invalid("markdown: it holds no task.").fix("Write each as `- [ ] title`, or as a list under a heading such as Todo or 待办.")
	} else if len(tasks) > maxImportedTasks {
		return imported, invalid("markdown: it holds %d tasks, and the limit is %d.", len(tasks), maxImportedTasks)
	}
	branch, err := a.branchFor(ctx, project)
	if err != nil {
		return imported, err
	}
	titles := map[string]int{}
	for _, t := range tasks {
		titles[strings.ToLower(t.title)]++
	}
	err = a.db.Write(func(tx *store.Tx) error {
		seen := map[int64]bool{}
		for _, t := range tasks {
			if t.done {
				imported.Done++
				continue
			}
			namesake := titles[strings.ToLower(t.title)] > 1
			spec, err := newSpec(project, QuestChange{
				Title: new(shorten(t.title, protocol.MaxTitleRunes)), Goal: new(t.goal(namesake)),
				Priority: &t.priority, RequiresWrite: new(true), Draft: new(true), Branch: &branch,
			})
			if err != nil {
				return err
			}
			id, isNew, err := a.importTask(tx, proposal{project: project, spec: spec, origin: store.Origin{Actor: by.Actor, Kind: "import"}}, t, namesake)
			switch {
			case err != nil:
				refused := Explain(err)
				refused.Message = fmt.Sprintf("Line %d: %s", t.line, refused.Message)
				return refused
			case isNew:
				imported.Created = append(imported.Created, id)
			case !seen[id]:
				imported.Existing = append(imported.Existing, id)
			}
			seen[id] = true
		}
		return nil
	})
	return imported, err
}

// importTask returns the Quest that the task already made, or makes it. Among
// namesakes only the whole text tells which is which, whatever their order.
func (a *App) importTask(tx *store.Tx, p proposal, t task, namesake bool) (id int64, isNew bool, err error) {
	key := func(text string) string {
		return fmt.Sprintf("import:%d:%s", p.project.ID, protocol.Hash([]byte(strings.ToLower(text))))
	}
	var unused []string
	for i, key := range []string{key(t.goal(true) + "\n"), key(t.title)} {
		switch known, _, err := tx.QuestByKey(key); {
		case errors.Is(err, store.ErrNotFound):
			unused = append(unused, key)
		case err != nil:
			return 0, false, err
		case id == 0 && (i == 0 || !namesake):
			id = known
		}
	}
	if isNew = id == 0; isNew {
		q, _, err := a.propose(tx, p)
		if err != nil {
			return 0, false, err
		}
		id = q.ID
	}
	for _, key := range unused {
		if err := tx.SaveQuestKey(key, "", id); err != nil {
			return 0, false, err
		}
	}
	return id, isNew, nil
}

// goal says where the task stood, if its title does not speak for itself.
func (t task) goal(namesake bool) string {
	parts := []string{t.title, t.details}
	if len(t.under) > 0 && (namesake || t.leftOver) {
		parts = append(parts, "Listed under: "+strings.Join(t.under, " > "))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
