package app

import (
	"errors"
	"math"
	"slices"
	"strings"

	"kaiwu/store"
)

// QuestQuery selects Quests. Empty fields select everything.
type QuestQuery struct {
	Status  string `query:"status" doc:"One status, or several with commas between."`
	Project string `query:"project" doc:"A project's slug."`
	Path    string `query:"path" doc:"Any file inside a project."`
	Harness string `query:"harness"`
	Risk    string `query:"risk" enum:"low,medium,high"`
	Plan    int64  `query:"plan" doc:"The Quest that proposed them."`
	Search  string `query:"q" maxLength:"500" doc:"Words that start words of the title, goal, criteria or constraints, or any run of Chinese."`
}

func (a *App) questFilter(query QuestQuery) (store.QuestFilter, error) {
	filter := store.QuestFilter{Harness: query.Harness, RiskLevel: query.Risk, PlanID: query.Plan, Search: query.Search}
	filter.Statuses = strings.FieldsFunc(query.Status, func(r rune) bool { return r == ',' || r == ' ' })
	for _, status := range filter.Statuses {
		if !slices.Contains(Statuses, status) {
			return filter, invalid("status: %.40q is none of %s.", status, strings.Join(Statuses, ", "))
		}
	}
	if query.Search != "" {
		if err := a.db.UpdateSearch(); err != nil {
			return filter, err
		}
	}
	if query.Project != "" {
		project, err := a.catalog.Load().project(query.Project)
		if err != nil {
			return filter, err
		}
		filter.ProjectID = project.ID
	}
	if query.Path != "" {
		project, err := a.ProjectOf(query.Path)
		if err != nil {
			return filter, err
		}
		// An editor asks about every file that it opens, so one outside all projects is no error.
		if project != nil && (filter.ProjectID == 0 || filter.ProjectID == project.ID) {
			filter.ProjectID = project.ID
		} else {
			filter.ProjectID = math.MaxInt64
		}
	}
	return filter, nil
}

// Quests returns a page of summaries and the cursor of the next.
func (a *App) Quests(query QuestQuery, order, cursor string, limit int) ([]store.EncodedSummary, string, error) {
	filter, err := a.questFilter(query)
	if err != nil || filter.ProjectID == math.MaxInt64 {
		return nil, "", err
	}
	page, next, err := a.db.Quests(filter, order, cursor, limit)
	if errors.Is(err, store.ErrBadCursor) {
		err = invalid("cursor: %.40q is not a next_cursor of this list.", cursor)
	}
	return page, next, err
}

// CountQuests counts the selected Quests by status.
func (a *App) CountQuests(query QuestQuery) (map[string]int, error) {
	filter, err := a.questFilter(query)
	if err != nil || filter.ProjectID == math.MaxInt64 {
		return nil, err
	}
	return a.db.CountQuests(filter)
}
