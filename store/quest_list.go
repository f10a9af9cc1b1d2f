package store

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
)

// Summary is a Quest as a list shows it.
type Summary struct {
	ID            int64           `json:"id"`
	Project       string          `json:"project"`
	Title         string          `json:"title"`
	Status        string          `json:"status" enum:"draft,awaiting_approval,approved,queued,running,awaiting_result_confirmation,completed,rejected,failed,cancelled"`
	RiskLevel     string          `json:"risk_level" enum:"low,medium,high"`
	RequiresWrite bool            `json:"requires_write"`
	Harness       string          `json:"harness"`
	Priority      int             `json:"priority"`
	Origin        string          `json:"origin" enum:"created,plan,import,demo"`
	PlanID        int64           `json:"plan_id,omitzero"`
	IsPlan        bool            `json:"is_plan,omitzero"`
	DependsOn     []int64         `json:"depends_on,omitempty"`
	Waiting       *Waiting        `json:"waiting,omitzero"`
	LastAttempt   *AttemptSummary `json:"last_attempt,omitzero"`
	CreatedAt     time.Time       `json:"created_at"`
	UpdatedAt     time.Time       `json:"updated_at"`
}

// AttemptSummary is an attempt as a list shows it.
type AttemptSummary struct {
	Number       int             `json:"number"`
	Status       string          `json:"status" enum:"queued,running,completed,failed,cancelled"`
	Phase        string          `json:"phase,omitempty"`
	StartedAt    time.Time       `json:"started_at,omitzero"`
	Reason       protocol.Reason `json:"reason,omitempty"`
	Checks       int             `json:"checks,omitzero"`
	FailedChecks int             `json:"failed_checks,omitzero"`
	Files        int             `json:"files,omitzero"`
	Additions    int             `json:"additions,omitzero"`
	Deletions    int             `json:"deletions,omitzero"`
	TotalTokens  int64           `json:"total_tokens,omitzero"`
}

// EncodedSummary is a Summary as it was stored, so that a list costs no decoding.
type EncodedSummary struct{ text jsontext.Value }

// MarshalJSON implements json.Marshaler.
func (s EncodedSummary) MarshalJSON() ([]byte, error) { return s.text, nil }

func (q *Quest) summary() Summary {
	summary := Summary{
		ID: q.ID, Project: q.Project, Title: q.Title, Status: q.Status, RiskLevel: q.RiskLevel,
		RequiresWrite: q.RequiresWrite, Harness: q.Harness, Priority: q.Priority, Origin: q.Origin.Kind,
		PlanID: q.Origin.PlanID, IsPlan: q.Plan != nil, DependsOn: q.DependsOn, Waiting: q.Waiting,
		CreatedAt: q.CreatedAt, UpdatedAt: q.UpdatedAt,
	}
	if len(q.Attempts) > 0 {
		summary.LastAttempt = q.Attempts[len(q.Attempts)-1].summary()
	}
	return summary
}

func (a *Attempt) summary() *AttemptSummary {
	summary := &AttemptSummary{
		Number: a.Number, Status: a.Status, StartedAt: a.StartedAt,
		Checks: len(a.Checks), FailedChecks: len(a.FailedChecks()), TotalTokens: a.Usage.TotalTokens,
	}
	if a.Activity != nil {
		summary.Phase = a.Activity.Phase
	}
	if a.Failure != nil {
		summary.Reason = a.Failure.Reason
	}
	if a.Change != nil {
		summary.Files, summary.Additions, summary.Deletions = a.Change.Files, a.Change.Additions, a.Change.Deletions
	}
	return summary
}

// QuestFilter selects Quests. Zero fields select everything.
type QuestFilter struct {
	Statuses     []string
	ProjectID    int64
	Harness      string
	RiskLevel    string
	PlanID       int64
	Search       string
	UpdatedSince time.Time
}

// selection returns the FROM and WHERE of a filter, and the column that gives
// its ids in order at no cost.
func (f QuestFilter) selection() (from string, where conditions, id string) {
	from, id = `quests`, `quests.id`
	if strings.TrimSpace(f.Search) != "" {
		from, id = `quest_search CROSS JOIN quests ON quests.id = docid`, `docid`
		where.add(true, `words MATCH ?`, searchQuery(f.Search))
	}
	where.in(`status`, f.Statuses)
	where.add(f.ProjectID != 0, `project_id = ?`, f.ProjectID)
	where.add(f.Harness != "", `harness = ?`, f.Harness)
	where.add(f.RiskLevel != "", `risk_level = ?`, f.RiskLevel)
	where.add(f.PlanID != 0, `plan_id = +? AND plan_id != 0`, f.PlanID)
	where.add(!f.UpdatedSince.IsZero(), `updated_at >= ?`, f.UpdatedSince.UnixMilli())
	return from, where, id
}

// ErrBadCursor means that a cursor is not one that Quests returned.
var ErrBadCursor = errors.New("bad cursor")

// Quests returns a page in the order "newest", "updated" or "priority", and
// the cursor of the next page, which is empty after the last.
func (r Reader) Quests(filter QuestFilter, order, cursor string, limit int) ([]EncodedSummary, string, error) {
	from, where, id := filter.selection()
	var afterKey, afterID int64
	if _, err := fmt.Sscanf(cursor, "%d_%d", &afterKey, &afterID); err != nil && cursor != "" {
		return nil, "", ErrBadCursor
	}
	key, orderBy := `0`, id+` DESC`
	switch order {
	case "updated":
		key, orderBy = `updated_at`, `updated_at DESC, quests.id DESC`
		where.add(cursor != "", `(updated_at, quests.id) < (?, ?)`, afterKey, afterID)
	case "priority":
		key, orderBy = `priority`, `priority, quests.id DESC`
		where.add(cursor != "", `priority >= ? AND (priority > ? OR quests.id < ?)`, afterKey, afterKey, afterID)
	default:
		where.add(cursor != "", id+` < ?`, afterID)
	}
	count := 0
	scan := func(row *sql.Rows) (summary EncodedSummary, err error) {
		key, id := &afterKey, &afterID
		if count++; count > limit {
			key, id = new(int64), new(int64)
		}
		err = row.Scan(key, id, (*[]byte)(&summary.text))
		return summary, err
	}
	// The inner query sorts narrow rows, and only the page's summaries are read.
	page, err := list(r, scan, `SELECT key, page.id, (SELECT summary FROM quest_documents WHERE id = page.id)
		FROM (SELECT `+key+` AS key, quests.id FROM `+from+where.clause()+` ORDER BY `+orderBy+` LIMIT ?) AS page`,
		append(where.args, limit+1)...)
	if err != nil || len(page) <= limit {
		return page, "", err
	}
	return page[:limit], fmt.Sprintf("%d_%d", afterKey, afterID), nil
}

// QuestIDs returns the Quests that filter selects, oldest first.
func (r Reader) QuestIDs(filter QuestFilter) ([]int64, error) {
	from, where, id := filter.selection()
	return list(r, scanValue[int64], `SELECT quests.id FROM `+from+where.clause()+` ORDER BY `+id, where.args...)
}

// CountQuests counts the Quests that filter selects, by status.
func (r Reader) CountQuests(filter QuestFilter) (map[string]int, error) {
	from, where, _ := filter.selection()
	counts := map[string]int{}
	scan := func(row *sql.Rows) (status string, err error) {
		var count int
		err = row.Scan(&status, &count)
		counts[status] = count
		return status, err
	}
	_, err := list(r, scan, `SELECT status, count(*) FROM `+from+where.clause()+` GROUP BY status`, where.args...)
	return counts, err
}
