package app

import (
	"slices"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// The statuses of a Quest.
const (
	StatusDraft                = "draft"
	StatusAwaitingApproval     = "awaiting_approval"
	StatusApproved             = "approved"
	StatusQueued               = "queued"
	StatusRunning              = "running"
	StatusAwaitingConfirmation = "awaiting_result_confirmation"
	StatusCompleted            = "completed"
	StatusRejected             = "rejected"
	StatusFailed               = "failed"
	StatusCancelled            = "cancelled"
)

// Statuses lists them in the order of a Quest's life.
var Statuses = []string{
	StatusDraft, StatusAwaitingApproval, StatusApproved, StatusQueued, StatusRunning,
	StatusAwaitingConfirmation, StatusCompleted, StatusRejected, StatusFailed, StatusCancelled,
}

// The reasons for which a Quest waits.
const (
	waitReady               = "ready"
	waitSlot                = "slot"
	waitStartTime           = "start_time"
	waitPrerequisite        = "prerequisite"
	waitPrerequisiteStopped = "prerequisite_stopped"
	waitStale               = "stale"
	waitDelivery            = "delivery"
)

// waitsToStart are the reasons that a Quest with an attempt due can have.
var waitsToStart = []string{waitReady, waitSlot, waitStartTime, waitPrerequisite, waitPrerequisiteStopped}

// deriveStatus is the one place that decides a Quest's status. No event can
// make it completed: only a person's Decision does.
func deriveStatus(q *store.Quest) string {
	approval := currentApproval(q)
	attempts := attemptsOf(q, approval)
	has := func(status string) bool {
		return slices.ContainsFunc(attempts, func(at *store.Attempt) bool { return at.Status == status })
	}
	switch {
	case q.Decision != nil:
		return q.Decision.Status
	case approval == nil && q.Draft:
		return StatusDraft
	case approval == nil:
		return StatusAwaitingApproval
	case has(protocol.StatusRunning):
		return StatusRunning
	case has(protocol.StatusQueued):
		return StatusQueued
	case len(dueStarts(q)) > 0:
		return StatusApproved
	case has(protocol.StatusCompleted):
		return StatusAwaitingConfirmation
	case has(protocol.StatusFailed):
		return StatusFailed
	}
	return StatusCancelled
}

// currentApproval returns the latest approval, passing over those that ended
// before they started anything.
func currentApproval(q *store.Quest) *store.Approval {
	for _, approval := range slices.Backward(q.Approvals) {
		if approval.Ended == "" || len(attemptsOf(q, approval)) > 0 {
			return approval
		}
	}
	return nil
}

func attemptsOf(q *store.Quest, approval *store.Approval) []*store.Attempt {
	var attempts []*store.Attempt
	for _, attempt := range q.Attempts {
		if approval != nil && attempt.ApprovalID == approval.ID {
			attempts = append(attempts, attempt)
		}
	}
	return attempts
}

func approvalOf(q *store.Quest, attempt *store.Attempt) *store.Approval {
	return q.Approvals[slices.IndexFunc(q.Approvals, func(approval *store.Approval) bool { return approval.ID == attempt.ApprovalID })]
}

// start is an attempt that an approval grants and that has not been made yet.
type start struct {
	target      int
	repairs     *store.Attempt
	tokenBudget int64
}

// dueStarts returns the first attempt of each target that has had none, and a
// repair round for each whose checks failed.
func dueStarts(q *store.Quest) []start {
	approval := currentApproval(q)
	if approval == nil || approval.Ended != "" || q.Decision != nil {
		return nil
	}
	attempts := attemptsOf(q, approval)
	// A cancel reaches the bridge first, and its event may outrun the decision.
	if slices.ContainsFunc(attempts, func(at *store.Attempt) bool { return at.Status == protocol.StatusCancelled }) {
		return nil
	}
	var due []start
	for target := range approval.Terms.Targets {
		next := start{target: target, tokenBudget: approval.Terms.TokenBudget}
		if approval.StandingTokens > 0 {
			next.tokenBudget = approval.StandingTokens
		}
		for _, attempt := range attempts {
			if attempt.Target == target {
				next.repairs = attempt
				next.tokenBudget -= attempt.Usage.TotalTokens
			}
		}
		if last := next.repairs; last == nil || (last.Status == protocol.StatusCompleted && len(last.FailedChecks()) > 0 &&
			last.RepairRound < approval.RepairRounds && next.tokenBudget > 0) {
			due = append(due, next)
		}
	}
	return due
}

// settle brings the derived fields in line with the rest.
func settle(q *store.Quest) {
	q.Status = deriveStatus(q)
	switch {
	case q.Accepting != nil:
		q.Waiting = &store.Waiting{Code: waitDelivery, Message: "Its result is being delivered."}
	case len(dueStarts(q)) == 0:
		q.Waiting = nil
	case q.Waiting == nil:
		q.Waiting = &store.Waiting{Code: waitReady, Message: "It is about to start."}
	}
}

// requireStatus refuses an action that the Quest's status does not allow.
func requireStatus(q *store.Quest, action string, allowed ...string) error {
	if q.Accepting != nil {
		return refuse(Conflict, "wrong_state", "Quest %d cannot be %s while its result is being delivered.", q.ID, action)
	}
	if slices.Contains(allowed, q.Status) {
		return nil
	}
	return refuse(Conflict, "wrong_state", "Quest %d is %s, so it cannot be %s.", q.ID, q.Status, action).fix("%s", map[string]string{
		StatusDraft:                "Finish the draft first: edit it with draft set to false.",
		StatusAwaitingApproval:     "It needs a person's approval first.",
		StatusApproved:             "It waits to start. You can withdraw the approval, or cancel it.",
		StatusQueued:               "Wait for it, or cancel it.",
		StatusRunning:              "Wait for it, or cancel it.",
		StatusAwaitingConfirmation: "Accept it, reject it, or retry it.",
		StatusCompleted:            "Create a new Quest for further work.",
		StatusRejected:             "Retry it to run it again.",
		StatusFailed:               "Retry it to run it again.",
		StatusCancelled:            "Retry it to run it again.",
	}[q.Status])
}
