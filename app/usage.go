package app

import (
	"io/fs"
	"path/filepath"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Spending is tokens, and what they cost at the prices in the settings.
type Spending struct {
	Usage          protocol.Usage `json:"usage"`
	Cost           *float64       `json:"cost,omitzero" doc:"Absent when no model that was used has a price."`
	UnpricedTokens int64          `json:"unpriced_tokens,omitzero" doc:"Tokens that cost leaves out, since their model has no price."`
}

func (s *Spending) add(settings store.Settings, model string, usage protocol.Usage) {
	s.Usage = s.Usage.Plus(usage)
	for _, price := range settings.Prices {
		if price.Model == model {
			cost := (float64(usage.InputTokens-usage.CachedInputTokens)*price.Input +
				float64(usage.CachedInputTokens)*price.CachedInput + float64(usage.OutputTokens)*price.Output) / 1e6
			if s.Cost != nil {
				cost += *s.Cost
			}
			s.Cost = &cost
			return
		}
	}
	s.UnpricedTokens += usage.TotalTokens
}

// UsageReport is what all attempts have spent.
type UsageReport struct {
	Spending
	Currency string         `json:"currency"`
	Projects []ProjectUsage `json:"projects"`
}

// ProjectUsage is what one project's attempts have spent.
type ProjectUsage struct {
	Project string `json:"project"`
	Spending
	StandingTokensToday int64 `json:"standing_tokens_today" doc:"Used or set aside by its standing approval."`
}

// Usage sums tokens and cost, in all and by project.
func (a *App) Usage() (UsageReport, error) {
	c := a.catalog.Load()
	report := UsageReport{Currency: c.settings.Currency}
	sums, err := a.db.UsageByModel()
	if err != nil {
		return report, err
	}
	for _, project := range c.projects {
		own := ProjectUsage{Project: project.Slug}
		for _, sum := range sums {
			if sum.ProjectID == project.ID {
				own.add(c.settings, sum.Model, sum.Usage)
				report.add(c.settings, sum.Model, sum.Usage)
			}
		}
		if own.StandingTokensToday, err = a.standingSpent(a.db.Reader, project.ID); err != nil {
			return report, err
		}
		report.Projects = append(report.Projects, own)
	}
	return report, nil
}

// DiskUse is the size of the data folder's parts, in bytes.
type DiskUse struct {
	Folder     string           `json:"folder"`
	Database   int64            `json:"database"`
	Evidence   int64            `json:"evidence"`
	Workspaces int64            `json:"workspaces"`
	Caches     map[string]int64 `json:"caches" doc:"By project."`
}

// Disk measures the data folder.
func (a *App) Disk() DiskUse {
	use := DiskUse{
		Folder:     a.Home.Path(),
		Database:   sizeOf(a.Home.Database(), a.Home.Database()+"-wal", a.Home.Path("backups")),
		Evidence:   sizeOf(a.Home.Path("outbox"), a.Home.Path("inbox"), a.Home.Snapshots()),
		Workspaces: sizeOf(a.Home.Path("work")),
		Caches:     map[string]int64{},
	}
	for _, project := range a.Projects() {
		use.Caches[project.Slug] = sizeOf(a.Home.ProjectCache(project.ID))
	}
	return use
}

// sizeOf passes over what it cannot read: attempts add and remove files meanwhile.
func sizeOf(paths ...string) (size int64) {
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			return nil
		})
	}
	return size
}
