package app

import (
	_ "embed" // For the report's template.
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/template"
	"time"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

//go:embed report.md.tmpl
var reportTemplate string

var (
	backticks = regexp.MustCompile("`+")
)

// writeReport tells a Quest's story for a reader who has no KAIWU. What people
// and agents wrote goes in as code, so that no viewer takes it for markup.
func writeReport(out io.Writer, quest *Quest, entries []store.Entry) error {
	report, err := template.New("report").Funcs(template.FuncMap{
		"code": func(value any) string {
			text := strings.Join(strings.Fields(protocol.Printable(fmt.Sprint(value))), " ")
			return fence(text, 1) + " " + text + " " + fence(text, 1)
		},
		"fenced": func(text string) string {
			return fence(text, 3) + "\n" + protocol.Printable(text) + "\n" + fence(text, 3)
		},
		"time": func(at time.Time) string { return at.UTC().Format(time.DateTime + " UTC") },
	}).Parse(reportTemplate)
	if err != nil {
		return err
	}
	return report.Execute(out, struct {
		*Quest
		Entries []store.Entry
	}{quest, entries})
}

// fence returns a run of backticks that text cannot close.
func fence(text string, atLeast int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}
