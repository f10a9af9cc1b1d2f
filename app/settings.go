package app

import (
	"path/filepath"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

func defaultSettings() store.Settings {
	return store.Settings{
		MaxParallel: 3, TerminalApproval: true, Language: "system", Theme: "system", Currency: "USD",
		// DeepSeek's list prices of June 2026.
		Prices: []store.Price{
			{Model: "deepseek-v4-flash", Input: 0.14, CachedInput: 0.0028, Output: 0.28},
			{Model: "deepseek-v4-pro", Input: 0.435, CachedInput: 0.003625, Output: 0.87},
		},
	}
}

// SettingsChange holds the settings to change. Absent ones stay.
type SettingsChange struct {
	MaxParallel      *int          `json:"max_parallel,omitzero" minimum:"1" maximum:"100"`
	TerminalApproval *bool         `json:"terminal_approval,omitzero"`
	Path             *string       `json:"path,omitzero"`
	Currency         *string       `json:"currency,omitzero" pattern:"^[A-Z]{3}$" patternDescription:"an ISO 4217 code such as USD or CNY"`
	Prices           []store.Price `json:"prices,omitzero" maxItems:"200"`
	Language         *string       `json:"language,omitzero" enum:"system,en,zh"`
	Theme            *string       `json:"theme,omitzero" enum:"system,light,dark"`
}

// Settings returns the settings in force.
func (a *App) Settings() store.Settings { return a.catalog.Load().settings }

// ChangeSettings applies a change and returns the result.
func (a *App) ChangeSettings(by Caller, change SettingsChange) (store.Settings, error) {
	err := a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		settings := c.settings
		assign(&settings.MaxParallel, change.MaxParallel)
		assign(&settings.TerminalApproval, change.TerminalApproval)
		assign(&settings.Path, change.Path)
		assign(&settings.Currency, change.Currency)
		assignList(&settings.Prices, change.Prices)
		assign(&settings.Language, change.Language)
		assign(&settings.Theme, change.Theme)
		for _, folder := range filepath.SplitList(settings.Path) {
			if !filepath.IsAbs(folder) {
				return invalid("path: %q is not an absolute folder.", folder)
			}
		}
		return a.recordSettings(tx, by.Actor, settings, change)
	})
	return a.Settings(), err
}

func (a *App) recordSettings(tx *store.Tx, by protocol.Actor, settings store.Settings, change SettingsChange) error {
	if err := tx.SaveSettings(settings); err != nil {
		return err
	}
	return a.record(tx, store.Entry{Type: "settings.changed", Title: "Settings", Actor: by}, change)
}

func assign[T any](field, change *T) {
	if change != nil {
		*field = *change
	}
}

func assignList[T any](field *[]T, change []T) {
	if change != nil {
		*field = change
	}
}
