package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	. "kaiwu/cmd/console" //nolint:staticcheck // Its styles are this package's vocabulary.
	"kaiwu/store"
)

func heading(p *Printer, id int64, title string) {
	p.Hang(nil, Text("  "), Accent.Of("Quest ", id), "  ", Bold.Of(title))
}

// Quests writes a list.
func Quests(p *Printer, quests []store.Summary) {
	table := NewTable("ID", "STATUS", "PROJECT", "TITLE", "NOTE", "UPDATED")
	table.Prose = 3
	for _, q := range quests {
		table.Add(q.ID, Status(q.Status), q.Project, q.Title, note(q), Dim.Of(humanize.Time(q.UpdatedAt)))
	}
	p.Table(table)
}

func note(q store.Summary) Line {
	switch last := q.LastAttempt; {
	case q.Waiting != nil && q.Waiting.QuestID != 0:
		return Dim.Of(strings.ReplaceAll(q.Waiting.Code, "_", " "), " ", q.Waiting.QuestID)
	case q.Waiting != nil:
		return Dim.Of("waits: ", strings.ReplaceAll(q.Waiting.Code, "_", " "))
	case last == nil && len(q.DependsOn) > 0:
		return Dim.Of("P", q.Priority, ", after ", IDs(q.DependsOn))
	case last == nil:
		return Text(Dim.Of("P", q.Priority, ", "), access(q.RequiresWrite))
	case last.Reason != "":
		return Red.Of(last.Reason)
	case last.Status == protocol.StatusRunning:
		return Dim.Of(last.Phase)
	case last.FailedChecks > 0:
		return Red.Of(Count(last.FailedChecks, "failed check"))
	case last.Files > 0:
		return changeSize(&protocol.Change{Files: last.Files, Additions: last.Additions, Deletions: last.Deletions})
	}
	return nil
}

// State writes one line on where a Quest stands.
func State(p *Printer, q *app.Quest) {
	var waiting string
	if q.Waiting != nil {
		waiting = q.Waiting.Message
	}
	p.Say(Accent.Of("Quest ", q.ID), "  ", Dotted(Status(q.Status), q.Title, Dim.Of(waiting)))
}

// Quest writes a Quest with its attempts. Of those, the ones in full get their evidence.
func Quest(p *Printer, q *app.Quest, full []app.Attempt) {
	heading(p, q.ID, q.Title)
	p.Field("Status", Status(q.Status))
	if q.Waiting != nil {
		p.Field("", Text(q.Waiting.Message))
	}
	p.Field("Project", Dotted(q.Project, "branch "+q.Branch, access(q.RequiresWrite), risk(q.RiskLevel), fmt.Sprint("P", q.Priority)))
	p.Field("Runs on", each(append([]store.Choice{q.Choice}, q.Compare...), func(c store.Choice) Line { return Text(target(c.Harness, c.Model)) })...)
	writeTerms(p, briefTerms(q.Brief))
	p.Field("Checks", commands(q.Checks)...)
	p.Field("After Quests", Text(IDs(q.DependsOn)))
	p.Field("Proposed", Text(by(q.Origin.Actor, q.CreatedAt), origin(q.Origin)))
	if a := q.Approval; a != nil {
		p.Field("Approved", append(one(by(protocol.Actor{Name: a.Approver, Channel: a.Channel}, a.ApprovedAt)), schedule(app.Retry{Consent: app.Consent{Schedule: a.Schedule}})...)...)
	}
	if d := q.Decision; d != nil {
		p.Field("Decided", by(d.By, d.At), Text(d.Reason), Delivery(d))
	}
	if plan := q.Plan; plan != nil {
		p.Field("Proposes", Text(IDs(plan.Quests)), Red.Of(plan.Error))
	}
	if len(q.Attempts) > 1 {
		p.Say()
		Compare(p, q)
	}
	for _, attempt := range full {
		p.Say()
		Evidence(p, attempt, q.Currency)
		if attempt.Result != "" {
			p.Field("Answer", Text(strings.TrimSpace(attempt.Result)))
		}
	}
}

func by(who protocol.Actor, at time.Time) Line {
	return Text("by ", who.Name, Dim.Of(" (", who.Channel, ") ", Moment(at)))
}

func origin(o store.Origin) Line {
	if o.PlanID == 0 {
		return nil
	}
	return Text(", in plan ", o.PlanID)
}

// Delivery says where an accepted result went.
func Delivery(d *store.Decision) Line {
	switch {
	case d.Delivery != nil:
		return Text("Attempt ", d.Attempt, " is commit ", Bold.Of(Short(d.Delivery.Commit)), " on ", Bold.Of(d.Delivery.Branch), ".")
	case d.Attempt != 0:
		return Text("Attempt ", d.Attempt, " was accepted, with nothing to deliver.")
	}
	return nil
}

func elapsed(a app.Attempt) string {
	switch {
	case a.StartedAt.IsZero():
		return ""
	case a.FinishedAt.IsZero():
		return Duration(time.Since(a.StartedAt))
	}
	return Duration(a.FinishedAt.Sub(a.StartedAt))
}

// Activity says what an unfinished attempt is doing.
func Activity(a app.Attempt) string {
	if a.Activity == nil && a.SelfReported {
		return "Waiting for the outside bridge to take it from its Outbox"
	} else if a.Activity == nil {
		return "Starting"
	} else if a.SelfReported {
		return a.Activity.Title
	}
	return cmp.Or(map[string]string{
		protocol.PhaseVerifying: "Proving the sandbox on this machine, as before each harness's first use",
		protocol.PhasePreparing: "Making a private copy of the repository",
		protocol.PhaseSetup:     "Running the project's setup",
		protocol.PhaseWorking:   "The agent is working",
		protocol.PhaseChecking:  "Running the checks",
	}[a.Activity.Phase], "Starting")
}

// Evidence writes what KAIWU saw of an attempt, without the agent's own account.
func Evidence(p *Printer, a app.Attempt, currency string) {
	p.Hang(nil, Text("  "), Accent.Of("Attempt ", a.Number), "  ",
		Dotted(Status(a.Status), target(a.Harness, a.Model), elapsed(a), Count(a.Usage.TotalTokens, "token"), cost(a.Cost, currency)))
	if a.SelfReported {
		Warn(p, "It is on an outside bridge, so all of this is self-reported.")
	}
	if a.Active() {
		p.Field("Now", Text(Activity(a)))
	}
	if f := a.Failure; f != nil {
		p.Field("Failure", Red.Of(f.Reason, ": ", f.Message), Text(f.Remedy))
	}
	p.Field("Checks", each(a.Checks, func(c protocol.Check) Line {
		outcome := Duration(time.Duration(c.DurationMS) * time.Millisecond)
		if c.ExitCode != 0 {
			outcome = fmt.Sprint("exit ", c.ExitCode, ", ", outcome)
		}
		return Text(Mark(c.ExitCode == 0), Command.Of(c.Command), Dim.Of("  ", outcome))
	})...)
	p.Field("Change", changeSize(a.Change))
	p.Field("Refused hosts", Yellow.Of(strings.Join(a.RefusedHosts, ", ")))
	p.Field("Notes", each(a.Notes, func(n protocol.Note) Line { return Dim.Of(n.Message) })...)
	p.Field("Session", Dim.Of(a.SessionID))
}

// Compare writes a Quest's attempts side by side.
func Compare(p *Printer, q *app.Quest) {
	table := NewTable("ATTEMPT", "RAN ON", "STATUS", "CHECKS", "CHANGE", "TIME", "TOKENS", "COST")
	for _, a := range q.Attempts {
		status, checks := Status(a.Status), Line(nil)
		if a.Failure != nil {
			status = Red.Of(a.Failure.Reason)
		} else if q.Decision != nil && q.Decision.Attempt == a.Number {
			status = Green.Of("accepted")
		}
		if failed := len(a.FailedChecks()); len(a.Checks) > 0 {
			checks = Text(Mark(failed == 0), len(a.Checks)-failed, "/", len(a.Checks))
		}
		table.Add(a.Number, target(a.Harness, a.Model), status, checks, changeSize(a.Change), elapsed(a), humanize.Comma(a.Usage.TotalTokens), cost(a.Cost, q.Currency))
	}
	p.Table(table)
}
