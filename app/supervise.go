package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// supervise looks after every unfinished attempt of KAIWU's own bridge.
func (a *App) supervise() error {
	err := a.publishStaged()
	refs, listed := a.db.SupervisedAttempts()
	for _, ref := range refs {
		if w := a.watcher.Load(); w == nil || !w.watches(ref) {
			err = errors.Join(err, a.superviseQuest(ref.QuestID))
		}
	}
	return errors.Join(err, listed)
}

// publishStaged settles the dispatches that a crash left staged.
func (a *App) publishStaged() (err error) {
	a.scheduler.turn.Lock()
	defer a.scheduler.turn.Unlock()
	for _, h := range a.catalog.Load().harnesses {
		staged, _ := os.ReadDir(filepath.Join(a.outbox(h.Target), stagingFolder))
		for _, entry := range staged {
			dir := filepath.Join(a.outbox(h.Target), entry.Name())
			// With the writer's turn held, no cancel comes between the look and the move.
			err = errors.Join(err, a.db.Write(func(tx *store.Tx) error {
				_, attempt, err := findDispatch(tx.Reader, entry.Name())
				if errors.Is(err, store.ErrNotFound) || (err == nil && !attempt.Active()) {
					unstage(dir)
					return nil
				} else if err != nil {
					return err
				}
				return publish(dir)
			}))
		}
	}
	return err
}

func findDispatch(r store.Reader, dispatchID string) (*store.Quest, *store.Attempt, error) {
	ref, err := r.FindDispatch(dispatchID)
	if err != nil {
		return nil, nil, err
	}
	q, err := r.Quest(ref.QuestID)
	if err != nil {
		return nil, nil, err
	}
	return q, q.Attempts[ref.Attempt-1], nil
}

func (a *App) superviseQuest(id int64) error {
	q, err := a.db.Quest(id)
	if err != nil {
		return err
	}
	for _, attempt := range q.Attempts {
		if attempt.Active() && !attempt.SelfReported {
			err = errors.Join(err, a.tend(q, attempt))
		}
	}
	return err
}

// tend starts an attempt's bridge, watches one that is at work, or records
// the end of one that is gone. The dispatch's lock tells which it is.
func (a *App) tend(q *store.Quest, attempt *store.Attempt) error {
	dir := a.dispatchDir(q, attempt)
	lock, err := protocol.LockDispatch(dir, false)
	switch {
	case errors.Is(err, protocol.ErrLocked):
		a.watchBridge(store.AttemptRef{QuestID: q.ID, Attempt: attempt.Number}, dir)
		return nil
	case errors.Is(err, fs.ErrNotExist) && protocol.Exists(stagedDir(dir)):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return a.abandon(q, attempt, &protocol.Failure{Reason: protocol.ReasonInterrupted, Message: "The attempt's folder is gone from the Outbox."})
	case err != nil:
		return err
	}
	defer lock.Close()
	failure := &protocol.Failure{Reason: protocol.ReasonInterrupted, Message: "The bridge ended before the attempt did."}
	known, tried := a.scheduler.launched.Load(attempt.DispatchID)
	if cause, ok := known.(*protocol.Failure); ok {
		failure = cause
	}
	if !tried && attempt.Status == protocol.StatusQueued && !protocol.Exists(a.Home.Claim(attempt.DispatchID)) && !a.cancelled(q, attempt) {
		a.scheduler.launched.Store(attempt.DispatchID, true)
		if failure = a.launch(q, attempt, lock); failure == nil {
			a.watchBridge(store.AttemptRef{QuestID: q.ID, Attempt: attempt.Number}, dir)
			return nil
		}
	}
	if err = a.abandon(q, attempt, failure); store.IsFull(err) {
		// Neither the bridge nor the record could say so, and by the next try there may be room.
		a.scheduler.launched.Store(attempt.DispatchID, &protocol.Failure{
			Reason: protocol.ReasonInterrupted, Message: "The disk was full, and the bridge ended before the attempt did.", Remedy: "Free some space, then retry.",
		})
	}
	return err
}

func (a *App) cancelled(q *store.Quest, attempt *store.Attempt) bool {
	return approvalOf(q, attempt).Ended == endedCancelled || protocol.Exists(filepath.Join(a.dispatchDir(q, attempt), protocol.CancelFile))
}

func (a *App) launch(q *store.Quest, attempt *store.Attempt, lock *os.File) *protocol.Failure {
	var key string
	if approvalOf(q, attempt).Terms.Targets[attempt.Target].BaseURL != protocol.DemoURL {
		h, err := a.catalog.Load().harness(attempt.Harness)
		if err != nil {
			return &protocol.Failure{Reason: protocol.ReasonHarnessFailed, Message: err.Error()}
		}
		var state KeyState
		if key, state = a.findKey(h); state.Problem != nil {
			return &protocol.Failure{Reason: protocol.ReasonKeyMissing, Message: state.Problem.Message, Remedy: state.Problem.Remedy}
		}
	}
	if err := a.startBridge(a.dispatchDir(q, attempt), key, lock); err != nil {
		return &protocol.Failure{Reason: protocol.ReasonHarnessFailed, Message: fmt.Sprintf("The bridge could not be started: %s.", err)}
	}
	a.spareTaken(q.ProjectID)
	return nil
}

// abandon ends an attempt that has no bridge, unless its bridge had the last word.
func (a *App) abandon(q *store.Quest, attempt *store.Attempt, failure *protocol.Failure) error {
	// With the id claimed, nobody can run this dispatch later by hand.
	if err := protocol.ClaimDispatch(a.Home, attempt.DispatchID); !errors.Is(err, protocol.ErrClaimed) {
		a.warn("claiming a dispatch", err)
	}
	if err := a.syncInbox(attempt.Harness); err != nil {
		return err
	}
	q, err := a.db.Quest(q.ID)
	if err != nil || !q.Attempts[attempt.Number-1].Active() {
		return err
	}
	files := leftEvidence(a.dispatchDir(q, attempt))
	return a.changeQuest(q.ID, func(tx *store.Tx, q *store.Quest) error {
		attempt := q.Attempts[attempt.Number-1]
		if !attempt.Active() {
			return nil
		}
		if a.cancelled(q, attempt) {
			failure = nil
		}
		return a.endAttempt(tx, q, attempt, failure, files)
	})
}

// leftEvidence pins the transcript and the logs of a bridge that died, as far as they got.
func leftEvidence(dir string) (files []protocol.File) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.Name() == protocol.TranscriptFile || logName.MatchString(entry.Name()) {
			if file, err := protocol.HashFile(path); err == nil && protocol.Flush(path) == nil {
				files = append(files, file)
			}
		}
	}
	return files
}

// endAttempt records, as an event of KAIWU's own, that an attempt failed or,
// with no failure, was cancelled. Being an event, it survives a replay.
func (a *App) endAttempt(tx *store.Tx, q *store.Quest, attempt *store.Attempt, failure *protocol.Failure, files []protocol.File) error {
	event := &protocol.Event{
		Schema: protocol.EventSchema, ID: system.Name + "-" + attempt.DispatchID + "-ended", ProjectSlug: q.Project, OccurredAt: a.now(),
		Type: protocol.EventCancelled, Status: protocol.StatusCancelled, Title: "Cancelled",
	}
	event.Payload.DispatchID, event.Payload.Files = protocol.Text(attempt.DispatchID), files
	if failure != nil {
		message := strings.ToValidUTF8(a.Mask(failure.Message), "\ufffd")
		event.Type, event.Status, event.Title = protocol.EventFailed, protocol.StatusFailed, shorten(message, protocol.MaxTitleRunes)
		event.Payload.Reason, event.Payload.Error, event.Payload.Remedy = failure.Reason, protocol.Text(message), a.Mask(failure.Remedy)
	}
	data, err := json.Marshal(event)
	if err != nil {
		return err
	}
	if dir := a.dispatchDir(q, attempt); protocol.Exists(dir) {
		tx.AfterCommit(func() { a.warn("writing status.json", protocol.WriteStatus(dir, event.Status)) })
	}
	batch := a.newProjector(tx)
	batch.quests[q.ID] = q
	if _, err := batch.ingest(system.Name, event, data); err != nil {
		return err
	}
	return batch.flush()
}

// sweep removes the work folders that killed bridges left. It does not wait for
// their ends to be recorded, which on a full disk may need the room.
func (a *App) sweep() (err error) {
	folders, _ := os.ReadDir(a.Home.Path("work"))
	for _, folder := range folders {
		q, attempt, unknown := findDispatch(a.db.Reader, folder.Name())
		if unknown != nil || attempt.Active() && !protocol.Exists(a.Home.Claim(attempt.DispatchID)) {
			continue
		}
		lock, busy := protocol.LockDispatch(a.dispatchDir(q, attempt), false)
		if errors.Is(busy, protocol.ErrLocked) {
			continue
		} else if busy == nil {
			lock.Close()
		}
		if protocol.Exists(a.Home.Work(attempt.DispatchID)) {
			err = errors.Join(err, a.discard(a.closing, protocol.DiscardRequest{DispatchID: attempt.DispatchID}))
		}
	}
	return err
}
