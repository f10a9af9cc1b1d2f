package app

import (
	"fmt"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// checkPrerequisites refuses a Quest that depends on a missing one, or on itself.
func checkPrerequisites(r store.Reader, q *store.Quest) error {
	seen := map[int64]bool{}
	var follow func(ids []int64, trail []string) error
	follow = func(ids []int64, trail []string) error {
		for _, id := range ids {
			trail := append(slices.Clip(trail), fmt.Sprint(id))
			if id == q.ID && q.ID != 0 {
				return refuse(Invalid, "cycle", "depends_on: it makes a cycle: %s.", strings.Join(trail, " → "))
			}
			if seen[id] {
				continue
			}
			seen[id] = true
			prerequisite, err := loadQuest(r, id)
			if err != nil {
				return asInvalid("depends_on", err)
			}
			// Nothing depends on a new Quest yet, so it closes no cycle.
			if q.ID != 0 {
				if err := follow(prerequisite.DependsOn, trail); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return follow(q.DependsOn, []string{fmt.Sprint(q.ID)})
}

// stack is the prerequisites' results that an attempt's branch lacks, each
// after those that it was built on.
type stack struct {
	attempts []store.AttemptRef
	layers   []protocol.Layer
}

// prerequisites returns what the approval's attempts must start on, or why
// they cannot start yet.
func (a *App) prerequisites(approval *store.Approval) (stack, *store.Waiting, error) {
	var base stack
	for _, id := range approval.Terms.DependsOn {
		prerequisite, err := a.db.Quest(id)
		if err != nil {
			return base, nil, err
		}
		attempt := usableResult(prerequisite, approval.Stack)
		if attempt == nil {
			return base, waitFor(prerequisite, approval.Stack), nil
		}
		if prerequisite.Status != StatusCompleted {
			if blocked, err := stackBlocks(a.db.Reader, attempt); err != nil || (blocked != nil && blocked.Code == waitStale) {
				return base, &store.Waiting{Code: waitPrerequisiteStopped, QuestID: id, Message: fmt.Sprintf("The result of Quest %d is stale.", id)}, err
			}
		}
		refs := append(slices.Clone(attempt.StackedOn), store.AttemptRef{QuestID: id, Attempt: attempt.Number})
		if err := a.addLayers(&base, approval.Terms.Repository, refs); err != nil {
			return base, nil, err
		}
	}
	return base, nil, nil
}

// usableResult returns the accepted attempt or, for a stack, the one result
// whose checks passed. Among several, the choice is a person's.
func usableResult(q *store.Quest, unaccepted bool) *store.Attempt {
	if q.Status == StatusCompleted {
		return q.Attempts[q.Decision.Attempt-1]
	}
	if !unaccepted || q.Status != StatusAwaitingConfirmation {
		return nil
	}
	passed := slices.DeleteFunc(attemptsOf(q, currentApproval(q)), func(at *store.Attempt) bool {
		return at.Status != protocol.StatusCompleted || at.SelfReported || len(at.FailedChecks()) > 0
	})
	if len(passed) != 1 {
		return nil
	}
	return passed[0]
}

func waitFor(prerequisite *store.Quest, stacked bool) *store.Waiting {
	waiting := &store.Waiting{Code: waitPrerequisite, QuestID: prerequisite.ID}
	waiting.Message = fmt.Sprintf("It waits for Quest %d to be accepted.", prerequisite.ID)
	if stacked && prerequisite.Status != StatusAwaitingConfirmation {
		waiting.Message = fmt.Sprintf("It waits for Quest %d to pass its checks.", prerequisite.ID)
	}
	if slices.Contains([]string{StatusRejected, StatusCancelled, StatusFailed}, prerequisite.Status) {
		waiting.Code, waiting.Message = waitPrerequisiteStopped, fmt.Sprintf("Its prerequisite, Quest %d, is %s.", prerequisite.ID, prerequisite.Status)
	}
	return waiting
}

func (a *App) addLayers(base *stack, repository protocol.Repository, refs []store.AttemptRef) error {
	for _, ref := range refs {
		q, err := a.db.Quest(ref.QuestID)
		if err != nil {
			return err
		}
		attempt := q.Attempts[ref.Attempt-1]
		layer := resultLayer(attempt)
		merged := q.Decision != nil && q.Decision.Delivery != nil && q.Decision.Delivery.Branch == repository.Branch
		if layer != nil && !merged && approvalOf(q, attempt).Terms.Repository.Root == repository.Root && !slices.Contains(base.attempts, ref) {
			base.attempts, base.layers = append(base.attempts, ref), append(base.layers, *layer)
		}
	}
	return nil
}

// stackBlocks says why a stacked result cannot be accepted, or returns nil.
func stackBlocks(r store.Reader, attempt *store.Attempt) (*store.Waiting, error) {
	var blocked *store.Waiting
	for _, ref := range attempt.StackedOn {
		q, err := r.Quest(ref.QuestID)
		switch {
		case err != nil:
			return nil, err
		case q.Decision == nil && blocked == nil:
			blocked = &store.Waiting{Code: waitPrerequisite, QuestID: q.ID}
			blocked.Message = fmt.Sprintf("It builds on attempt %d of Quest %d, which must be accepted first.", ref.Attempt, q.ID)
		case q.Decision != nil && (q.Status != StatusCompleted || q.Decision.Attempt != ref.Attempt):
			message := fmt.Sprintf("Its result is stale: it builds on attempt %d of Quest %d, which is %s without that attempt.", ref.Attempt, q.ID, q.Status)
			return &store.Waiting{Code: waitStale, QuestID: q.ID, Message: message}, nil
		}
	}
	return blocked, nil
}
