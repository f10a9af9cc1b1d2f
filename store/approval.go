package store

import (
	"time"

	"kaiwu/bridge/protocol"
)

// Approval is a person's consent to run a Quest on exactly these terms.
type Approval struct {
	Grant
	Brief protocol.Brief `json:"brief"`
	Terms protocol.Terms `json:"terms"`
}

// Grant is an Approval without the long text that its digest covers.
type Grant struct {
	ID         int64     `json:"id"`
	Approver   string    `json:"approver"`
	Channel    string    `json:"channel"`
	ApprovedAt time.Time `json:"approved_at"`
	Digest     string    `json:"digest"`
	Schedule
	Feedback     string   `json:"feedback,omitempty"`
	ContinueFrom int      `json:"continue_from,omitzero" doc:"The attempt whose result it builds on."`
	Changed      []string `json:"changed,omitempty" doc:"The terms that differ from the approval before."`
	// StandingTokens is what a standing approval set aside of its daily budget.
	StandingTokens int64  `json:"standing_tokens,omitzero"`
	Ended          string `json:"ended,omitempty" enum:"voided,withdrawn,expired,cancelled" doc:"Why it starts no more attempts."`
}

// Schedule is the part of an approval that says when and how often.
type Schedule struct {
	StartAt      time.Time `json:"start_at,omitzero"`
	ExpiresAt    time.Time `json:"expires_at,omitzero" doc:"The approval lapses if nothing has started by then."`
	RepairRounds int       `json:"repair_rounds,omitzero" minimum:"0" maximum:"10" doc:"How often a new attempt may continue after failed checks."`
	Stack        bool      `json:"stack,omitzero" doc:"Start on a prerequisite's unaccepted result once its checks pass."`
}

// SaveApproval stores an approval, and gives a new one its id.
func (tx *Tx) SaveApproval(questID int64, approval *Approval) error {
	if err := tx.assignID("approvals", &approval.ID); err != nil {
		return err
	}
	var standingAt int64
	if approval.StandingTokens > 0 {
		standingAt = approval.ApprovedAt.UnixMilli()
	}
	return tx.exec(`REPLACE INTO approvals VALUES (?, ?, ?, ?)`, approval.ID, questID, standingAt, document{approval})
}

// StandingSince returns the project's Quests that got a standing approval since then.
func (r Reader) StandingSince(projectID int64, since time.Time) ([]int64, error) {
	return list(r, scanValue[int64], `SELECT DISTINCT quest_id FROM approvals CROSS JOIN quests ON quests.id = quest_id
		WHERE standing_at >= ? AND standing_at != 0 AND project_id = ?`, since.UnixMilli(), projectID)
}
