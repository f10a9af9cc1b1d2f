package app

import (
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

// presentCatalog is that of the record which a restore is about to replace.
// One that is missing or cannot be read vouches for nothing.
func presentCatalog(home protocol.Home) *catalog {
	empty := &catalog{settings: defaultSettings()}
	if !protocol.Exists(home.Database()) {
		return empty
	}
	key, err := loadSigningKey(home)
	if err != nil {
		return empty
	}
	db, err := store.Open(home.Database(), key)
	if err != nil {
		return empty
	}
	defer db.Close()
	present, err := new(App).loadCatalog(db.Reader)
	if err != nil {
		return empty
	}
	return present
}

// withholdAuthority leaves a restored record no authority that the present one
// lacks, since a backup cannot know what a person took back after it.
func (a *App) withholdAuthority(tx *store.Tx, present *catalog) (withheld Withheld, err error) {
	for _, token := range a.Tokens() {
		if _, stillGood := present.tokens[token.Hash]; !stillGood {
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
	// Left off in a new data folder, with no token, it would lock a person without a window out.
	if settings := a.Settings(); settings.TerminalApproval != present.settings.TerminalApproval {
		settings.TerminalApproval, withheld.TerminalApproval = present.settings.TerminalApproval, &present.settings.TerminalApproval
		err = a.recordSettings(tx, system, settings, SettingsChange{TerminalApproval: withheld.TerminalApproval})
	}
	return withheld, err
}
