package app

import "kaiwu/store"

// timelineDataBytes keeps a page light. The whole of any entry is in the audit.
const timelineDataBytes = 32 << 10

// TimelineItem is an audit entry with its Quest's present title.
type TimelineItem struct {
	store.Entry
	QuestTitle string `json:"quest_title,omitempty"`
}

// Timeline returns a page of entries, and whether more follow.
func (a *App) Timeline(filter store.EntryFilter) (items []TimelineItem, more bool, err error) {
	if filter.QuestID != 0 {
		if _, err := loadQuest(a.db.Reader, filter.QuestID); err != nil {
			return nil, false, err
		}
	}
	filter.MaxData = timelineDataBytes
	entries, err := a.db.Entries(filter)
	if err != nil || len(entries) == 0 {
		return nil, false, err
	}
	titles := map[int64]string{0: ""}
	for _, entry := range entries {
		if _, known := titles[entry.QuestID]; !known {
			if titles[entry.QuestID], err = a.db.QuestTitle(entry.QuestID); err != nil {
				return nil, false, err
			}
		}
		items = append(items, TimelineItem{entry, titles[entry.QuestID]})
	}
	if filter.Limit = 1; filter.NewestFirst {
		filter.Before = entries[len(entries)-1].Seq
	} else {
		filter.After = entries[len(entries)-1].Seq
	}
	rest, err := a.db.Entries(filter)
	return items, len(rest) > 0, err
}
