package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/input"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

// questSource is where a Quest's fields come from: a file, and flags that override it.
type questSource struct {
	file  string
	flags app.QuestChange
}

func (q *questSource) bind(command *cobra.Command) {
	c := &q.flags
	command.Flags().SortFlags = false
	command.Flags().StringVarP(&q.file, "file", "f", "", "read the fields from a JSON or YAML `FILE`, or - for standard input")
	optionalFlag(command, &c.Title, asText, "title", "one line of `TEXT`")
	optionalFlag(command, &c.Goal, asText, "goal", "the `TEXT` that says what the agent should do")
	listFlag(command, &c.AcceptanceCriteria, asText, "criterion", "`TEXT` that must be true for you to accept")
	switchFlag(command, &c.RequiresWrite, "write", "the agent may change files, in a private copy")
	command.Flags().BoolFunc("read-only", "the agent may only read", func(text string) error {
		readOnly, err := input.ParseBool(text)
		c.RequiresWrite = new(!readOnly)
		return err
	})
	command.MarkFlagsMutuallyExclusive("write", "read-only")
	listFlag(command, &c.Checks, asText, "check", "a `COMMAND` that KAIWU runs on the result, in place of the project's")
	listFlag(command, &c.Constraints, asText, "constraint", "`TEXT` that the agent must keep to")
	listFlag(command, &c.Verification, asText, "verification", "`TEXT` on how the agent should check its work")
	optionalFlag(command, &c.RiskLevel, asText, "risk", "the `RISK`: low, medium or high")
	optionalFlag(command, &c.Priority, asPriority, "priority", "its `PRIORITY`, from 0, the most urgent, to 3")
	optionalFlag(command, &c.Harness, asText, "harness", "the `HARNESS`, in place of the project's")
	optionalFlag(command, &c.Model, asText, "model", "the `MODEL`, in place of the harness's")
	listFlag(command, &c.Compare, asChoice, "compare", "also run on this `HARNESS[:MODEL]`, side by side")
	optionalFlag(command, &c.Branch, asText, "branch", "the `BRANCH` to start from and merge into")
	switchFlag(command, &c.IncludeUncommitted, "include-uncommitted", "include your uncommitted work, as it is now")
	listFlag(command, &c.Network, asText, "network", "a `HOST` that it may reach, beyond the project's")
	listFlag(command, &c.DependsOn, asQuestID, "depends-on", "the `ID` of a Quest that must come first")
	optionalFlag(command, &c.TimeoutSeconds, asSeconds, "timeout", "the time limit, a `DURATION` such as 20m")
	optionalFlag(command, &c.TokenBudget, input.ParseCount, "token-budget", "the limit of `TOKENS`, such as 500k")
	switchFlag(command, &c.Draft, "draft", "keep it as a draft; =false offers it for approval")
	completeFlags(command, map[string]string{"harness": "HARNESS", "compare": "HARNESS", "depends-on": "ANY_ID"})
	completeWords(command, "risk", "low", "medium", "high")
}

func asPriority(text string) (int, error) { return asInt(strings.TrimLeft(text, "Pp")) }

func asChoice(text string) (store.Choice, error) {
	harness, model, _ := strings.Cut(text, ":")
	return store.Choice{Harness: harness, Model: model}, nil
}

// fill reads the file into request, then lays the flags over it.
func (q *questSource) fill(request *app.NewQuest) error {
	if q.file != "" {
		text, err := input.Text(q.file)
		if err != nil {
			return err
		}
		if err := input.Decode(text, request); err != nil {
			return refusal("invalid", input.Label(q.file)+": "+err.Error(), "")
		}
	}
	fields := input.Fields(request)
	for name, given := range input.Fields(&q.flags) {
		if !given.IsZero() {
			fields[name].Set(given)
		}
	}
	if request.RiskLevel != nil {
		request.RiskLevel = new(strings.ToLower(strings.TrimSpace(*request.RiskLevel)))
	}
	return nil
}

func questCreateCommand() *cobra.Command {
	var source questSource
	var project, template, key string
	command := verb("create [TITLE]", "Propose a Quest, from flags, a file or your editor; nothing runs yet", func(s *session, args []string) (err error) {
		var request app.NewQuest
		if template != "" {
			var known bool
			if request.QuestChange, known = questTemplates()[template]; !known {
				return wrongUsage("--template must be one of %s.", strings.Join(templateNames(), ", "))
			}
		}
		if len(args) > 0 && source.flags.Title != nil {
			return wrongUsage("The title is given twice.")
		} else if len(args) > 0 {
			source.flags.Title = &args[0]
		}
		if err := source.fill(&request); err != nil {
			return err
		}
		if source.file == "" {
			request.Goal = cmp.Or(request.Goal, request.Title)
		}
		missing := missingFlags(request.QuestChange)
		if missing != nil && source.file == "" && !s.note.Attended() {
			return wrongUsage("A Quest needs %s; or give its fields with -f FILE.", strings.Join(missing, ", "))
		}
		if request.Project, err = s.project(cmp.Or(project, request.Project)); err != nil {
			return err
		}
		create := func(change app.QuestChange) (*app.Quest, error) {
			return proposeOnce(s, "/v1/quests", app.NewQuest{Project: request.Project, QuestChange: change}, key)
		}
		if missing != nil && source.file == "" {
			return printState(s)(compose(s, withBlanks(request.QuestChange), create))
		}
		return printState(s)(create(request.QuestChange))
	})
	command.Example = `  kaiwu quest create "Fix the login redirect" --write --criterion "It lands on /home" --check "npm test"
  kaiwu quest create -f quest.yaml
  kaiwu quest create --template review      # opens your editor`
	projectFlag(command, &project, projectHere)
	command.Flags().StringVarP(&template, "template", "t", "", "start from a `TEMPLATE`: "+strings.Join(templateNames(), ", "))
	completeWords(command, "template", templateNames()...)
	source.bind(command)
	idempotencyFlag(command, &key)
	return command
}

func missingFlags(c app.QuestChange) (missing []string) {
	if c.Title == nil {
		missing = append(missing, "a title")
	}
	if c.Draft != nil && *c.Draft {
		return missing
	}
	if c.AcceptanceCriteria == nil {
		missing = append(missing, "a --criterion")
	}
	if c.RequiresWrite == nil {
		missing = append(missing, "--write or --read-only")
	}
	return missing
}

func idempotencyFlag(command *cobra.Command, key *string) {
	command.Flags().StringVar(key, "idempotency-key", "", "with the same `KEY`, running this again gives the same Quest")
}

func proposeOnce(s *session, path string, body any, key string) (*app.Quest, error) {
	return ask[app.Quest](s, s.brief, client.Request{Method: http.MethodPost, Path: path, Body: body, Header: http.Header{"Idempotency-Key": {key}}})
}

func questTemplates() map[string]app.QuestChange {
	return map[string]app.QuestChange{
		"fix": {
			RequiresWrite:      new(true),
			AcceptanceCriteria: []string{"A new test fails without the fix and passes with it", "The existing tests still pass"},
			Constraints:        []string{"Fix the cause, and change nothing unrelated"},
		},
		"tests": {
			RequiresWrite: new(true), RiskLevel: new("low"),
			AcceptanceCriteria: []string{"The new tests cover usual input, edge cases and errors", "All tests pass"},
			Constraints:        []string{"Change only tests; report a bug rather than fix it"},
		},
		"review": {
			RequiresWrite:      new(false),
			AcceptanceCriteria: []string{"Each finding names its file and line, its consequence and a fix", "The most serious findings come first"},
		},
		"explain": {
			RequiresWrite:      new(false),
			AcceptanceCriteria: []string{"It starts with a short overview", "Each claim names the file and function behind it"},
		},
	}
}

func templateNames() []string { return slices.Sorted(maps.Keys(questTemplates())) }

func questImportCommand() *cobra.Command {
	var list app.TaskList
	command := verb("import FILE", "Make drafts of a Markdown task list; importing again makes no duplicates", func(s *session, args []string) (err error) {
		if list.Markdown, err = input.Text(args[0]); err != nil {
			return err
		}
		if list.Project, err = s.project(list.Project); err != nil {
			return err
		}
		return showing(s, func(p *console.Printer, imported *app.Imported) {
			p.Say("Made ", view.Count(len(imported.Created), "draft"), "; ", len(imported.Existing), " already imported, ", imported.Done, " done and left out.")
			if len(imported.Created) > 0 {
				s.hint("See them: kaiwu quest list --status draft")
			}
		})(send[app.Imported](s, http.MethodPost, "/v1/quests/import", list))
	})
	projectFlag(command, &list.Project, projectHere)
	return command
}

func planCommand() *cobra.Command {
	var request app.NewPlan
	var key string
	command := verb("plan GOAL...", "Have an agent break a goal into Quests; like any work, that needs approval", func(s *session, words []string) (err error) {
		if request.Goal = strings.Join(words, " "); request.Goal == "-" {
			if request.Goal, err = input.Text("-"); err != nil {
				return err
			}
		}
		if request.Project, err = s.project(request.Project); err != nil {
			return err
		}
		q, err := proposeOnce(s, "/v1/plans", request, key)
		if err != nil || !s.attended() || s.json || q.Status != app.StatusAwaitingApproval || s.requireOperate() != nil {
			return printState(s)(q, err)
		}
		if _, err := approveQuest(s, q, "/approve", app.Retry{}); hasCode(err, "declined") {
			return printState(s)(q, nil)
		} else if err != nil {
			return err
		}
		return followPlan(s, q.ID)
	})
	projectFlag(command, &request.Project, projectHere)
	optionalFlag(command, &request.Harness, asText, "harness", "the `HARNESS`, in place of the project's")
	optionalFlag(command, &request.Model, asText, "model", "the `MODEL`, in place of the harness's")
	completeFlags(command, map[string]string{"harness": "HARNESS"})
	idempotencyFlag(command, &key)
	return command
}

func followPlan(s *session, id int64) error {
	s.hint("Ctrl-C stops watching, and the agent goes on.")
	q, err := followAttempt(s, id, 0, true)
	switch {
	case err != nil:
		return err
	case q.Plan.Error != "":
		return refusal("no_plan", q.Plan.Error, fmt.Sprintf("Read it with `kaiwu quest show %d`, then retry with --feedback.", id))
	case len(q.Plan.Quests) == 0:
		printOutcome(s, q)
		return exitFailure
	}
	s.out.Say()
	defer s.hint("Edit any with `kaiwu quest edit ID`, then: kaiwu quest approve --plan %d", id)
	return printPage(s, "", view.Quests)(plannedQuests(s, id, ""))
}
