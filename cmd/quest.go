package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

func questCommand() *cobra.Command {
	return noun("quest", "Propose, approve, watch and review work",
		questCreateCommand(), questImportCommand(), questListCommand(), questShowCommand(), questEditCommand(),
		verb("terms ID", "Show all that an approval would cover", onQuest(func(s *session, q *app.Quest) error {
			return showing(s, func(p *console.Printer, card *app.Card) { view.Card(p, card, app.Retry{}) })(cardOf(s, q.ID, app.Amendment{}))
		})),
		questApproveCommand(), questWithdrawCommand(), questWaitCommand(), questLogCommand(), questDiffCommand(),
		verb("compare ID", "Show the attempts side by side", onQuest(compareAttempts)),
		questAcceptCommand(), questRetryCommand(),
		questStopCommand("reject", "Decline a Quest, or its result"),
		questStopCommand("cancel", "Stop a Quest, and end all its processes"),
		questTimelineCommand(),
		verb("open ID", "Show a Quest in the window", onQuest(openQuest)),
	)
}

func questPath(id int64, rest string) string { return fmt.Sprint("/v1/quests/", id, rest) }

func attemptPath(id int64, number int, rest string) string {
	return questPath(id, fmt.Sprint("/attempts/", number, rest))
}

func loadQuest(s *session, text string) (*app.Quest, error) {
	id, err := asQuestID(text)
	if err != nil {
		return nil, err
	}
	return get[app.Quest](s, questPath(id, ""))
}

func onQuest(run func(*session, *app.Quest) error) func(*session, []string) error {
	return func(s *session, args []string) error {
		q, err := loadQuest(s, args[0])
		if err != nil {
			return err
		}
		return run(s, q)
	}
}

// currentAttempts are those of the latest approval that count: the last one of
// each harness, since a repair round replaces the attempt before it.
func currentAttempts(q *app.Quest) []app.Attempt {
	return slices.DeleteFunc(slices.Clone(q.Attempts), func(a app.Attempt) bool {
		return slices.ContainsFunc(q.Attempts[a.Number:], func(later app.Attempt) bool {
			return later.ApprovalID != a.ApprovalID || later.Target == a.Target
		})
	})
}

// chooseAttempt returns the numbered attempt or, for 0, the accepted or the latest one.
func chooseAttempt(q *app.Quest, number int) (app.Attempt, error) {
	if number == 0 && q.Decision != nil {
		number = q.Decision.Attempt
	}
	switch count := len(q.Attempts); {
	case count == 0:
		return app.Attempt{}, refusal("not_found", fmt.Sprintf("Quest %d is %s, and has no attempt yet.", q.ID, q.Status), nextStep(q))
	case number == 0:
		return q.Attempts[count-1], nil
	case number < 0 || number > count:
		return app.Attempt{}, refusal("not_found", fmt.Sprintf("Quest %d has no attempt %d.", q.ID, number), fmt.Sprintf("See `kaiwu quest compare %d`.", q.ID))
	}
	return q.Attempts[number-1], nil
}

func attemptFlag(command *cobra.Command, number *int) {
	command.Flags().IntVarP(number, "attempt", "a", 0, "the attempt's `NUMBER` (default: the latest)")
}

// nextStep names the commands that move a Quest on.
func nextStep(q *app.Quest) string {
	step := map[string]string{
		app.StatusDraft:                "Finish it: kaiwu quest edit ID --draft=false",
		app.StatusAwaitingApproval:     "Approve it: kaiwu quest approve ID",
		app.StatusApproved:             "Wait for it: kaiwu quest wait ID",
		app.StatusQueued:               "Watch it: kaiwu quest log --follow ID",
		app.StatusRunning:              "Watch it: kaiwu quest log --follow ID",
		app.StatusAwaitingConfirmation: "Review it: kaiwu quest diff ID, then accept, retry or reject",
		app.StatusFailed:               "Try again: kaiwu quest retry ID",
	}[q.Status]
	if q.Plan != nil && len(q.Plan.Quests) > 0 {
		step = "See the plan: kaiwu quest list --plan ID, then: kaiwu quest approve --plan ID"
	} else if q.Status == app.StatusAwaitingConfirmation && !slices.ContainsFunc(currentAttempts(q), hasDiff) {
		step = "Read the answer: kaiwu quest show ID, then accept, retry or reject"
	}
	return strings.ReplaceAll(step, "ID", fmt.Sprint(q.ID))
}

func hasDiff(a app.Attempt) bool { return a.Change != nil && a.Change.Files > 0 }

// printState ends a command that changed a Quest.
func printState(s *session) func(*app.Quest, error) error {
	return showing(s, func(p *console.Printer, q *app.Quest) {
		view.State(p, q)
		s.hintNext(q)
	})
}

func (s *session) hintNext(q *app.Quest) {
	if step := nextStep(q); step != "" {
		s.hint("%s", step)
	}
}

func questShowCommand() *cobra.Command {
	var number int
	command := verb("show ID", "Show a Quest, with its checks and the agent's answer", onQuest(func(s *session, q *app.Quest) error {
		full := currentAttempts(q)
		if number != 0 || q.Status == app.StatusCompleted {
			attempt, err := chooseAttempt(q, number)
			if err != nil {
				return err
			}
			full = []app.Attempt{attempt}
		}
		s.print(q, func() {
			view.Quest(s.out, q, full)
			s.hintNext(q)
		})
		return nil
	}))
	attemptFlag(command, &number)
	return command
}

func compareAttempts(s *session, q *app.Quest) error {
	if _, err := chooseAttempt(q, 0); err != nil {
		return err
	}
	s.print(map[string]any{"items": q.Attempts}, func() { view.Compare(s.out, q) })
	return nil
}

func questListCommand() *cobra.Command {
	var query app.QuestQuery
	var statuses []string
	var order string
	var limit int
	command := verb("list [WORDS]...", "List Quests, or search them", func(s *session, words []string) (err error) {
		if query.Path != "" {
			if query.Path, err = asPath(query.Path); err != nil {
				return err
			}
		}
		// The table's words for two statuses work as filters too.
		query.Status = strings.NewReplacer("needs_approval", app.StatusAwaitingApproval, "needs_review", app.StatusAwaitingConfirmation).
			Replace(strings.NewReplacer(", ", ",", "-", "_", " ", "_").Replace(strings.Join(statuses, ",")))
		return printPage(s, "No Quest matches. Propose one with `kaiwu quest create`.", view.Quests)(getPages[store.Summary](s, "/v1/quests", map[string]any{
			"status": query.Status, "project": query.Project, "path": query.Path, "harness": query.Harness, "risk": query.Risk,
			"plan": query.Plan, "q": strings.Join(words, " "), "sort": order,
		}, limit))
	})
	flags := command.Flags()
	flags.StringSliceVarP(&statuses, "status", "s", nil, "only this `STATUS`, or several with commas between")
	projectFlag(command, &query.Project, "only the project with this `SLUG`")
	flags.StringVar(&query.Path, "path", "", "only the project that holds this `FILE`")
	flags.StringVar(&query.Harness, "harness", "", "only this `HARNESS`")
	flags.StringVar(&query.Risk, "risk", "", "only this `RISK`")
	flags.Int64Var(&query.Plan, "plan", 0, "only those that the plan with this `ID` proposed")
	flags.StringVar(&order, "sort", "newest", "the `ORDER`: newest, updated or priority")
	limitFlag(command, &limit, 50)
	completeFlags(command, map[string]string{"harness": "HARNESS", "plan": "ANY_ID"})
	completeWords(command, "status", app.Statuses...)
	completeWords(command, "risk", "low", "medium", "high")
	completeWords(command, "sort", "newest", "updated", "priority")
	return command
}

func questTimelineCommand() *cobra.Command {
	var all bool
	command := verb("timeline ID", "Show who decided what, and what happened", onQuest(func(s *session, q *app.Quest) error {
		return printPage(s, "", view.QuestTimeline)(getPages[app.TimelineItem](s, questPath(q.ID, "/timeline"), map[string]any{"brief": !all}, 0))
	}))
	command.Flags().BoolVar(&all, "progress", false, "include progress events")
	return command
}

func timelineCommand() *cobra.Command {
	var project string
	var limit int
	command := verb("timeline", "Show the latest decisions and events", func(s *session, _ []string) error {
		return printPage(s, "Nothing has happened yet.", view.Timeline)(
			getPages[app.TimelineItem](s, "/v1/timeline", map[string]any{"brief": true, "project": project}, limit))
	})
	projectFlag(command, &project, "only the project with this `SLUG`")
	limitFlag(command, &limit, 30)
	return command
}
