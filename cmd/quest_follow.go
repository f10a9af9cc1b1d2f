package cmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
)

// watchQuest reads the Quest now and after each change, until look has seen enough.
func watchQuest(s *session, id int64, look func(*app.Quest) (enough bool, err error)) (q *app.Quest, err error) {
	defer s.note.Settle()
	again := func() (enough bool) {
		var latest *app.Quest
		if latest, err = get[app.Quest](s, questPath(id, "")); err == nil {
			q = latest
			enough, err = look(q)
		}
		return enough || err != nil
	}
	if again() {
		return q, err
	}
	for event, failure := range s.served.Events(s.ctx) {
		if failure != nil {
			return q, errors.Join(s.ctx.Err(), failure)
		}
		var about struct {
			QuestID int64 `json:"quest_id"`
		}
		if _ = json.Unmarshal(event.Data, &about); (event.Type == client.EventConnected || about.QuestID == id) && again() {
			break
		}
	}
	return q, err
}

// underWay reports that a Quest has a result still to come.
func underWay(q *app.Quest) bool {
	return slices.Contains([]string{app.StatusDraft, app.StatusAwaitingApproval, app.StatusApproved, app.StatusQueued, app.StatusRunning}, q.Status)
}

func showActivity(s *session, q *app.Quest) {
	doing := "It awaits a person's decision."
	if q.Waiting != nil {
		doing = q.Waiting.Message
	}
	for _, attempt := range q.Attempts {
		if attempt.Active() {
			doing = view.Activity(attempt)
		}
	}
	s.note.Progress(fmt.Sprintf("Quest %d: %s", q.ID, doing), "")
}

func questWaitCommand() *cobra.Command {
	var timeout *time.Duration
	var plan int64
	var decided bool
	command := verb("wait [ID]...", "Wait until Quests have a result, and say by the exit code what it is", func(s *session, args []string) error {
		quests, err := chooseQuests(s, args, plan, "")
		if err != nil {
			return err
		}
		// What KAIWU cancelled for a newer plan is no part of the plan's outcome.
		quests = slices.DeleteFunc(quests, func(q *app.Quest) bool { return plan != 0 && q.Origin.PlanID == plan && q.Replaced() })
		if timeout != nil {
			var stop context.CancelFunc
			s.ctx, stop = context.WithTimeout(s.ctx, *timeout)
			defer stop()
		}
		return waitForQuests(s, quests, decided, len(args) == 1 && plan == 0)
	})
	command.Long = command.Short + `.

    0  a result whose checks passed, or one that was accepted
    3  a result, but a check failed
    4  the attempt failed
    5  rejected or cancelled
  124  --timeout passed; the Quest goes on

For several Quests it is the highest of their codes.`
	optionalFlag(command, &timeout, asDuration, "timeout", "give up after this `DURATION`, such as 10m")
	command.Flags().BoolVar(&decided, "decided", false, "wait on, until a person has accepted, rejected or cancelled it")
	planFlag(command, &plan)
	return command
}

func waitForQuests(s *session, quests []*app.Quest, decided, single bool) error {
	// An outside bridge can cancel an attempt, which leaves a person nothing to decide.
	settled := func(q *app.Quest) bool {
		return !underWay(q) && (!decided || q.Decision != nil || q.Status == app.StatusCancelled)
	}
	var worst exitCode
	for i, q := range quests {
		var err error
		if !settled(q) {
			var latest *app.Quest
			latest, err = watchQuest(s, q.ID, func(q *app.Quest) (bool, error) {
				if !settled(q) {
					showActivity(s, q)
				}
				return settled(q), nil
			})
			if latest != nil {
				q, quests[i] = latest, latest
			}
		}
		if err != nil && !errors.Is(s.ctx.Err(), context.DeadlineExceeded) {
			return err
		}
		if worst = max(worst, outcomeOf(q)); !settled(q) {
			worst = exitTimeout
		}
	}
	if s.ctx = context.WithoutCancel(s.ctx); single {
		printOutcome(s, quests[0])
	} else {
		s.print(map[string]any{"items": quests}, func() {
			for _, q := range quests {
				view.State(s.out, q)
			}
		})
	}
	switch worst {
	case 0:
		return nil
	case exitTimeout:
		s.hint("The time is up. The work goes on.")
	}
	return worst
}

func outcomeOf(q *app.Quest) exitCode {
	passed := func(a app.Attempt) bool { return a.Status == protocol.StatusCompleted && len(a.FailedChecks()) == 0 }
	switch {
	case q.Status == app.StatusFailed:
		return exitAttemptFailed
	case q.Status == app.StatusRejected || q.Status == app.StatusCancelled:
		return exitStopped
	case q.Status == app.StatusAwaitingConfirmation && !slices.ContainsFunc(currentAttempts(q), passed):
		return exitChecksFailed
	}
	return 0
}

func printOutcome(s *session, q *app.Quest) {
	s.print(q, func() {
		view.State(s.out, q)
		for _, attempt := range currentAttempts(q) {
			view.Evidence(s.out, attempt, q.Currency)
		}
		s.hintNext(q)
	})
}

func questLogCommand() *cobra.Command {
	var number, check int
	var follow, full, setup bool
	command := verb("log ID", "Show what the agent said and did, or the output of setup or a check", onQuest(func(s *session, q *app.Quest) error {
		fold := !full && s.out.Terminal()
		if follow && number == 0 && underWay(q) {
			_, err := followAttempt(s, q.ID, 0, fold)
			return err
		}
		attempt, err := chooseAttempt(q, number)
		switch {
		case err != nil:
		case setup:
			err = printLog(s, attemptPath(q.ID, attempt.Number, "/logs/"+protocol.SetupLogFile))
		case check != 0:
			err = printLog(s, attemptPath(q.ID, attempt.Number, "/logs/"+protocol.CheckLogFile(check)))
		case follow:
			_, err = followAttempt(s, q.ID, attempt.Number, fold)
		default:
			tail := transcriptTail{id: q.ID, number: attempt.Number, fold: fold}
			if _, err = tail.print(s); err == nil && tail.offset == 0 {
				s.hint("Attempt %d has no transcript.", attempt.Number)
			}
		}
		return err
	}))
	attemptFlag(command, &number)
	flags := command.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "go on until the attempt and its repair rounds end")
	flags.BoolVar(&full, "full", false, "on a terminal, do not fold long output")
	flags.BoolVar(&setup, "setup", false, "show the output of the setup commands")
	flags.IntVar(&check, "check", 0, "show the output of the check with this `NUMBER`, from 1")
	command.MarkFlagsMutuallyExclusive("follow", "setup", "check")
	return command
}

func printLog(s *session, path string) error {
	log, err := s.readAll(path)
	if err == nil {
		s.print(map[string]string{"text": string(log)}, func() { err = view.Lines(s.out, bytes.NewReader(log)) })
	}
	return err
}

// transcriptTail is how far an attempt's transcript has been printed.
type transcriptTail struct {
	id     int64
	number int
	fold   bool
	offset int64
}

// print writes the entries that are new, and reports whether they are the last.
func (t *transcriptTail) print(s *session) (finished bool, err error) {
	for {
		page, err := get[app.Transcript](s, attemptPath(t.id, t.number, fmt.Sprint("/transcript?offset=", t.offset)))
		if err != nil {
			return false, err
		}
		for _, entry := range page.Items {
			if s.note.Settle(); s.json {
				s.out.JSON(entry, false)
			} else {
				view.Entry(s.out, entry, t.fold)
			}
		}
		if t.offset = page.NextOffset; !page.More {
			return page.Finished, s.out.Err()
		}
	}
}

// followAttempt prints a transcript as it grows. For number 0 it starts with
// the attempt that is under way or next, and goes through all that follow.
func followAttempt(s *session, id int64, number int, fold bool) (*app.Quest, error) {
	tail := transcriptTail{id: id, number: number, fold: fold}
	return watchQuest(s, id, func(q *app.Quest) (bool, error) {
		if tail.number == 0 {
			tail.number = len(q.Attempts) + 1
			if first := slices.IndexFunc(q.Attempts, func(a app.Attempt) bool { return q.Approval != nil && a.ApprovalID == q.Approval.ID }); first >= 0 {
				tail.number = first + 1
			}
		}
		for tail.number <= len(q.Attempts) {
			finished, err := tail.print(s)
			if err != nil || finished && number != 0 {
				return true, err
			} else if !finished || q.Attempts[tail.number-1].Active() || tail.number == len(q.Attempts) {
				break
			}
			if tail.number, tail.offset = tail.number+1, 0; !s.json {
				s.note.Settle()
				s.out.Say(console.Accent.Of("Attempt ", tail.number), "  ", q.Attempts[tail.number-1].Harness)
			}
		}
		if underWay(q) {
			showActivity(s, q)
		}
		return !underWay(q), nil
	})
}
