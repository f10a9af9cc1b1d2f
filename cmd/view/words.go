// Package view says what the API's answers mean to a person at a terminal.
package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	. "kaiwu/cmd/console" //nolint:staticcheck // Its styles are this package's vocabulary.
)

// Status names the status of a Quest or an attempt.
func Status(status string) Line {
	switch status {
	case app.StatusAwaitingApproval:
		return Yellow.Of("needs approval")
	case app.StatusAwaitingConfirmation:
		return Yellow.Of("needs review")
	case app.StatusApproved, app.StatusQueued, app.StatusRunning:
		return Accent.Of(status)
	case app.StatusCompleted:
		return Green.Of(status)
	case app.StatusFailed:
		return Red.Of(status)
	}
	return Dim.Of(status)
}

// Mark is a tick or a cross.
func Mark(ok bool) Line {
	if ok {
		return Green.Of("✓ ")
	}
	return Red.Of("✗ ")
}

// Warn writes something that a person should not pass over.
func Warn(p *Printer, parts ...any) { p.Hang(Yellow.Of("  ! "), Text("    "), Yellow.Of(parts...)) }

// Count writes a number with its noun.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Moment writes a time in the local zone.
func Moment(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format("2006-01-02 15:04:05")
}

// Duration writes a span of time as briefly as it can.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.3gs", d.Round(time.Second/10).Seconds())
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(time.Second).String())
}

// Short abbreviates a commit or a digest.
func Short(hash string) string { return hash[:min(len(hash), 12)] }

// IDs lists Quests.
func IDs(ids []int64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
}

func cost(amount *float64, currency string) string {
	switch {
	case amount == nil:
		return ""
	case *amount > 0 && *amount < 0.0001:
		return "<0.0001 " + currency
	case *amount >= 1:
		return fmt.Sprintf("%.2f %s", *amount, currency)
	}
	return fmt.Sprintf("%.4f %s", *amount, currency)
}

func limits(timeoutSeconds int, tokens int64) Line {
	return Dotted(Duration(time.Duration(timeoutSeconds)*time.Second), Count(tokens, "token"))
}

func access(write bool) Line {
	if write {
		return Yellow.Of("may write")
	}
	return Text("read-only")
}

func risk(level string) Line {
	if level == "high" {
		return Red.Of("HIGH risk")
	}
	return Text(level, " risk")
}

func target(harness, model string) string { return strings.TrimSuffix(harness+":"+model, ":") }

func changeSize(change *protocol.Change) Line {
	switch {
	case change == nil:
		return nil
	case change.Files == 0:
		return Text("no changes")
	}
	return Text(Count(change.Files, "file"), " ", Green.Of("+", change.Additions), " ", Red.Of("-", change.Deletions))
}

func each[T any](items []T, line func(T) Line) []Line {
	lines := make([]Line, len(items))
	for i, item := range items {
		lines[i] = line(item)
	}
	return lines
}

func plain(items []string) []Line { return each(items, func(item string) Line { return Text(item) }) }

func bullets(items []string) []Line {
	return each(items, func(item string) Line { return Text(Dim.Of("• "), item) })
}

func commands(items []string) []Line {
	return each(items, func(item string) Line { return Text(Dim.Of("$ "), Command.Of(item)) })
}

func variables(env map[string]string) []Line {
	return each(slices.Sorted(maps.Keys(env)), func(name string) Line { return Command.Of(name, "=", env[name]) })
}

func arguments(command []string) Line {
	if len(command) == 0 {
		return nil
	}
	return Command.Of(strings.Trim(fmt.Sprintf("%q", command), "[]"))
}

func hosts(names []string) Line {
	if len(names) == 0 {
		return Text("none")
	}
	return Yellow.Of(strings.Join(names, ", "))
}
