package app

import (
	_ "embed" // For the report's template.
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/template"
	"time"

	"kaiwu/store"
)

//go:embed report.md.tmpl
var reportTemplate string

var (
	backticks = regexp.MustCompile("`+")
	controls  = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f]`)
)

// writeReport tells a Quest's story for a reader who has no KAIWU. What people
// and agents wrote goes in as code, so that no viewer takes it for markup.
func writeReport(out io.Writer, quest *Quest, entries []store.Entry) error {
	report, err := template.New("report").Funcs(template.FuncMap{
		"code": func(value any) string {
			text := strings.Join(strings.Fields(printable(fmt.Sprint(value))), " ")
			return fence(text, 1) + " " + text + " " + fence(text, 1)
		},
		"fenced": func(text string) string { return fence(text, 3) + "\n" + printable(text) + "\n" + fence(text, 3) },
		"time":   func(at time.Time) string { return at.UTC().Format(time.DateTime + " UTC") },
	}).Parse(reportTemplate)
	if err != nil {
		return err
	}
	return report.Execute(out, struct {
		*Quest
		Entries []store.Entry
	}{quest, entries})
}

// printable keeps text from steering the terminal in which the report is read.
func printable(text string) string {
	return controls.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), "\ufffd")
}

// fence returns a run of backticks that text cannot close.
func fence(text string, atLeast int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}
