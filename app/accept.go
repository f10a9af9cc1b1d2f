package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// deliveryTries covers a delivery job that is killed, which the next one completes.
const deliveryTries = 3

// After a retry that failed, an earlier result is still there to accept.
var acceptable = []string{StatusAwaitingConfirmation, StatusFailed}

// Acceptance is a person's choice of one attempt's result.
type Acceptance struct {
	Attempt            int    `json:"attempt" minimum:"1"`
	Deliver            string `json:"deliver,omitempty" enum:"merge,branch" doc:"The default is merge."`
	AcceptFailedChecks bool   `json:"accept_failed_checks,omitzero" doc:"Needed, and recorded, when a check failed."`
	CriteriaMet        []int  `json:"criteria_met,omitempty" doc:"Indexes into the acceptance criteria, for the record."`
}

// Accept completes a Quest, and brings its result into the repository.
//
// The intent is durable before the repository is touched, and the delivery can
// be repeated, so after a crash the next start finishes what this one began.
func (a *App) Accept(by Caller, id int64, choice Acceptance) (*Quest, error) {
	a.delivering.Lock()
	defer a.delivering.Unlock()
	err := a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
		// Asking again finishes a delivery that was cut short.
		if q.Accepting != nil && q.Accepting.Attempt == choice.Attempt {
			return nil
		}
		decision, err := a.checkAcceptance(tx.Reader, q, choice)
		if err != nil {
			return err
		}
		decision.By = by.Actor
		if resultLayer(q.Attempts[choice.Attempt-1]) == nil {
			return a.decide(tx, q, decision)
		}
		decision.Deliver = cmp.Or(choice.Deliver, protocol.DeliverMerge)
		q.Accepting = &decision
		return a.commit(tx, q, by.Actor, "delivery.started", choice.Attempt, decision)
	})
	if err == nil {
		// The scheduler keeps trying a delivery that is left unfinished.
		if err = a.deliver(id); err != nil {
			a.reschedule()
		}
	}
	if err != nil {
		return nil, err
	}
	return a.Quest(id)
}

func (a *App) checkAcceptance(r store.Reader, q *store.Quest, choice Acceptance) (store.Decision, error) {
	decision := store.Decision{Status: StatusCompleted, At: a.now(), Attempt: choice.Attempt, CriteriaMet: choice.CriteriaMet}
	if err := requireStatus(q, "accepted", acceptable...); err != nil {
		return decision, err
	}
	attempt, err := attemptOf(q, choice.Attempt)
	if err != nil {
		return decision, err
	}
	if attempt.Status != protocol.StatusCompleted {
		return decision, refuse(Conflict, "wrong_state", "Attempt %d is %s, so it cannot be accepted.", attempt.Number, attempt.Status).
			fix("Retry the Quest. The retry can continue from this attempt.")
	}
	criteria := len(approvalOf(q, attempt).Brief.AcceptanceCriteria)
	if slices.ContainsFunc(choice.CriteriaMet, func(i int) bool { return i < 0 || i >= criteria }) {
		return decision, invalid("criteria_met: the attempt has %d criteria, counted from 0.", criteria)
	}
	for _, check := range attempt.FailedChecks() {
		decision.FailedChecks = append(decision.FailedChecks, a.Mask(check.Command))
	}
	if len(decision.FailedChecks) > 0 && !choice.AcceptFailedChecks {
		return decision, refuse(Conflict, "checks_failed", "Checks of attempt %d failed: %s.", attempt.Number, strings.Join(decision.FailedChecks, "; ")).
			fix("Retry it, or accept it all the same with accept_failed_checks (--accept-failed-checks), which is recorded.")
	}
	blocked, err := stackBlocks(r, attempt)
	if blocked != nil {
		err = refuse(Conflict, blocked.Code, "%s", blocked.Message).fix("Accept a stack in order, or retry this Quest afresh.")
	}
	return decision, err
}

// resultLayer returns an attempt's change, or nil if it has none.
func resultLayer(attempt *store.Attempt) *protocol.Layer {
	for _, file := range attempt.Files {
		if change := attempt.Change; file.Name == protocol.BundleFile && change != nil && change.Tree != change.BaseTree {
			bundle := filepath.Join(protocol.Home("").Outbox(attempt.Harness), attempt.DispatchID, file.Name)
			return &protocol.Layer{Bundle: bundle, SHA256: file.SHA256, BaseTree: change.BaseTree, Tree: change.Tree}
		}
	}
	return nil
}

// deliver carries out a recorded intent, if the Quest has one. The caller holds a.delivering.
func (a *App) deliver(id int64) error {
	q, err := a.db.Quest(id)
	if err != nil || q.Accepting == nil {
		return err
	}
	request, err := a.deliveryOf(q)
	if err != nil {
		return err
	}
	var delivery protocol.Delivery
	var problem *protocol.Problem
	for range deliveryTries {
		// No caller's context: once begun, a delivery is not interrupted.
		delivery, err = runJob(context.Background(), a, protocol.Deliver, request, nil)
		if found, ok := errors.AsType[*protocol.Problem](err); ok && found.Code != protocol.ProblemUnfinished {
			problem = found
		}
		if err == nil || problem != nil {
			break
		}
	}
	if err != nil && problem == nil {
		return err
	}
	recorded := a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
		decision := *q.Accepting
		if problem != nil {
			q.Accepting = nil
			return a.commit(tx, q, system, "delivery.refused", decision.Attempt, problem)
		}
		decision.Delivery = &delivery
		return a.decide(tx, q, decision)
	})
	return firstError(recorded, refusal(Conflict, err))
}

func (a *App) deliveryOf(q *store.Quest) (protocol.DeliverRequest, error) {
	attempt := q.Attempts[q.Accepting.Attempt-1]
	approval := approvalOf(q, attempt)
	request := protocol.DeliverRequest{
		Repository: approval.Terms.Repository, Deliver: q.Accepting.Deliver, BaseCommit: attempt.BaseCommit, Result: *resultLayer(attempt),
		Title: approval.Brief.Title, QuestID: q.ID, Attempt: attempt.Number, DispatchID: attempt.DispatchID, Approver: approval.Approver,
	}
	for _, ref := range attempt.StackedOn {
		prerequisite, err := a.db.Quest(ref.QuestID)
		if err != nil {
			return request, err
		}
		request.Stack = append(request.Stack, *resultLayer(prerequisite.Attempts[ref.Attempt-1]))
	}
	return request, nil
}

// finishDeliveries completes those that a crash cut short.
func (a *App) finishDeliveries() error {
	ids, err := a.db.WaitingQuests(waitDelivery)
	for _, id := range ids {
		a.delivering.Lock()
		failure := a.deliver(id)
		a.delivering.Unlock()
		// A refusal is in the Quest's timeline.
		if _, refused := errors.AsType[*Error](failure); !refused {
			err = errors.Join(err, failure)
		}
	}
	return err
}
