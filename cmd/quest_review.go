package cmd

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
)

func changedFiles(s *session, id int64, number int) ([]protocol.ChangedFile, error) {
	list, err := get[api.List[protocol.ChangedFile]](s, attemptPath(id, number, "/files"))
	return list.Items, err
}

func questDiffCommand() *cobra.Command {
	var number int
	var path string
	var stat bool
	command := verb("diff ID", "Show an attempt's change; to a pipe, it is a patch that git apply takes", onQuest(func(s *session, q *app.Quest) error {
		attempt, err := chooseAttempt(q, number)
		if err != nil {
			return err
		}
		if !stat && !s.json {
			return printPatch(s, q.ID, attempt, path)
		}
		result := struct {
			Attempt int                    `json:"attempt"`
			Files   []protocol.ChangedFile `json:"files"`
			Patch   *string                `json:"patch,omitzero"`
			// JSON's text cannot hold a patch that is not UTF-8.
			PatchBase64 []byte `json:"patch_base64,omitzero"`
		}{Attempt: attempt.Number}
		if result.Files, err = changedFiles(s, q.ID, attempt.Number); err != nil {
			return err
		}
		result.Files = slices.DeleteFunc(result.Files, func(f protocol.ChangedFile) bool { return path != "" && f.Path != path })
		if !stat {
			if result.PatchBase64, err = s.readAll(patchPath(q.ID, attempt, path)); err != nil {
				return err
			} else if utf8.Valid(result.PatchBase64) {
				result.Patch, result.PatchBase64 = new(string(result.PatchBase64)), nil
			}
		}
		s.print(result, func() { view.Files(s.out, result.Files) })
		return nil
	}))
	attemptFlag(command, &number)
	command.Flags().StringVar(&path, "path", "", "only this `FILE`, as --stat names it")
	command.Flags().BoolVar(&stat, "stat", false, "only list the files")
	return command
}

func patchPath(id int64, attempt app.Attempt, file string) string {
	return withQuery(attemptPath(id, attempt.Number, "/diff"), map[string]any{"path": file})
}

func (s *session) readAll(path string) ([]byte, error) {
	body, err := s.read(s.brief, path)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func printPatch(s *session, id int64, attempt app.Attempt, file string) error {
	// With no app running, an answer is held in memory.
	const largePatch = 16 << 20
	through := s.brief
	if slices.ContainsFunc(attempt.Files, func(f protocol.File) bool { return f.Name == protocol.PatchFile && f.Size > largePatch }) {
		through = s.served
	}
	patch, err := s.read(through, patchPath(id, attempt, file))
	if err != nil {
		return err
	}
	defer patch.Close()
	if attempt.Change != nil && attempt.Change.Files == 0 {
		s.hint("Attempt %d changed no file.", attempt.Number)
	}
	if s.out.Terminal() {
		return view.Patch(s.out, patch)
	}
	_, err = io.Copy(s.out.To, patch)
	return err
}

func questAcceptCommand() *cobra.Command {
	var choice app.Acceptance
	command := verb("accept ID", "Accept a result, and bring it into your repository", onQuest(func(s *session, q *app.Quest) (err error) {
		if choice.Deliver != protocol.DeliverMerge && choice.Deliver != protocol.DeliverBranch {
			return wrongUsage("--deliver must be merge or branch.")
		}
		if err := s.requireOperate(); err != nil {
			return err
		}
		attempt, err := attemptToAccept(q, choice.Attempt)
		if err != nil {
			return err
		}
		if choice.Attempt = attempt.Number; s.attended() {
			if err := askAcceptance(s, q, attempt, &choice); err != nil {
				return err
			}
		}
		return showing(s, func(p *console.Printer, q *app.Quest) {
			view.State(p, q)
			p.Say(view.Delivery(q.Decision))
		})(send[app.Quest](s, http.MethodPost, questPath(q.ID, "/accept"), choice))
	}))
	attemptFlag(command, &choice.Attempt)
	command.Flags().StringVar(&choice.Deliver, "deliver", protocol.DeliverMerge, "`HOW`: merge into the Quest's branch, or make a new branch")
	command.Flags().BoolVar(&choice.AcceptFailedChecks, "accept-failed-checks", false, "accept although a check failed; that is recorded")
	completeWords(command, "deliver", protocol.DeliverMerge, protocol.DeliverBranch)
	return command
}

// attemptToAccept never chooses among results that were made to be compared.
func attemptToAccept(q *app.Quest, number int) (app.Attempt, error) {
	if err := q.CheckAcceptable(); err != nil {
		return app.Attempt{}, err
	}
	results := slices.DeleteFunc(currentAttempts(q), func(a app.Attempt) bool { return a.Status != protocol.StatusCompleted })
	switch {
	case number != 0 || len(results) == 0:
		return chooseAttempt(q, number)
	case len(results) == 1:
		return results[0], nil
	}
	return app.Attempt{}, refusal("ambiguous", fmt.Sprintf("Quest %d has %d results.", q.ID, len(results)),
		fmt.Sprintf("See `kaiwu quest compare %d`, and choose one with --attempt.", q.ID))
}

func askAcceptance(s *session, q *app.Quest, attempt app.Attempt, choice *app.Acceptance) error {
	if attempt.Status != protocol.StatusCompleted {
		return nil // The API says why it refuses.
	}
	view.State(s.note.Printer, q)
	view.Evidence(s.note.Printer, attempt, q.Currency)
	question := "Accept this result? No file changes."
	if hasDiff(attempt) {
		files, err := changedFiles(s, q.ID, attempt.Number)
		if err != nil {
			return err
		}
		view.Files(s.note.Printer, files)
		// The Quest may have been edited since; the result goes where it was approved to go.
		question = fmt.Sprintf("Merge this into %s of %s?", attempt.Branch, q.Project)
		if choice.Deliver == protocol.DeliverBranch {
			question = fmt.Sprintf("Put this on a new branch of %s?", q.Project)
		}
	}
	s.note.Say()
	otherwise := fmt.Sprintf("Quest %d was not accepted.", q.ID)
	if failed := len(attempt.FailedChecks()); failed > 0 && !choice.AcceptFailedChecks {
		if err := s.agree(otherwise, console.Red.Of(view.Count(failed, "check"), " failed."), " Go on all the same? That is recorded."); err != nil {
			return err
		}
		choice.AcceptFailedChecks = true
	}
	return s.agree(otherwise, question)
}

// questStopCommand is reject or cancel.
func questStopCommand(action, short string) *cobra.Command {
	var why api.Explanation
	command := verb(action+" ID", short, onQuest(func(s *session, q *app.Quest) error {
		return printState(s)(send[app.Quest](s, http.MethodPost, questPath(q.ID, "/"+action), why))
	}))
	command.Flags().StringVarP(&why.Reason, "reason", "m", "", "`TEXT` for the record")
	return command
}
