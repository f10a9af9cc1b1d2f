package cmd

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

const approvalHelp = `.

On a terminal it shows all the terms, and you type the Quest's id. With an operate
token in KAIWU_TOKEN it asks nothing. With neither, it is refused.`

func consentFlags(command *cobra.Command, consent *app.Consent) {
	flags := command.Flags()
	flags.StringVar(&consent.Digest, "digest", "", "refuse unless the terms still have this `DIGEST`")
	momentFlag(command, &consent.StartAt, "start-at", "start no earlier")
	momentFlag(command, &consent.ExpiresAt, "expires-at", "lapse if not started by then")
	flags.IntVar(&consent.RepairRounds, "repair-rounds", 0, "when checks fail, let up to `N` more attempts continue")
	flags.BoolVar(&consent.Stack, "stack", false, "start on a prerequisite's unaccepted result once its checks pass")
}

func questApproveCommand() *cobra.Command {
	var request app.Retry
	var plan int64
	var follow bool
	command := verb("approve [ID]...", "Approve Quests, each by its own digest", func(s *session, args []string) error {
		if len(args) == 1 && plan == 0 {
			return onQuest(func(s *session, q *app.Quest) error { return approveOne(s, q, "/approve", request, follow) })(s, args)
		} else if request.Digest != "" || follow {
			return wrongUsage("--digest and --follow are for one Quest.")
		}
		quests, err := chooseQuests(s, args, plan, app.StatusAwaitingApproval)
		if err != nil {
			return err
		}
		return approveEach(s, quests, request)
	})
	command.Long = command.Short + approvalHelp
	command.Example = "  kaiwu quest approve 12 --follow\n  kaiwu quest approve --plan 7 --stack --repair-rounds 2 --start-at 23:00"
	planFlag(command, &plan)
	consentFlags(command, &request.Consent)
	followFlag(command, &follow)
	return command
}

func planFlag(command *cobra.Command, plan *int64) {
	command.Flags().Int64Var(plan, "plan", 0, "all that the plan with this `ID` proposed")
	completeFlags(command, map[string]string{"plan": "ANY_ID"})
}

func followFlag(command *cobra.Command, follow *bool) {
	command.Flags().BoolVar(follow, "follow", false, "then watch the attempt, and exit as quest wait does")
}

// plannedQuests lists a plan's Quests, each after its prerequisites.
func plannedQuests(s *session, plan int64, status string) (*api.Page[store.Summary], error) {
	page, err := getPages[store.Summary](s, "/v1/quests", map[string]any{"plan": plan, "status": status}, 0)
	if err == nil {
		slices.Reverse(page.Items)
	}
	return page, err
}

// chooseQuests reads the Quests that are named, and those of a plan that have the status.
func chooseQuests(s *session, ids []string, plan int64, status string) (quests []*app.Quest, err error) {
	if plan == 0 && len(ids) == 0 {
		return nil, wrongUsage("ID is missing. Name a Quest, or a plan with --plan.")
	} else if plan != 0 {
		planned, err := plannedQuests(s, plan, status)
		if err != nil {
			return nil, err
		} else if len(planned.Items) == 0 {
			return nil, refusal("not_found", fmt.Sprintf("Plan %d has no Quest to act on.", plan), fmt.Sprintf("See `kaiwu quest list --plan %d`.", plan))
		}
		for _, q := range planned.Items {
			ids = append(ids, fmt.Sprint(q.ID))
		}
	}
	for _, id := range ids {
		q, err := loadQuest(s, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(quests, func(other *app.Quest) bool { return other.ID == q.ID }) {
			quests = append(quests, q)
		}
	}
	return quests, nil
}

func approveOne(s *session, q *app.Quest, action string, request app.Retry, follow bool) error {
	q, err := approveQuest(s, q, action, request)
	if err != nil || !follow {
		return printState(s)(q, err)
	}
	if s.json {
		return waitForQuests(s, []*app.Quest{q}, false, true)
	}
	if _, err := followAttempt(s, q.ID, 0, true); err != nil {
		return err
	}
	s.out.Say()
	return waitForQuests(s, []*app.Quest{q}, false, true)
}

// approveEach goes on past a Quest that is skipped or refused, and reports both.
func approveEach(s *session, quests []*app.Quest, request app.Retry) error {
	if err := s.requireOperate(); err != nil {
		return err
	}
	type skipped struct {
		ID    int64          `json:"id"`
		Error commandProblem `json:"error"`
	}
	var result struct {
		Items   []*app.Quest `json:"items"`
		Skipped []skipped    `json:"skipped"`
	}
	for _, q := range quests {
		if approved, err := approveQuest(s, q, "/approve", request); err != nil {
			result.Skipped = append(result.Skipped, skipped{q.ID, problemOf(err)})
			view.Warn(s.note.Printer, problemOf(err).Detail, " ", problemOf(err).Remedy)
		} else if result.Items = append(result.Items, approved); !s.json {
			view.State(s.out, approved)
		}
		if s.attended() {
			s.note.Say()
		}
	}
	s.print(result, func() { s.out.Say("Approved ", len(result.Items), " of ", view.Count(len(quests), "Quest"), ".") })
	return failUnless(len(result.Skipped) == 0)
}

func cardOf(s *session, id int64, amendment app.Amendment) (*app.Card, error) {
	return get[app.Card](s, withQuery(questPath(id, "/terms"), map[string]any{
		"harness": amendment.Harness, "model": amendment.Model, "allow_hosts": strings.Join(amendment.AllowHosts, ","),
	}))
}

// approveQuest sends the digest of the terms that the person saw. Without a
// person, the API decides by the caller's token.
func approveQuest(s *session, q *app.Quest, action string, request app.Retry) (*app.Quest, error) {
	if s.attended() {
		digest, err := askConsent(s, q, action, request)
		if err != nil {
			return nil, err
		}
		request.Digest = digest
	}
	request.Digest = cmp.Or(request.Digest, q.Digest)
	return send[app.Quest](s, http.MethodPost, questPath(q.ID, action), request)
}

func askConsent(s *session, q *app.Quest, action string, request app.Retry) (digest string, err error) {
	if err := cmp.Or(s.requireOperate(), q.CheckApprovable(action == "/retry")); err != nil {
		return "", err
	}
	card, err := cardOf(s, q.ID, request.Amendment)
	switch {
	case err != nil:
		return "", err
	case card.Problem != nil:
		return "", card.Problem
	case request.Digest != "" && request.Digest != card.Digest:
		return "", refusal("changed", fmt.Sprintf("The terms of Quest %d do not have that digest.", q.ID), fmt.Sprintf("Read them with `kaiwu quest terms %d`.", q.ID))
	}
	view.Card(s.note.Printer, card, request)
	s.note.Say()
	return card.Digest, askApproval(s, card)
}

func askApproval(s *session, card *app.Card) error {
	expect := func(word string, question ...any) error {
		answer, err := s.note.Ask(s.ctx, question...)
		if err == nil && answer != word {
			return declined(fmt.Sprintf("Quest %d was not approved.", card.QuestID))
		}
		return err
	}
	if err := expect(fmt.Sprint(card.QuestID), "To approve, type the Quest's id (", card.QuestID, "):"); err != nil || card.Brief.RiskLevel != "high" {
		return err
	}
	return expect("high", console.Red.Of("This Quest is high risk."), " To approve it all the same, type high:")
}

func questRetryCommand() *cobra.Command {
	var request app.Retry
	var follow bool
	command := verb("retry ID", "Approve a new attempt; the earlier ones stay as they are", onQuest(func(s *session, q *app.Quest) error {
		return approveOne(s, q, "/retry", request, follow)
	}))
	command.Long = command.Short + approvalHelp
	command.Example = "  kaiwu quest retry 12 --feedback \"Keep the old URL working too\"\n  kaiwu quest retry 12 --allow-host pypi.org"
	flags := command.Flags()
	flags.StringVarP(&request.Feedback, "feedback", "m", "", "`TEXT` on what to change; the new attempt continues from the last result")
	flags.StringVar(&request.Harness, "harness", "", "run on this `HARNESS` alone")
	flags.StringVar(&request.Model, "model", "", "run on this `MODEL`")
	flags.StringSliceVar(&request.AllowHosts, "allow-host", nil, "also let it reach this `HOST` (repeatable)")
	flags.IntVar(&request.ContinueFrom, "continue-from", 0, "build on the result of the attempt with this `NUMBER`")
	flags.BoolVar(&request.Fresh, "fresh", false, "start from the branch, without any earlier result")
	command.MarkFlagsMutuallyExclusive("fresh", "continue-from")
	completeFlags(command, map[string]string{"harness": "HARNESS"})
	consentFlags(command, &request.Consent)
	followFlag(command, &follow)
	return command
}

func questWithdrawCommand() *cobra.Command {
	return verb("withdraw ID", "Take back an approval that has not started", onQuest(func(s *session, q *app.Quest) error {
		return printState(s)(send[app.Quest](s, http.MethodPost, questPath(q.ID, "/withdraw"), nil))
	}))
}
