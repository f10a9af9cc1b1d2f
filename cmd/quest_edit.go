package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/cmd/input"
	"kaiwu/cmd/view"
)

func questEditCommand() *cobra.Command {
	var source questSource
	var command *cobra.Command
	command = verb("edit ID", "Change a Quest by flags, a file or your editor", onQuest(func(s *session, q *app.Quest) error {
		if !anyFlagGiven(command) {
			return printState(s)(editInEditor(s, q.ID))
		}
		var request app.NewQuest
		if err := source.fill(&request); err != nil {
			return err
		}
		return printState(s)(send[app.Quest](s, http.MethodPatch, questPath(q.ID, ""), request))
	}))
	command.Long = command.Short + ". That voids an approval that has not started.\nA list that you give replaces the old one, and an empty value clears it."
	source.bind(command)
	return command
}

func editInEditor(s *session, id int64) (*app.Quest, error) {
	if !s.note.Attended() {
		return nil, wrongUsage("Name what to change, with flags or -f FILE. Only a terminal opens an editor.")
	}
	body, err := s.read(s.brief, questPath(id, ""))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var before app.QuestChange
	encoded, err := io.ReadAll(body)
	if err := errors.Join(err, json.Unmarshal(encoded, &before)); err != nil {
		return nil, err
	}
	return compose(s, before, func(change app.QuestChange) (*app.Quest, error) {
		// Only what differs is sent: include_uncommitted, sent again, would freeze anew.
		was := input.Fields(&before)
		for name, field := range input.Fields(&change) {
			if reflect.DeepEqual(field.Interface(), was[name].Interface()) {
				field.SetZero()
			} else if field.Kind() == reflect.Slice && field.IsNil() {
				field.Set(reflect.MakeSlice(field.Type(), 0, 0))
			}
		}
		header := http.Header{"If-Match": {app.ETag(encoded)}}
		return ask[app.Quest](s, s.brief, client.Request{Method: http.MethodPatch, Path: questPath(id, ""), Header: header, Body: change})
	})
}

// withBlanks adds the fields that a new Quest needs, for a person to fill in.
func withBlanks(c app.QuestChange) app.QuestChange {
	c.Title, c.Goal, c.RequiresWrite = cmp.Or(c.Title, new("")), cmp.Or(c.Goal, new("")), cmp.Or(c.RequiresWrite, new(false))
	if c.AcceptanceCriteria == nil {
		c.AcceptanceCriteria = []string{""}
	}
	return c
}

const editorAdvice = `# Save and quit when done, or empty the file to give up.
# More fields: checks, constraints, risk_level, harness, depends_on, draft.
`

// compose lets a person edit fields as YAML until save takes them. If they give
// up after an error, the file stays, so nothing that they wrote is lost.
func compose(s *session, fields app.QuestChange, save func(app.QuestChange) (*app.Quest, error)) (*app.Quest, error) {
	text, err := asYAML(fields)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "kaiwu-quest-*.yaml")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(editorAdvice + text)
	for err = errors.Join(err, file.Close()); err == nil; {
		if err = runEditor(s, file.Name()); err != nil {
			break
		}
		q, fault := saveEdited(file.Name(), editorAdvice+text, save)
		if fault == nil || hasCode(fault, "declined") {
			return q, errors.Join(fault, os.Remove(file.Name()))
		}
		view.Warn(s.note.Printer, problemOf(fault).Detail)
		if hasCode(fault, "changed") || s.agree("", "Edit it again?") != nil {
			err = fault
		}
	}
	s.note.Say("Your text is kept in ", file.Name(), ". Use it with -f.")
	return nil, err
}

func saveEdited(name, original string, save func(app.QuestChange) (*app.Quest, error)) (*app.Quest, error) {
	text, err := input.Text(name)
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(text) == "" || text == original {
		return nil, declined("The file was left empty or as it was, so nothing was changed.")
	}
	var change app.QuestChange
	if err := input.Decode(text, &change); err != nil {
		return nil, err
	}
	return save(change)
}

func runEditor(s *session, file string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	// As for git, the variable is a shell command, such as `code --wait`.
	child := exec.Command("/bin/sh", "-c", editor+` "$1"`, "sh", file)
	child.Env, child.Stdin, child.Stdout, child.Stderr = desktopEnvironment(s), os.Stdin, os.Stderr, os.Stderr
	if err := child.Run(); err != nil {
		return refusal("editor_failed", fmt.Sprintf("The editor `%s` failed: %s.", editor, err), "Set EDITOR to one that works, or use flags or -f FILE.")
	}
	return nil
}

// asYAML keeps the JSON names and their order, in YAML's block style.
func asYAML(value any) (string, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return input.JSONToYAML(encoded)
}
