package app

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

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
	tasks := parseTasks(list.Markdown)
	if len(tasks) == 0 {
		return imported, invalid("markdown: it holds no task.").fix("Write each as `- [ ] title`, or as a list under a heading such as Todo or 待办.")
	} else if len(tasks) > maxImportedTasks {
		return imported, invalid("markdown: it holds %d tasks, and the limit is %d.", len(tasks), maxImportedTasks)
	}
	branch, err := a.branchFor(ctx, project)
	if err != nil {
		return imported, err
	}
	err = a.db.Write(func(tx *store.Tx) error {
		namesakes := map[string][]string{} // The details of the tasks that share a key.
		for _, t := range tasks {
			if t.done {
				imported.Done++
				continue
			}
			spec, err := newSpec(project, QuestChange{
				Title: new(shorten(t.title, protocol.MaxTitleRunes)), Goal: new(t.title + "\n\n" + t.details),
				Priority: &t.priority, RequiresWrite: new(true), Draft: new(true), Branch: &branch,
			})
			if err != nil {
				return err
			}
			key := fmt.Sprintf("import:%d:%s", project.ID, protocol.Hash([]byte(strings.ToLower(t.title))))
			if slices.Contains(namesakes[key], t.details) {
				continue
			}
			if namesakes[key] = append(namesakes[key], t.details); len(namesakes[key]) > 1 {
				key += fmt.Sprint(":", len(namesakes[key]))
			}
			q, isNew, err := a.propose(tx, proposal{project: project, spec: spec, origin: store.Origin{Actor: by.Actor, Kind: "import"}, key: key})
			switch {
			case err != nil:
				refused := Explain(err)
				refused.Message = fmt.Sprintf("Line %d: %s", t.line, refused.Message)
				return refused
			case isNew:
				imported.Created = append(imported.Created, q.ID)
			default:
				imported.Existing = append(imported.Existing, q.ID)
			}
		}
		return nil
	})
	return imported, err
}

type task struct {
	line           int
	title, details string
	priority       int
	done           bool
}

type section int

const (
	otherSection section = iota
	openSection
	doneSection
)

var (
	// Editors and input methods offer these in place of what Markdown defines.
	looseBullet   = regexp.MustCompile(`(?m)^([ \t]*)(?:[•·●◦▪・–—－＊][ \t]*|\d+[、）][ \t]*|[-*+]([\[【]))`)
	looseHeading  = regexp.MustCompile(`(?m)^(#{1,6})([^#\s])`)
	looseSpace    = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u00a0", " ", "\u3000", " ")
	checkbox      = regexp.MustCompile(`^[\[【]\s*([xX✓✔√]?)\s*[\]】](?:[^(]|$)`)
	priorityTag   = regexp.MustCompile(`(?:\*\*)?[\[【][pP]([0-3])[\]】](?:\*\*)?`)
	openHeading   = regexp.MustCompile(`(?i)^[^\pL]*(to[ -]?dos?\b|doing\b|in[ -]progress\b|backlog\b|待办|待辦|进行中|進行中|未完成)`)
	doneHeading   = regexp.MustCompile(`(?i)^[^\pL]*(done\b|completed\b|已完成)`)
	leadingSpaces = regexp.MustCompile(`^[ \t]*`)
)

// parseTasks finds the items that have a checkbox, or stand under a heading
// that names a state. What is nested in a task belongs to its goal.
func parseTasks(markdown string) []task {
	normal := looseBullet.ReplaceAllString(looseSpace.Replace(markdown), "$1- $2")
	source := []byte(looseHeading.ReplaceAllString(normal, "$1 $2"))
	var tasks []task
	var sections [7]section // By heading level.
	state, line, counted := otherSection, 1, 0
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok && entering {
			state = sectionOf(heading.Lines().Value(source), sections[heading.Level-1])
			for level := heading.Level; level < len(sections); level++ {
				sections[level] = state
			}
		}
		first := node.FirstChild()
		if node.Kind() != ast.KindListItem || !entering || first == nil || first.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		head := first.Lines().At(0)
		t, isTask := readTask(string(head.Value(source)), state)
		if !isTask {
			return ast.WalkContinue, nil
		}
		line, counted = line+strings.Count(string(source[counted:head.Start]), "\n"), head.Start
		t.line, t.details = line, dedent(string(source[head.Stop:max(head.Stop, endOf(node, source))]))
		tasks = append(tasks, t)
		return ast.WalkSkipChildren, nil
	})
	return tasks
}

func sectionOf(heading []byte, parent section) section {
	switch {
	case doneHeading.Match(heading):
		return doneSection
	case openHeading.Match(heading):
		return openSection
	}
	return parent
}

func readTask(title string, state section) (task, bool) {
	t := task{priority: defaultPriority, done: state == doneSection}
	if tag := priorityTag.FindStringSubmatch(title); tag != nil {
		t.priority, title = int(tag[1][0]-'0'), strings.Replace(title, tag[0], "", 1)
	}
	title = strings.TrimSpace(title)
	box := checkbox.FindStringSubmatch(title)
	if box != nil {
		t.done = t.done || box[1] != ""
		title = strings.TrimLeft(title[strings.IndexAny(title, "]】"):], "]】")
	}
	t.title = strings.Join(strings.Fields(title), " ")
	return t, t.title != "" && (box != nil || state != otherSection)
}

// endOf returns where a block's text ends, a closing code fence included.
func endOf(node ast.Node, source []byte) int {
	for node.LastChild() != nil && node.LastChild().Type() == ast.TypeBlock {
		node = node.LastChild()
	}
	if node.Lines().Len() == 0 {
		if previous := node.PreviousSibling(); previous != nil {
			return endOf(previous, source)
		}
		return 0
	}
	end := node.Lines().At(node.Lines().Len() - 1).Stop
	if fence, _, _ := strings.Cut(string(source[end:min(len(source), end+200)]), "\n"); node.Kind() == ast.KindFencedCodeBlock &&
		strings.Trim(fence, " \t`~") == "" {
		end += len(fence)
	}
	return end
}

func dedent(block string) string {
	lines := slices.Collect(strings.Lines(block))
	i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if i < 0 {
		return ""
	}
	indent := leadingSpaces.FindString(lines[i])
	for j, line := range lines {
		lines[j] = strings.TrimRight(strings.TrimPrefix(line, indent), " \t\n")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
