package app

import (
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Quest is a Quest as callers see it.
type Quest struct {
	store.QuestRecord
	Digest             string       `json:"digest" doc:"Covers all that decides what would happen. Send it back to approve."`
	IncludeUncommitted bool         `json:"include_uncommitted"`
	Approval           *store.Grant `json:"approval,omitzero" doc:"The approval that the status follows."`
	Attempts           []Attempt    `json:"attempts" doc:"Oldest first."`
	Spending
	Currency string `json:"currency,omitempty" doc:"That of cost, where there is one."`
}

// Attempt is an attempt as callers see it.
type Attempt struct {
	store.Attempt
	Approval store.Grant `json:"approval"`
	Branch   string      `json:"branch" doc:"Where accepting it merges."`
	Criteria []string    `json:"acceptance_criteria" doc:"As they were approved, which criteria_met refers to."`
	Cost     *float64    `json:"cost,omitzero" doc:"Absent when its model has no price."`
}

// CheckApprovable refuses a Quest whose status allows no approval, or no retry,
// so that a client need not ask a person in vain.
func (q *Quest) CheckApprovable(retry bool) error {
	if retry {
		return requireStatus(&store.Quest{QuestRecord: q.QuestRecord}, "retried", retriable...)
	}
	return requireStatus(&store.Quest{QuestRecord: q.QuestRecord}, "approved", StatusAwaitingApproval)
}

// CheckAcceptable does the same for an acceptance.
func (q *Quest) CheckAcceptable() error {
	return requireStatus(&store.Quest{QuestRecord: q.QuestRecord}, "accepted", acceptable...)
}

// Quest returns one Quest.
func (a *App) Quest(id int64) (*Quest, error) {
	q, err := loadQuest(a.db.Reader, id)
	if err != nil {
		return nil, err
	}
	return a.view(a.db.Reader, q)
}

func (a *App) view(r store.Reader, q *store.Quest) (*Quest, error) {
	c := a.catalog.Load()
	view := &Quest{QuestRecord: q.QuestRecord, IncludeUncommitted: q.Uncommitted != nil}
	var err error
	if _, view.Digest, err = c.resolve(q); err != nil {
		return nil, err
	}
	if approval := currentApproval(q); approval != nil {
		view.Approval = &approval.Grant
	}
	for _, attempt := range q.Attempts {
		var own Spending
		own.add(c.settings, attempt.Model, attempt.Usage)
		view.add(c.settings, attempt.Model, attempt.Usage)
		approval := approvalOf(q, attempt)
		view.Attempts = append(view.Attempts, Attempt{*attempt, approval.Grant, approval.Terms.Repository.Branch, approval.Brief.AcceptanceCriteria, own.Cost})
	}
	if view.Cost != nil {
		view.Currency = c.settings.Currency
	}
	if q.Status == StatusAwaitingConfirmation && q.Waiting == nil {
		for _, attempt := range attemptsOf(q, currentApproval(q)) {
			if attempt.Status == protocol.StatusCompleted {
				view.Waiting, err = stackBlocks(r, attempt)
			}
		}
	}
	return view, err
}

func (a *App) checkETag(r store.Reader, q *store.Quest, header string) error {
	if header == "" {
		return nil
	}
	view, err := a.view(r, q)
	if err != nil {
		return err
	}
	tagged, err := view.Tag()
	if err == nil && !tagged.Matches(header) {
		return refuse(Stale, "changed", "Quest %d has changed since it was read.", q.ID).fix("Read it again.")
	}
	return err
}
