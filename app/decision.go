package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// cancelPatience bounds how long Cancel waits to answer with the attempt ended.
const cancelPatience = 3 * time.Second

var cancellable = []string{StatusDraft, StatusAwaitingApproval, StatusApproved, StatusQueued, StatusRunning, StatusFailed}

// Reject declines a Quest, or its result.
func (a *App) Reject(by Caller, id int64, reason string) (*Quest, error) {
	if err := cleanText("reason", &reason, maxItemBytes); err != nil {
		return nil, err
	}
	err := a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
		if err := requireStatus(q, "rejected", StatusDraft, StatusAwaitingApproval, StatusAwaitingConfirmation, StatusFailed); err != nil {
			return err
		}
		return a.decide(tx, q, store.Decision{Status: StatusRejected, By: by.Actor, Reason: reason})
	})
	if err != nil {
		return nil, err
	}
	return a.Quest(id)
}

func (a *App) decide(tx *store.Tx, q *store.Quest, decision store.Decision) error {
	if approval := currentApproval(q); approval != nil && decision.Status == StatusCancelled {
		approval.Ended = endedCancelled
		if err := tx.SaveApproval(q.ID, approval); err != nil {
			return err
		}
	}
	decision.At = a.now()
	q.Decision, q.Accepting = &decision, nil
	tx.AfterCommit(a.rescheduleDependants)
	return a.commit(tx, q, decision.By, "quest."+decision.Status, decision.Attempt, decision)
}

// Cancel stops a Quest. The bridges are told before the database is, so that
// nothing which holds up a write can keep an agent running.
func (a *App) Cancel(ctx context.Context, by Caller, id int64, reason string) (*Quest, error) {
	q, err := loadQuest(a.db.Reader, id)
	if err != nil {
		return nil, err
	}
	err = firstError(requireStatus(q, "cancelled", cancellable...), cleanText("reason", &reason, maxItemBytes), a.refuseSecrets([]byte(reason)))
	if err != nil {
		return nil, err
	}
	decision := store.Decision{Status: StatusCancelled, By: by.Actor, Reason: reason, At: a.now()}
	told, err := a.tellBridges(q, decision)
	a.warn("telling a bridge to stop", err)
	recorded := make(chan error, 1)
	go func() { recorded <- a.recordCancel(id, len(q.Approvals), decision) }()
	patience, stop := context.WithTimeout(ctx, cancelPatience)
	defer stop()
	var giveUp <-chan struct{}
	if told {
		giveUp = patience.Done()
	}
	select {
	case err := <-recorded:
		if err != nil {
			return nil, err
		}
		a.awaitEnd(patience, id)
	case <-giveUp:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return a.Quest(id)
}

// tellBridges leaves the decision in the folder of each unfinished attempt.
// told says that it now survives a crash: adoptCancel would find it.
func (a *App) tellBridges(q *store.Quest, decision store.Decision) (told bool, err error) {
	text, err := store.Encode(decision)
	if err != nil {
		return false, err
	}
	for _, attempt := range q.Attempts {
		if !attempt.Active() {
			continue
		}
		// In this order, a folder that is being published cannot slip between the two.
		for _, dir := range []string{stagedDir(a.dispatchDir(q, attempt)), a.dispatchDir(q, attempt)} {
			path := filepath.Join(dir, protocol.CancelFile)
			// On a full disk the file is still made, and its name is what counts.
			written := createFile(path, text)
			if errors.Is(written, fs.ErrNotExist) {
				continue
			}
			if attempt.SelfReported {
				written = errors.Join(written, protocol.WriteStatus(dir, protocol.StatusCancelled))
			}
			err = errors.Join(err, written, protocol.Flush(dir))
			told = told || !attempt.SelfReported && protocol.Exists(path)
		}
	}
	return told, err
}

// createFile leaves a file that is there as it is, so no reader finds it emptied.
func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// adoptCancel records a cancel that reached a bridge's folder but, by a crash
// or a busy database, not the record. The attempt may have ended otherwise.
func (a *App) adoptCancel(tx *store.Tx, q *store.Quest) error {
	approval := currentApproval(q)
	if q.Decision != nil || q.Accepting != nil || approval.Ended == endedCancelled {
		return nil
	}
	for _, attempt := range attemptsOf(q, approval) {
		// An outside bridge can write its folder, and must not speak for a person.
		if attempt.SelfReported {
			continue
		}
		text, missing := os.ReadFile(filepath.Join(a.dispatchDir(q, attempt), protocol.CancelFile))
		if missing != nil && attempt.Status != protocol.StatusCancelled {
			continue
		}
		var decision store.Decision
		if json.Unmarshal(a.masker().Mask(text), &decision) != nil || decision.Status != StatusCancelled {
			decision = store.Decision{Status: StatusCancelled, By: system}
		}
		return a.applyCancel(tx, q, decision)
	}
	return nil
}

// recordCancel keeps trying while the database is busy. approvals is how many
// the Quest had when the person cancelled, so a later retry is left alone.
func (a *App) recordCancel(id int64, approvals int, decision store.Decision) error {
	for {
		err := a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
			if q.Status == StatusCancelled && q.Decision != nil {
				return nil
			}
			// An attempt may have ended meanwhile, by this cancel or by itself.
			if err := requireStatus(q, "cancelled", append(slices.Clip(cancellable), StatusCancelled, StatusAwaitingConfirmation)...); err != nil {
				return err
			}
			if len(q.Approvals) > approvals {
				return refuse(Conflict, "changed", "Quest %d was approved meanwhile.", id).fix("Cancel it again.")
			}
			return a.applyCancel(tx, q, decision)
		})
		if !store.IsBusy(err) || a.closing.Err() != nil {
			return err
		}
	}
}

// applyCancel also ends the attempts of outside bridges, which KAIWU can only ask to stop.
func (a *App) applyCancel(tx *store.Tx, q *store.Quest, decision store.Decision) error {
	_, err := a.tellBridges(q, decision)
	a.warn("telling a bridge to stop", err)
	if err := a.decide(tx, q, decision); err != nil {
		return err
	}
	for _, attempt := range q.Attempts {
		if attempt.Active() && attempt.SelfReported {
			if err := a.endAttempt(tx, q, attempt, nil, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitEnd returns once no attempt of the Quest is active, or ctx is done.
func (a *App) awaitEnd(ctx context.Context, id int64) {
	for {
		a.warn("supervising", a.superviseQuest(id))
		q, err := a.db.Quest(id)
		if err != nil || !slices.ContainsFunc(q.Attempts, (*store.Attempt).Active) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (a *App) cancelOpenQuests(tx *store.Tx, by Caller, projectID int64) error {
	filter := store.QuestFilter{ProjectID: projectID, Statuses: append(slices.Clip(cancellable), StatusAwaitingConfirmation)}
	return eachQuest(tx.Reader, filter, func(q *store.Quest) error {
		if q.Accepting != nil || slices.ContainsFunc(q.Attempts, (*store.Attempt).Active) {
			return errProjectBusy(q.ID)
		}
		return a.decide(tx, q, store.Decision{Status: StatusCancelled, By: by.Actor, Reason: "The project was removed."})
	})
}
