package store

import (
	"time"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
)

// Quest is a piece of work with its whole history.
type Quest struct {
	QuestRecord
	ProjectID int64 `json:"project_id"`
	// Accepting is set while a result is on its way into the repository.
	Accepting *Decision   `json:"accepting,omitzero"`
	Approvals []*Approval `json:"-"`
	Attempts  []*Attempt  `json:"-"`
}

// QuestRecord is the part of a Quest that the API shows as it is.
type QuestRecord struct {
	ID      int64  `json:"id"`
	Project string `json:"project"`
	Status  string `json:"status" enum:"draft,awaiting_approval,approved,queued,running,awaiting_result_confirmation,completed,rejected,failed,cancelled"`
	Spec
	Origin    Origin    `json:"origin"`
	Plan      *Plan     `json:"plan,omitzero" doc:"Set on a Quest that asks for a plan."`
	Waiting   *Waiting  `json:"waiting,omitzero"`
	Decision  *Decision `json:"decision,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Spec is what a Quest's author chooses.
type Spec struct {
	protocol.Brief
	Choice
	Compare        []Choice           `json:"compare" doc:"More harnesses or models that run side by side."`
	Checks         []string           `json:"checks"`
	Branch         string             `json:"branch"`
	Uncommitted    *protocol.Snapshot `json:"uncommitted,omitzero"`
	Network        []string           `json:"network" doc:"Hosts beyond the project's."`
	DependsOn      []int64            `json:"depends_on"`
	TimeoutSeconds int                `json:"timeout_seconds" doc:"0 means the project's."`
	TokenBudget    int64              `json:"token_budget" doc:"0 means the project's."`
	Priority       int                `json:"priority" doc:"From 0, the most urgent, to 3."`
	Draft          bool               `json:"draft"`
}

// Choice is a harness, and a model in place of that harness's own.
type Choice struct {
	Harness string `json:"harness"`
	Model   string `json:"model,omitempty"`
}

// Origin is where a Quest came from.
type Origin struct {
	protocol.Actor
	Kind   string `json:"kind" enum:"created,plan,import,demo"`
	PlanID int64  `json:"plan_id,omitzero" doc:"The Quest whose answer proposed it."`
}

// Plan is what became of the latest answer to a request for a plan.
type Plan struct {
	Attempt int     `json:"attempt,omitzero"`
	Quests  []int64 `json:"quests"`
	Error   string  `json:"error,omitempty" doc:"Why the answer, which stays in the attempt, is no plan."`
}

// Waiting is why a Quest does not move on yet.
type Waiting struct {
	Code    string `json:"code" enum:"ready,slot,start_time,prerequisite,prerequisite_stopped,stale,delivery"`
	Message string `json:"message"`
	QuestID int64  `json:"quest_id,omitzero" doc:"The prerequisite."`
}

// Decision is a person's last word on a Quest.
type Decision struct {
	Status       string             `json:"status" enum:"completed,rejected,cancelled"`
	By           protocol.Actor     `json:"by"`
	At           time.Time          `json:"at"`
	Reason       string             `json:"reason,omitempty"`
	Attempt      int                `json:"attempt,omitzero"`
	Deliver      string             `json:"deliver,omitempty"`
	Delivery     *protocol.Delivery `json:"delivery,omitzero" doc:"Absent when there was nothing to deliver."`
	FailedChecks []string           `json:"failed_checks,omitempty" doc:"The failed checks that the person accepted."`
	CriteriaMet  []int              `json:"criteria_met,omitempty"`
}

// Quest loads a Quest with its approvals and attempts, oldest first.
func (r Reader) Quest(id int64) (*Quest, error) {
	var own, approvals, attempts []byte
	// One statement, so that a reader never sees half of a transaction.
	err := r.sql.QueryRow(`SELECT document,
		(SELECT '[' || group_concat(document) || ']' FROM (SELECT document FROM approvals WHERE quest_id = own.id ORDER BY id)),
		(SELECT '[' || group_concat(document) || ']' FROM (SELECT document FROM attempts WHERE quest_id = own.id ORDER BY number))
		FROM quest_documents AS own WHERE id = ?`, id).Scan(&own, &approvals, &attempts)
	if err != nil {
		return nil, notFound(err)
	}
	quest := new(Quest)
	err = json.Unmarshal(own, quest)
	if err == nil && approvals != nil {
		err = json.Unmarshal(approvals, &quest.Approvals)
	}
	if err == nil && attempts != nil {
		err = json.Unmarshal(attempts, &quest.Attempts)
	}
	return quest, err
}

// SaveQuest stores a Quest, and gives a new one its id. Its approvals and
// attempts are saved on their own.
func (tx *Tx) SaveQuest(q *Quest) error {
	if err := tx.assignID("quests", &q.ID); err != nil {
		return err
	}
	var waiting string
	if q.Waiting != nil {
		waiting = q.Waiting.Code
	}
	err := tx.exec(`INSERT INTO quests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
		status = excluded.status, waiting = excluded.waiting, priority = excluded.priority,
		risk_level = excluded.risk_level, harness = excluded.harness, updated_at = excluded.updated_at`,
		q.ID, q.ProjectID, q.Status, waiting, q.Priority, q.RiskLevel, q.Harness, q.Origin.PlanID, q.UpdatedAt.UnixMilli())
	if err != nil {
		return err
	}
	return tx.exec(`REPLACE INTO quest_documents VALUES (?, ?, ?)`, q.ID, document{q.summary()}, document{q})
}

// QuestByKey returns the Quest that was created under key, and the hash of the request that did it.
func (r Reader) QuestByKey(key string) (id int64, requestHash string, err error) {
	err = r.sql.QueryRow(`SELECT quest_id, request_hash FROM quest_keys WHERE key = ?`, key).Scan(&id, &requestHash)
	return id, requestHash, notFound(err)
}

// SaveQuestKey remembers which Quest a repeatable request made.
func (tx *Tx) SaveQuestKey(key, requestHash string, id int64) error {
	return tx.exec(`INSERT INTO quest_keys VALUES (?, ?, ?)`, key, requestHash, id)
}

// WaitingQuests returns the Quests that wait for one of these reasons, the
// most urgent first, and among those the one that has waited longest.
func (r Reader) WaitingQuests(codes ...string) ([]int64, error) {
	var where conditions
	where.add(true, `waiting != ''`)
	where.in(`waiting`, codes)
	return list(r, scanValue[int64], `SELECT id FROM quests INDEXED BY quests_waiting`+where.clause()+`
		ORDER BY priority, (SELECT max(id) FROM approvals WHERE quest_id = quests.id)`, where.args...)
}

// QuestTitle returns a Quest's title without loading the rest.
func (r Reader) QuestTitle(id int64) (title string, err error) {
	err = r.sql.QueryRow(`SELECT summary ->> 'title' FROM quest_documents WHERE id = ?`, id).Scan(&title)
	return title, notFound(err)
}
