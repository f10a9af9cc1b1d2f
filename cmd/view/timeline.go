package view

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	. "kaiwu/cmd/console" //nolint:staticcheck // Its styles are this package's vocabulary.
)

// Timeline writes the decisions and events of all Quests.
func Timeline(p *Printer, items []app.TimelineItem) {
	writeTimeline(p, items, "QUEST", func(item app.TimelineItem) (int64, Line) { return item.QuestID, Text(item.Title) })
}

// QuestTimeline writes those of one Quest, with what set each apart.
func QuestTimeline(p *Printer, items []app.TimelineItem) {
	writeTimeline(p, items, "ATTEMPT", func(item app.TimelineItem) (int64, Line) { return int64(item.Attempt), detail(item) })
}

func writeTimeline(p *Printer, items []app.TimelineItem, heading string, describe func(app.TimelineItem) (int64, Line)) {
	table := NewTable("TIME", heading, "WHAT", "WHO", "ABOUT")
	table.Prose = 4
	for _, item := range items {
		number, about := describe(item)
		table.Add(Dim.Of(Moment(item.At)), strings.TrimPrefix(fmt.Sprint(number), "0"), item.Type, Text(item.Actor.Name, Dim.Of(" (", item.Actor.Channel, ")")), about)
	}
	p.Table(table)
}

func detail(item app.TimelineItem) Line {
	var data struct {
		Changed  []string      `json:"changed"`
		Feedback protocol.Text `json:"feedback"`
		Reason   protocol.Text `json:"reason"`
		Message  protocol.Text `json:"message"`
		Payload  struct {
			Phase protocol.Text `json:"phase"`
			Error protocol.Text `json:"error"`
		} `json:"payload"`
	}
	// An outside bridge's event may have any shape, and then shows less.
	_ = json.Unmarshal(item.Data, &data)
	var changed string
	if len(data.Changed) > 0 {
		changed = "changed " + strings.Join(data.Changed, ", ")
	}
	return Dotted(changed, data.Feedback, data.Reason, data.Message, Red.Of(data.Payload.Error), Dim.Of(data.Payload.Phase))
}
