package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	. "kaiwu/cmd/console" //nolint:staticcheck // Its styles are this package's vocabulary.
	"kaiwu/store"
)

// Project writes a project's terms.
func Project(p *Printer, project *store.Project) {
	p.Say(Accent.Of("Project ", project.Slug), "  ", Bold.Of(project.Name))
	p.Field("Path", Text(project.Path))
	p.Field("Branch", Text(cmp.Or(project.Branch, "the one that is checked out")))
	p.Field("Harness", Text(project.Harness))
	Suggestion(p, &protocol.Suggestion{Setup: project.Setup, Checks: project.Checks, Network: project.Network, Env: project.Env})
	p.Field("Copies in", plain(project.Copy)...)
	p.Field("Also reads", plain(project.ReadPaths)...)
	p.Field("Limits", limits(project.TimeoutSeconds, project.TokenBudget))
	if s := project.Standing; s != nil {
		p.Field("Standing", Yellow.Of("read-only, low-risk Quests run unasked, up to ", Count(s.DailyTokens, "token"), " a day"), by(s.GrantedBy, s.GrantedAt))
	}
}

// Suggestion writes how a project is set up and checked.
func Suggestion(p *Printer, s *protocol.Suggestion) {
	p.Field("Setup", commands(s.Setup)...)
	p.Field("Checks", commands(s.Checks)...)
	p.Field("Network", hosts(s.Network))
	p.Field("Variables", variables(s.Env)...)
}

// Harnesses writes a list.
func Harnesses(p *Printer, harnesses []*app.Harness) {
	table := NewTable("NAME", "VERSION", "STATE", "KEY", "MODEL")
	for _, h := range harnesses {
		table.Add(h.Name, version(h), harnessState(h), keySource(h), h.Model)
	}
	p.Table(table)
}

// Harness writes one harness.
func Harness(p *Printer, h *app.Harness) {
	p.Say(Accent.Of("Harness ", h.Name), "  ", Dotted(Bold.Of(h.Label), version(h)))
	p.Field("State", harnessState(h), Red.Of(h.SyncError))
	p.Field("Model", Dotted(h.Model, h.BaseURL))
	p.Field("Wire format", Text(h.Wire))
	p.Field("Key", keySource(h))
	p.Field("Command", arguments(h.Command))
	p.Field("Variables", variables(h.Env)...)
	p.Field("Outbox", Text(h.Outbox))
	p.Field("Inbox", Text(h.Inbox))
}

func version(h *app.Harness) string {
	if h.Runtime == nil {
		return ""
	}
	return cmp.Or(h.Runtime.Version, h.PinnedVersion)
}

func harnessState(h *app.Harness) Line {
	var state, rejected Line
	switch r := h.Runtime; {
	case r == nil:
		state = Text("outside bridge")
	case !r.Installed:
		state = Dim.Of("not installed")
	case r.Verification == nil:
		state = Text("installed")
	case r.Verification.Passed:
		state = Green.Of("verified")
	default:
		state = Red.Of("failed verify")
	}
	if h.RejectedLines > 0 {
		rejected = Yellow.Of(Count(h.RejectedLines, "rejected line"))
	}
	return Dotted(state, rejected)
}

func keySource(h *app.Harness) Line {
	switch {
	case h.Key == nil:
		return nil
	case h.Key.Problem != nil:
		return Dim.Of("none")
	case h.Key.Source == "environment":
		return Text("$", h.Key.Variable)
	}
	return Text(h.Key.Source)
}

// Findings writes what doctor or verify checked.
func Findings(p *Printer, findings []protocol.Finding) {
	for _, f := range findings {
		mark := Mark(f.OK)
		if !f.OK && f.Optional {
			mark = Yellow.Of("! ")
		}
		p.Hang(Text("  ", mark), Text("    "), Dotted(f.Title, Dim.Of(strings.TrimSpace(f.Detail))))
		if !f.OK && f.Remedy != "" {
			// Unwrapped, since it often holds commands to copy.
			for line := range strings.Lines(f.Remedy) {
				p.Say("    ", strings.TrimSuffix(line, "\n"))
			}
		}
	}
}

// Settings writes the settings under the names that change them.
func Settings(p *Printer, s *store.Settings) {
	table := NewTable("SETTING", "VALUE")
	table.Add("--max-parallel", s.MaxParallel)
	table.Add("--terminal-approval", s.TerminalApproval)
	table.Add("--path", cmp.Or(s.Path, "found by KAIWU"))
	table.Add("--language", s.Language)
	table.Add("--theme", s.Theme)
	table.Add("--currency", s.Currency)
	for _, price := range s.Prices {
		table.Add("--price", fmt.Sprintf("%s=%g,%g,%g", price.Model, price.Input, price.CachedInput, price.Output))
	}
	p.Table(table)
}

// Usage writes tokens and cost by project.
func Usage(p *Printer, report *app.UsageReport) {
	table := NewTable("PROJECT", "INPUT", "OF IT CACHED", "OUTPUT", "TOTAL", "COST")
	add := func(name any, s app.Spending) {
		u := s.Usage
		table.Add(name, humanize.Comma(u.InputTokens), humanize.Comma(u.CachedInputTokens), humanize.Comma(u.OutputTokens),
			humanize.Comma(u.TotalTokens), cost(s.Cost, report.Currency))
	}
	for _, project := range report.Projects {
		add(project.Project, project.Spending)
	}
	add(Bold.Of("All"), report.Spending)
	p.Table(table)
	if report.UnpricedTokens > 0 {
		Warn(p, "The cost leaves out ", Count(report.UnpricedTokens, "token"), " of models with no price. Give one with `kaiwu settings set --price`.")
	}
}

// Disk writes the size of the data folder's parts.
func Disk(p *Printer, use *app.DiskUse) {
	p.Say(Accent.Of("Data folder"), "  ", use.Folder)
	p.Field("Database", Size(use.Database))
	p.Field("Evidence", Size(use.Evidence))
	p.Field("Workspaces", Size(use.Workspaces))
	p.Field("Caches", each(slices.Sorted(maps.Keys(use.Caches)), func(slug string) Line { return Dotted(Size(use.Caches[slug]), slug) })...)
}

// Size writes a number of bytes.
func Size(bytes int64) Line { return Text(humanize.Bytes(uint64(max(bytes, 0)))) }
