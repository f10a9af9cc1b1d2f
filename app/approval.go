package app

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const entryApproved = "quest.approved"

// The ways in which an approval ends before it is used up.
const (
	endedVoided    = "voided"
	endedWithdrawn = "withdrawn"
	endedExpired   = "expired"
	endedCancelled = "cancelled"
)

var retriable = []string{StatusAwaitingConfirmation, StatusFailed, StatusRejected, StatusCancelled}

// Consent is a person's approval of the terms that they read.
type Consent struct {
	Digest string `json:"digest" doc:"The Quest's digest as the person read it."`
	store.Schedule
}

// Amendment is what a retry changes of a Quest.
type Amendment struct {
	Harness    string   `json:"harness,omitempty" query:"harness" doc:"Run on this harness alone."`
	Model      string   `json:"model,omitempty" query:"model"`
	AllowHosts []string `json:"allow_hosts,omitempty" query:"allow_hosts" doc:"Hosts to add to the Quest's network."`
}

func (m Amendment) applyTo(s *store.Spec) {
	if m.Harness != "" {
		QuestChange{Harness: &m.Harness, Compare: []store.Choice{}}.applyTo(s)
	}
	if m.Model != "" {
		s.Model = m.Model
	}
	s.Network = slices.Concat(s.Network, m.AllowHosts)
}

// Retry is a new approval of a Quest that has had its turn.
type Retry struct {
	Consent
	Amendment
	Feedback     string `json:"feedback,omitempty"`
	ContinueFrom int    `json:"continue_from,omitzero" doc:"The attempt whose result to build on. With feedback, the default is the latest, if it completed."`
	Fresh        bool   `json:"fresh,omitzero" doc:"Start from the branch, without any earlier result."`
}

// Approve grants the Quest's first attempts, and dispatches what can start.
func (a *App) Approve(ctx context.Context, by Caller, id int64, consent Consent) (*Quest, error) {
	return a.approve(ctx, by, id, Retry{Consent: consent}, "approved", StatusAwaitingApproval)
}

// Retry grants new attempts. The earlier ones stay as they are.
func (a *App) Retry(ctx context.Context, by Caller, id int64, retry Retry) (*Quest, error) {
	return a.approve(ctx, by, id, retry, "retried", retriable...)
}

func (a *App) approve(ctx context.Context, by Caller, id int64, request Retry, action string, allowed ...string) (*Quest, error) {
	if err := firstError(a.checkSchedule(request.Schedule), cleanText("feedback", &request.Feedback, maxTextBytes)); err != nil {
		return nil, err
	}
	seen, err := loadQuest(a.db.Reader, id)
	if err != nil {
		return nil, err
	}
	project, err := a.Project(seen.Project)
	if err := firstError(requireStatus(seen, action, allowed...), err); err != nil {
		return nil, err
	}
	// No transaction should wait for git. A changed digest is the better refusal, so a fault waits for that check.
	inspected := repositoryOf(project, seen)
	found, unusable := a.inspectRepository(ctx, inspected, false)
	err = a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
		if err := requireStatus(q, action, allowed...); err != nil {
			return err
		}
		approval, err := a.catalog.Load().consentedTo(q, request)
		if err := firstError(err, unusable); err != nil {
			return err
		}
		if now := approval.Terms.Repository; now.Root != inspected.Root || now.Branch != inspected.Branch {
			return errTermsChanged(id)
		}
		return a.grant(tx, q, by.Actor, approval)
	})
	if err != nil {
		return nil, err
	}
	a.warn("dispatching", a.advanceOne(id, found.Commit))
	return a.Quest(id)
}

func errTermsChanged(id int64) error {
	return refuse(Conflict, "changed", "Quest %d, its project or its harness has changed since that digest was read.", id).
		fix("Read its terms again, then approve those.")
}

// consentedTo amends the Quest, and returns the approval that the request's
// digest covers. That is the digest of the Quest, or of the amended one.
func (c *catalog) consentedTo(q *store.Quest, request Retry) (*store.Approval, error) {
	if _, err := c.liveProject(q.Project); err != nil {
		return nil, err
	}
	unamended := *q
	request.applyTo(&q.Spec)
	q.Draft = false
	fault := c.cleanSpec(&q.Spec)
	approval, err := c.approvalFor(q, store.Grant{Schedule: request.Schedule, Feedback: request.Feedback})
	if err != nil {
		return nil, err
	}
	if request.Digest != approval.Digest {
		if _, digest, _ := c.resolve(&unamended); request.Digest != digest {
			return nil, errTermsChanged(q.ID)
		}
	}
	approval.ContinueFrom, err = continueFrom(q, request)
	return approval, firstError(fault, err)
}

// approvalFor covers the Quest as it now resolves.
func (c *catalog) approvalFor(q *store.Quest, grant store.Grant) (approval *store.Approval, err error) {
	approval = &store.Approval{Grant: grant, Brief: q.Brief}
	approval.Terms, approval.Digest, err = c.resolve(q)
	return approval, err
}

func (a *App) checkSchedule(s store.Schedule) error {
	switch {
	case s.ExpiresAt.IsZero():
	case !s.ExpiresAt.After(a.Now()):
		return invalid("expires_at: it has already passed.")
	case !s.ExpiresAt.After(s.StartAt):
		return invalid("expires_at: it must come after start_at.")
	}
	return nil
}

func continueFrom(q *store.Quest, request Retry) (int, error) {
	switch last := len(q.Attempts); {
	case request.Fresh && request.ContinueFrom != 0:
		return 0, invalid("fresh and continue_from exclude each other.")
	case request.ContinueFrom != 0:
		_, err := attemptOf(q, request.ContinueFrom)
		return request.ContinueFrom, asInvalid("continue_from", err)
	case !request.Fresh && request.Feedback != "" && last > 0 && q.Attempts[last-1].Status == protocol.StatusCompleted:
		return last, nil
	}
	return 0, nil
}

// grant records an approval in someone's name.
func (a *App) grant(tx *store.Tx, q *store.Quest, by protocol.Actor, approval *store.Approval) (err error) {
	approval.Approver, approval.Channel, approval.ApprovedAt = by.Name, by.Channel, a.now()
	if approval.Changed, err = changedSince(q, approval.Terms); err != nil {
		return err
	}
	if err := tx.SaveApproval(q.ID, approval); err != nil {
		return err
	}
	q.Approvals, q.Decision = append(q.Approvals, approval), nil
	tx.AfterCommit(a.rescheduleDependants)
	return a.commit(tx, q, by, entryApproved, 0, approval)
}

// Withdraw takes back an approval before its attempt starts.
func (a *App) Withdraw(by Caller, id int64) (*Quest, error) {
	err := a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
		if err := requireStatus(q, "withdrawn", StatusApproved); err != nil {
			return err
		}
		return a.endApproval(tx, q, by.Actor, endedWithdrawn)
	})
	if err != nil {
		return nil, err
	}
	return a.Quest(id)
}

type approvalEnd struct {
	ApprovalID int64 `json:"approval_id"`
}

func (a *App) endApproval(tx *store.Tx, q *store.Quest, by protocol.Actor, how string) error {
	approval := currentApproval(q)
	approval.Ended = how
	if err := tx.SaveApproval(q.ID, approval); err != nil {
		return err
	}
	tx.AfterCommit(a.rescheduleDependants)
	// A retry that started nothing must not revive what a person rejected or cancelled.
	var err error
	if q.Decision, err = decisionSinceLastAttempt(tx.Reader, q.ID); err != nil {
		return err
	}
	if err := a.commit(tx, q, by, "approval."+how, 0, approvalEnd{approval.ID}); err != nil || q.Decision == nil {
		return err
	}
	return a.commit(tx, q, system, "quest."+q.Decision.Status, 0, q.Decision)
}

func decisionSinceLastAttempt(r store.Reader, id int64) (decision *store.Decision, err error) {
	err = r.EachEntry(store.EntryFilter{QuestID: id, NoProgress: true}, func(entry store.Entry) error {
		if entry.Kind != store.KindDecision {
			return nil
		}
		switch entry.Type {
		case entryDispatched:
			decision = nil
		case "quest." + StatusRejected, "quest." + StatusCancelled:
			decision = new(store.Decision)
			return json.Unmarshal(entry.Data, decision)
		}
		return nil
	})
	return decision, err
}

// outdated reports that an approval no longer covers what the Quest would do.
func (c *catalog) outdated(q *store.Quest, approval *store.Approval) bool {
	project, removed := c.liveProject(q.Project)
	_, digest, err := c.resolve(q)
	return removed != nil || err != nil || digest != approval.Digest || (approval.StandingTokens > 0 && project.Standing == nil)
}

func (a *App) voidIfOutdated(tx *store.Tx, c *catalog, q *store.Quest) error {
	if len(dueStarts(q)) == 0 || !c.outdated(q, currentApproval(q)) {
		return nil
	}
	return a.endApproval(tx, q, system, endedVoided)
}

func (a *App) voidOutdated(tx *store.Tx, c *catalog) error {
	ids, err := tx.WaitingQuests(waitsToStart...)
	if err != nil {
		return err
	}
	return visitQuests(tx.Reader, ids, func(q *store.Quest) error { return a.voidIfOutdated(tx, c, q) })
}
