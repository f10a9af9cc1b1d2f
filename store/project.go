package store

import (
	"time"

	"kaiwu/bridge/protocol"
)

// Project is a git repository, or a folder of one, with its terms.
type Project struct {
	ID             int64             `json:"id"`
	Slug           string            `json:"slug"`
	Name           string            `json:"name"`
	Path           string            `json:"path"`
	Root           string            `json:"root"`
	Subdir         string            `json:"subdir"`
	GitDir         string            `json:"git_dir"`
	Branch         string            `json:"branch" doc:"When empty, a new Quest takes the branch that is checked out."`
	Harness        string            `json:"harness"`
	Setup          []string          `json:"setup"`
	Checks         []string          `json:"checks" doc:"For new write Quests that name none."`
	Copy           []string          `json:"copy"`
	Network        []string          `json:"network"`
	ReadPaths      []string          `json:"read_paths"`
	Env            map[string]string `json:"env"`
	TimeoutSeconds int               `json:"timeout_seconds"`
	TokenBudget    int64             `json:"token_budget"`
	Standing       *Standing         `json:"standing,omitzero"`
	CreatedAt      time.Time         `json:"created_at"`
	// A removed project keeps its slug, which its Quests and events name.
	Removed bool `json:"removed,omitzero"`
}

// Standing is a person's advance approval of read-only, low-risk Quests.
type Standing struct {
	DailyTokens int64          `json:"daily_tokens"`
	GrantedBy   protocol.Actor `json:"granted_by"`
	GrantedAt   time.Time      `json:"granted_at"`
}

// Projects returns every project, removed ones too.
func (r Reader) Projects() ([]*Project, error) {
	return list(r, scanDocument[*Project], `SELECT document FROM projects ORDER BY id`)
}

// SaveProject stores a project, and gives a new one its id.
func (tx *Tx) SaveProject(project *Project) error {
	if err := tx.assignID("projects", &project.ID); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO projects VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET document = excluded.document`,
		project.ID, project.Slug, document{project})
}

// assignID lets a document hold its own id. No row is ever deleted, so no id comes twice.
func (tx *Tx) assignID(table string, id *int64) error {
	if *id != 0 {
		return nil
	}
	return tx.sql.QueryRow(`SELECT coalesce(max(id), 0) + 1 FROM ` + table).Scan(id)
}
