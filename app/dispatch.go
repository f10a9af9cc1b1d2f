package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const (
	entryDispatched = "attempt.dispatched"
	// repairOutputBytes is how much of a failed check's end the next round is told.
	repairOutputBytes = 8 << 10
)

// dispatchRecord is the audit's copy of what was sent. An outside bridge may
// move or remove the folder, so the record does not depend on it.
type dispatchRecord struct {
	store.Dispatch
	Quest    string `json:"quest_json"`
	Approval string `json:"approval_json"`
	// Unsent marks one that failed before it reached the Outbox.
	Unsent bool `json:"unsent,omitzero"`
}

func isOutside(target protocol.Target) bool { return target.Driver == protocol.DriverJSONL }

func (a *App) dispatchDir(q *store.Quest, attempt *store.Attempt) string {
	return filepath.Join(a.outbox(approvalOf(q, attempt).Terms.Targets[attempt.Target]), attempt.DispatchID)
}

// dispatch makes one attempt. Its folder is staged, then recorded, then moved
// into the Outbox, so that no crash leaves one there that the record lacks.
func (a *App) dispatch(seen *store.Quest, next start, base stack, tip string) error {
	approval := currentApproval(seen)
	attempt, run := a.planAttempt(seen, approval, next, base)
	var fault error
	if run.BaseCommit = tip; tip == "" || len(approval.Terms.DependsOn) > 0 {
		var found protocol.Inspection
		if found, fault = a.inspectRepository(a.closing, approval.Terms.Repository, false); a.closing.Err() != nil {
			return a.closing.Err()
		}
		run.BaseCommit = found.Commit
	}
	attempt.BaseCommit = run.BaseCommit
	record, err := a.sign(seen, approval, attempt, run)
	if err != nil {
		return err
	}
	dir := a.dispatchDir(seen, attempt)
	// A key may have been stored since the approval.
	if fault = firstError(fault, a.refuseSecrets([]byte(record.Quest+record.Approval))); fault == nil {
		fault = stage(dir, record)
	}
	record.Unsent = fault != nil
	recorded := false
	var unpublished error
	err = a.changeWaiting(seen, func(tx *store.Tx, q *store.Quest) error {
		if a.lapse(q) != "" {
			return nil
		}
		q.Attempts, recorded = append(q.Attempts, attempt), true
		if err := tx.SaveAttempt(q, attempt); err != nil {
			return err
		}
		if err := a.commit(tx, q, system, entryDispatched, attempt.Number, record); err != nil {
			return err
		}
		if fault == nil {
			// Before the next transaction, so that no cancel comes between record and Outbox.
			tx.AfterCommit(func() { unpublished = publish(dir) })
			return nil
		}
		explained := Explain(fault)
		return a.endAttempt(tx, q, attempt, &protocol.Failure{Reason: protocol.ReasonSetupFailed, Message: explained.Message, Remedy: explained.Remedy}, nil)
	})
	if err != nil || !recorded || fault != nil {
		unstage(dir)
		return err
	}
	return errors.Join(unpublished, a.superviseQuest(seen.ID))
}

func (a *App) planAttempt(q *store.Quest, approval *store.Approval, next start, base stack) (*store.Attempt, protocol.Run) {
	run := protocol.Run{Target: approval.Terms.Targets[next.target], Stack: base.layers, Feedback: approval.Feedback, TokenBudget: next.tokenBudget}
	dispatch := store.Dispatch{
		Number: len(q.Attempts) + 1, DispatchID: uuid.Must(uuid.NewV7()).String(), ApprovalID: approval.ID, Target: next.target,
		Harness: run.Target.Harness, Model: run.Target.Model, SelfReported: isOutside(run.Target),
		StackedOn: base.attempts, ContinuedOn: approval.ContinueFrom, QueuedAt: a.now(),
	}
	if next.repairs != nil {
		dispatch.ContinuedOn, dispatch.RepairRound = next.repairs.Number, next.repairs.RepairRound+1
		run.Feedback = strings.TrimSpace(run.Feedback + "\n\n" + a.failedChecksReport(q, next.repairs))
	}
	if dispatch.ContinuedOn != 0 {
		run.Resume = resultLayer(q.Attempts[dispatch.ContinuedOn-1])
	}
	dispatch.Feedback = run.Feedback
	return &store.Attempt{Dispatch: dispatch, Outcome: store.Outcome{Status: protocol.StatusQueued}}, run
}

func (a *App) failedChecksReport(q *store.Quest, attempt *store.Attempt) string {
	var report strings.Builder
	report.WriteString("These checks failed on your last result. Make them pass.")
	for _, check := range attempt.FailedChecks() {
		// A log that is gone leaves the command and its exit code, which still help.
		output, _ := os.ReadFile(filepath.Join(a.dispatchDir(q, attempt), filepath.Base(check.Log)))
		tail := strings.ToValidUTF8(string(output[max(0, len(output)-repairOutputBytes):]), "")
		fmt.Fprintf(&report, "\n\n$ %s\n(exit code %d)\n%s", check.Command, check.ExitCode, strings.TrimSpace(strings.ReplaceAll(tail, "\x00", "")))
	}
	return report.String()
}

func (a *App) sign(q *store.Quest, approval *store.Approval, attempt *store.Attempt, run protocol.Run) (dispatchRecord, error) {
	record := dispatchRecord{Dispatch: attempt.Dispatch}
	project, err := a.catalog.Load().project(q.Project)
	if err != nil {
		return record, err
	}
	envelope, err := json.Marshal(protocol.Envelope{
		Schema: protocol.QuestSchema, ID: attempt.DispatchID, QuestID: q.ID, Attempt: attempt.Number, Brief: approval.Brief,
		Project:   &protocol.EnvelopeProject{ID: project.ID, Name: project.Name, Slug: project.Slug},
		Approval:  protocol.EnvelopeApproval{Status: "approved", ApprovedAt: protocol.Time{Time: approval.ApprovedAt}},
		CreatedAt: protocol.Time{Time: attempt.QueuedAt},
	}, jsontext.WithIndent("  "))
	if err != nil {
		return record, err
	}
	record.Quest = string(envelope) + "\n"
	proof, err := protocol.Sign(protocol.Approval{
		Schema: protocol.ApprovalSchema, DispatchID: attempt.DispatchID, ApprovalID: approval.ID,
		Approver: protocol.Actor{Name: approval.Approver, Channel: approval.Channel}, ApprovedAt: approval.ApprovedAt,
		Digest: approval.Digest, QuestSHA256: protocol.Hash([]byte(record.Quest)), Terms: approval.Terms, Run: run,
	}, a.key)
	record.Approval = string(proof) + "\n"
	return record, err
}

// stagingFolder lies in the Outbox, so that a rename can publish from it, and
// one level deeper than any bridge looks.
const stagingFolder = ".staging"

func stagedDir(dir string) string {
	return filepath.Join(filepath.Dir(dir), stagingFolder, filepath.Base(dir))
}

func stage(dir string, record dispatchRecord) error {
	staged := stagedDir(dir)
	status, err := protocol.EncodeStatus(record.DispatchID, protocol.StatusQueued)
	if err := errors.Join(err, os.MkdirAll(staged, 0o700)); err != nil {
		return err
	}
	for name, content := range map[string]string{protocol.QuestFile: record.Quest, protocol.ApprovalFile: record.Approval, protocol.StatusFile: string(status)} {
		path := filepath.Join(staged, name)
		if err := firstError(os.WriteFile(path, []byte(content), 0o600), protocol.Flush(path)); err != nil {
			return err
		}
	}
	return firstError(protocol.Flush(staged), protocol.Flush(filepath.Dir(staged)), protocol.Flush(filepath.Dir(dir)))
}

// publish moves a staged folder into its Outbox, if it is still staged.
func publish(dir string) error {
	if !protocol.Exists(stagedDir(dir)) {
		return nil
	}
	if err := os.Rename(stagedDir(dir), dir); err != nil {
		return err
	}
	unstage(dir)
	return protocol.Flush(filepath.Dir(dir))
}

// unstage removes only the files that KAIWU wrote there, and then-empty folders.
func unstage(dir string) {
	staged := stagedDir(dir)
	for _, name := range []string{protocol.QuestFile, protocol.ApprovalFile, protocol.StatusFile, protocol.CancelFile, ".", ".."} {
		_ = os.Remove(filepath.Join(staged, name))
	}
}
