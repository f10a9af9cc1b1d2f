package store

// Settings are the user's choices for the whole data folder.
type Settings struct {
	MaxParallel      int     `json:"max_parallel"`
	TerminalApproval bool    `json:"terminal_approval"`
	Path             string  `json:"path" doc:"The PATH for git, Node and toolchains. When empty, it is found."`
	Currency         string  `json:"currency"`
	Prices           []Price `json:"prices"`
	Language         string  `json:"language" enum:"system,en,zh"`
	Theme            string  `json:"theme" enum:"system,light,dark"`
}

// Price is what a million tokens of a model cost.
type Price struct {
	Model       string  `json:"model" minLength:"1"`
	Input       float64 `json:"input" minimum:"0"`
	CachedInput float64 `json:"cached_input" minimum:"0"`
	Output      float64 `json:"output" minimum:"0"`
}

// Settings returns defaults, overlaid with what the user has stored.
func (r Reader) Settings(defaults Settings) (Settings, error) {
	err := r.loadInto(&defaults, `SELECT document FROM settings`)
	return defaults, err
}

// SaveSettings replaces the settings.
func (tx *Tx) SaveSettings(settings Settings) error {
	return tx.exec(`REPLACE INTO settings VALUES (1, ?)`, document{settings})
}
