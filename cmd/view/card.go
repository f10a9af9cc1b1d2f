package view

import (
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	. "kaiwu/cmd/console" //nolint:staticcheck // Its styles are this package's vocabulary.
)

// term is one thing that an approval covers. name is as in Card.Changed.
type term struct {
	name, label string
	values      []Line
}

func one(parts ...any) []Line { return []Line{Text(parts...)} }

func briefTerms(b protocol.Brief) []term {
	return []term{
		{"goal", "Goal", one(b.Goal)},
		{"acceptance_criteria", "Done when", bullets(b.AcceptanceCriteria)},
		{"constraints", "Constraints", bullets(b.Constraints)},
		{"verification", "Verification", bullets(b.Verification)},
	}
}

// grantedTerms come last on a card, so that no long goal pushes them off the screen.
func grantedTerms(b protocol.Brief, t protocol.Terms) []term {
	permission := Text(access(false), ": it can change no file")
	if b.RequiresWrite {
		permission = Text(access(true), " in a private copy; yours changes only if you accept")
	}
	if slices.ContainsFunc(t.Targets, func(t protocol.Target) bool { return t.Driver == protocol.DriverJSONL }) {
		permission = Text(access(b.RequiresWrite), ", which KAIWU cannot enforce on an outside bridge")
	}
	return []term{
		{"depends_on", "After Quests", one(IDs(t.DependsOn))},
		{"setup", "Setup", commands(t.Setup)},
		{"checks", "Checks", commands(t.Checks)},
		{"env", "Variables", variables(t.Env)},
		{"repository", "Repository", repository(t.Repository)},
		{"copy", "Copies in", plain(t.Copy)},
		{"read_paths", "Also reads", plain(t.ReadPaths)},
		{"targets", "Runs on", targets(t.Targets)},
		{"requires_write", "Access", one(permission)},
		{"network", "Network", one(hosts(t.Network))},
		{"timeout_seconds token_budget", "Limits", one(limits(t.TimeoutSeconds, t.TokenBudget))},
		{"risk_level", "Risk", one(risk(b.RiskLevel))},
	}
}

func repository(r protocol.Repository) []Line {
	lines := one(Dotted(filepath.Join(r.Root, r.Subdir), "branch "+r.Branch))
	if frozen := r.Uncommitted; frozen != nil {
		lines = append(lines, Yellow.Of("with uncommitted work in ", Count(frozen.FileCount, "file"), ": ", strings.Join(frozen.Files, ", ")))
	}
	return lines
}

func targets(all []protocol.Target) (lines []Line) {
	for _, t := range all {
		where := t.BaseURL
		if where == protocol.DemoURL {
			where = "a scripted model, no AI"
		} else if t.Outbox != "" {
			where = "an outside bridge at " + t.Outbox
		}
		lines = append(append(lines, Dotted(Bold.Of(t.Harness), t.Model, where), arguments(t.Command)), variables(t.Env)...)
	}
	return lines
}

func writeTerms(p *Printer, terms []term) {
	for _, t := range terms {
		p.Field(t.label, t.values...)
	}
}

// Card writes all that an approval covers: the Quest's terms, and what the request adds.
func Card(p *Printer, card *app.Card, request app.Retry) {
	heading(p, card.QuestID, card.Brief.Title)
	writeTerms(p, briefTerms(card.Brief))
	p.Field("Feedback", Text(request.Feedback))
	p.Say()
	changes(p, card)
	writeTerms(p, grantedTerms(card.Brief, card.Terms))
	p.Field("Schedule", schedule(request)...)
	p.Field("Digest", Dim.Of(card.Digest))
	var notes []protocol.Note
	if card.Repository != nil {
		notes = card.Repository.Notes
	}
	if len(notes)+len(card.Warnings) > 0 || card.Problem != nil {
		p.Say()
	}
	for _, note := range notes {
		Warn(p, note.Message)
	}
	for _, warning := range card.Warnings {
		Warn(p, warning.Message)
	}
	if problem := card.Problem; problem != nil {
		Warn(p, "It cannot be approved now. ", problem.Message, " ", problem.Remedy)
	}
}

func changes(p *Printer, card *app.Card) {
	if card.Previous == nil {
		return
	} else if len(card.Changed) == 0 {
		p.Say(Dim.Of("  The terms are those of the last approval.\n"))
		return
	}
	Warn(p, "Changed since the last approval: ", strings.ReplaceAll(strings.Join(card.Changed, ", "), "_", " "), ". Before, it was:")
	was := card.Previous
	for _, t := range slices.Concat([]term{{"title", "Title", one(was.Brief.Title)}}, briefTerms(was.Brief), grantedTerms(was.Brief, was.Terms)) {
		if !slices.ContainsFunc(strings.Fields(t.name), func(name string) bool { return slices.Contains(card.Changed, name) }) {
			continue
		}
		if len(t.values) == 0 || Dotted(t.values[0]) == nil {
			t.values = one("none")
		}
		p.Field(t.label, each(t.values, func(value Line) Line {
			if value == nil {
				return nil
			}
			return Text(Red.Of("was "), value)
		})...)
	}
	p.Say()
}

func schedule(r app.Retry) (lines []Line) {
	add := func(applies bool, parts ...any) {
		if applies {
			lines = append(lines, Text(parts...))
		}
	}
	add(!r.StartAt.IsZero(), "starts at ", Moment(r.StartAt))
	add(!r.ExpiresAt.IsZero(), "lapses unless started by ", Moment(r.ExpiresAt))
	add(r.RepairRounds > 0, "up to ", Count(r.RepairRounds, "repair round"), " when checks fail, within the same token limit")
	add(r.Stack, "may start on a prerequisite's unaccepted result once its checks pass")
	add(r.ContinueFrom > 0, "continues from the result of attempt ", r.ContinueFrom)
	add(r.Fresh, "starts afresh from the branch")
	add(r.Feedback != "" && !r.Fresh && r.ContinueFrom == 0, "continues from the last attempt's result, if it completed")
	return lines
}
