package app

import (
	"cmp"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Withheld is the authority in a backup that a restore did not bring back.
type Withheld struct {
	RevokedTokens []string `json:"revoked_tokens"`
	// EndedStanding names the projects whose standing approval was ended.
	EndedStanding []string `json:"ended_standing"`
	// TerminalApproval is set where the backup's setting gave way to the data folder's.
	TerminalApproval *bool `json:"terminal_approval,omitzero"`
}

// laterCatalog is what became of this record's catalog in home, where a damaged
// one vouches for nothing. It is nil if the record never lived there.
func (a *App) laterCatalog(home protocol.Home) *catalog {
	if !protocol.Exists(home.Database()) {
		return nil
	}
	empty := &catalog{settings: defaultSettings()}
	key, err := loadSigningKey(home)
	if err != nil {
		return empty
	}
	if !key.Equal(a.key) {
		return nil
	}
	db, err := store.Open(home.Database(), key)
	if err != nil {
		return empty
	}
	defer db.Close()
	later, err := a.loadCatalog(db.Reader)
	if err != nil {
		return empty
	}
	return later
}

// withholdAuthority leaves a restored record no authority that its later state
// lacks, since a backup cannot know what a person took back after it.
func (a *App) withholdAuthority(tx *store.Tx, later *catalog) (withheld Withheld, err error) {
	later = cmp.Or(later, a.catalog.Load())
	for _, token := range a.Tokens() {
		if _, stillGood := later.tokens[token.Hash]; !stillGood {
			withheld.RevokedTokens = append(withheld.RevokedTokens, token.Name)
			if err := a.revoke(tx, system, token.Name); err != nil {
				return withheld, err
			}
		}
	}
	// A standing approval would now cover the backup's setup and hosts, and a budget that was since spent.
	for _, project := range a.Projects() {
		if project.Standing == nil {
			continue
		}
		project.Standing, withheld.EndedStanding = nil, append(withheld.EndedStanding, project.Slug)
		if err := a.recordProject(tx, system, "project.changed", project); err != nil {
			return withheld, err
		}
	}
	// Left off, with its tokens revoked, it would lock a person without a window out.
	if settings := a.Settings(); settings.TerminalApproval != later.settings.TerminalApproval {
		settings.TerminalApproval, withheld.TerminalApproval = later.settings.TerminalApproval, &later.settings.TerminalApproval
		err = a.recordSettings(tx, system, settings, SettingsChange{TerminalApproval: withheld.TerminalApproval})
	}
	return withheld, err
}
