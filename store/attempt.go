package store

import (
	"database/sql"
	"time"

	"kaiwu/bridge/protocol"
)

// Attempt is one dispatch of a Quest.
type Attempt struct {
	Dispatch
	Outcome
}

// Dispatch is the part of an attempt that never changes.
type Dispatch struct {
	Number       int          `json:"number"`
	DispatchID   string       `json:"dispatch_id"`
	ApprovalID   int64        `json:"approval_id"`
	Target       int          `json:"target" doc:"Its index in the approval's targets."`
	Harness      string       `json:"harness"`
	Model        string       `json:"model,omitempty"`
	SelfReported bool         `json:"self_reported" doc:"An outside bridge ran it, so KAIWU has only that bridge's word."`
	BaseCommit   string       `json:"base_commit"`
	StackedOn    []AttemptRef `json:"stacked_on,omitempty" doc:"Prerequisites' results that its base includes beyond base_commit."`
	ContinuedOn  int          `json:"continue_from,omitzero"`
	RepairRound  int          `json:"repair_round,omitzero"`
	Feedback     string       `json:"feedback,omitempty"`
	QueuedAt     time.Time    `json:"queued_at"`
}

// AttemptRef names an attempt of another Quest.
type AttemptRef struct {
	QuestID int64 `json:"quest_id"`
	Attempt int   `json:"attempt"`
}

// Outcome is the part of an attempt that is projected from its events alone.
type Outcome struct {
	Status         string            `json:"status" enum:"queued,running,completed,failed,cancelled"`
	Activity       *Activity         `json:"activity,omitzero"`
	StartedAt      time.Time         `json:"started_at,omitzero"`
	FinishedAt     time.Time         `json:"finished_at,omitzero"`
	SessionID      string            `json:"session_id,omitempty"`
	HarnessVersion string            `json:"harness_version,omitempty"`
	Result         string            `json:"result" doc:"The agent's answer."`
	Failure        *protocol.Failure `json:"failure,omitzero"`
	Checks         []protocol.Check  `json:"checks"`
	Usage          protocol.Usage    `json:"usage"`
	Change         *protocol.Change  `json:"change,omitzero"`
	Files          []protocol.File   `json:"files" doc:"The evidence in its dispatch folder."`
	RefusedHosts   []string          `json:"refused_hosts"`
	Notes          []protocol.Note   `json:"notes"`
}

// Activity is the latest word from a running attempt.
type Activity struct {
	At      time.Time `json:"at"`
	EventID string    `json:"event_id"`
	Title   string    `json:"title"`
	Phase   string    `json:"phase,omitempty" doc:"verifying, preparing, setup, working or checking."`
}

// Active reports that the attempt has not finished.
func (o *Outcome) Active() bool {
	return o.Status == protocol.StatusQueued || o.Status == protocol.StatusRunning
}

// FailedChecks returns the checks that did not pass.
func (o *Outcome) FailedChecks() []protocol.Check {
	var failed []protocol.Check
	for _, check := range o.Checks {
		if check.ExitCode != 0 {
			failed = append(failed, check)
		}
	}
	return failed
}

// SaveAttempt stores an attempt of the Quest.
func (tx *Tx) SaveAttempt(quest *Quest, a *Attempt) error {
	return tx.exec(`INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (quest_id, number) DO UPDATE SET
		supervised = excluded.supervised, input_tokens = excluded.input_tokens, cached_input_tokens = excluded.cached_input_tokens,
		output_tokens = excluded.output_tokens, document = excluded.document`,
		quest.ID, a.Number, a.DispatchID, a.Active() && !a.SelfReported, quest.ProjectID, a.Model,
		a.Usage.InputTokens, a.Usage.CachedInputTokens, a.Usage.OutputTokens, document{a})
}

// FindDispatch returns the attempt that has this dispatch id.
func (r Reader) FindDispatch(dispatchID string) (ref AttemptRef, err error) {
	err = r.sql.QueryRow(`SELECT quest_id, number FROM attempts WHERE dispatch_id = ?`, dispatchID).Scan(&ref.QuestID, &ref.Attempt)
	return ref, notFound(err)
}

// SupervisedAttempts returns the unfinished attempts of KAIWU's own bridge.
func (r Reader) SupervisedAttempts() ([]AttemptRef, error) {
	scan := func(row *sql.Rows) (ref AttemptRef, err error) {
		err = row.Scan(&ref.QuestID, &ref.Attempt)
		return ref, err
	}
	return list(r, scan, `SELECT quest_id, number FROM attempts INDEXED BY attempts_supervised WHERE supervised`)
}

// AttemptedQuests returns, in order, up to limit Quests after the given id that have an attempt.
func (r Reader) AttemptedQuests(after int64, limit int) ([]int64, error) {
	return list(r, scanValue[int64], `SELECT DISTINCT quest_id FROM attempts WHERE quest_id > ? ORDER BY quest_id LIMIT ?`, after, limit)
}

// ModelUsage is all that one project has used of one model.
type ModelUsage struct {
	ProjectID int64
	Model     string
	Usage     protocol.Usage
}

// UsageByModel sums the usage of every attempt.
func (r Reader) UsageByModel() ([]ModelUsage, error) {
	scan := func(row *sql.Rows) (sum ModelUsage, err error) {
		err = row.Scan(&sum.ProjectID, &sum.Model, &sum.Usage.InputTokens, &sum.Usage.CachedInputTokens, &sum.Usage.OutputTokens)
		sum.Usage.TotalTokens = sum.Usage.InputTokens + sum.Usage.OutputTokens
		return sum, err
	}
	return list(r, scan, `SELECT project_id, model, sum(input_tokens), sum(cached_input_tokens), sum(output_tokens)
		FROM attempts WHERE input_tokens > 0 OR output_tokens > 0 GROUP BY project_id, model`)
}
