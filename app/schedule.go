package app

import (
	"errors"
	"slices"
	"sync"
	"time"

	"kaiwu/store"
)

// scheduler decides, one Quest at a time, what starts now.
type scheduler struct {
	turn sync.Mutex
	// launched holds the dispatches whose bridge this process has started.
	launched sync.Map
}

// CatchUp does all that is due: it reads the Inboxes, picks up or ends the
// attempts that an earlier process left, and starts what can start.
func (a *App) CatchUp() error {
	for _, h := range a.catalog.Load().harnesses {
		a.warn("reading the Inbox of "+h.Harness, a.syncInbox(h.Harness))
	}
	return errors.Join(a.advance(), a.sweep())
}

// Pending reports work that needs a process to stay and watch over it.
func (a *App) Pending() (bool, error) {
	if pending, err := a.underWay(); err != nil || pending || a.watcher.Load() == nil {
		return pending, err
	}
	// What has only just ended may let others start, and the watcher may not have looked yet.
	a.warn("scheduling", a.advance())
	return a.underWay()
}

func (a *App) underWay() (bool, error) {
	// No Quest may go from waiting to running between the two looks.
	a.scheduler.turn.Lock()
	defer a.scheduler.turn.Unlock()
	attempts, err := a.db.SupervisedAttempts()
	if err != nil || len(attempts) > 0 {
		return true, err
	}
	waiting, err := a.db.WaitingQuests(waitReady, waitSlot, waitStartTime, waitDelivery)
	return len(waiting) > 0, err
}

// advance goes over everything that waits.
func (a *App) advance() error {
	err := errors.Join(a.finishDeliveries(), a.supervise(), a.retryStanding())
	waiting, listed := a.db.WaitingQuests(waitsToStart...)
	for _, id := range waiting {
		if a.closing.Err() != nil {
			break
		}
		err = errors.Join(err, a.advanceOne(id, ""))
	}
	return errors.Join(err, listed)
}

func (a *App) advanceAndView(id int64) (*Quest, error) {
	a.warn("dispatching", a.advanceOne(id, ""))
	return a.Quest(id)
}

// advanceOne starts the Quest's due attempts, or notes why they wait. tip is
// its branch's commit, if the caller has only just looked it up.
func (a *App) advanceOne(id int64, tip string) (err error) {
	a.scheduler.turn.Lock()
	defer a.scheduler.turn.Unlock()
	for again := true; again && err == nil; {
		again, err = a.step(id, tip)
	}
	if err != nil {
		a.wakeAt(a.Now().Add(retryDelay))
	}
	return err
}

// step makes one move, and reports whether there may be another.
func (a *App) step(id int64, tip string) (bool, error) {
	q, err := a.db.Quest(id)
	if err != nil || len(dueStarts(q)) == 0 {
		return false, err
	}
	approval := currentApproval(q)
	if lapse := a.lapse(q); lapse != "" {
		return false, a.changeWaiting(q, func(tx *store.Tx, q *store.Quest) error { return a.endApproval(tx, q, system, lapse) })
	}
	base, waiting, err := a.prerequisites(approval)
	if err != nil {
		return false, err
	}
	if a.Now().Before(approval.StartAt) {
		waiting = &store.Waiting{Code: waitStartTime, Message: "It starts at " + approval.StartAt.Format(time.RFC3339) + "."}
		a.wakeAt(approval.StartAt)
	}
	if waiting == nil {
		next, err := a.withSlot(approval, dueStarts(q))
		if err != nil {
			return false, err
		} else if next != nil {
			return true, a.dispatch(q, *next, base, tip)
		}
		waiting = &store.Waiting{Code: waitSlot, Message: "It waits for a free slot."}
	}
	if !approval.ExpiresAt.IsZero() && len(attemptsOf(q, approval)) == 0 {
		a.wakeAt(approval.ExpiresAt)
	}
	if q.Waiting != nil && *q.Waiting == *waiting {
		return false, nil
	}
	return false, a.changeWaiting(q, func(tx *store.Tx, q *store.Quest) error {
		q.Waiting = waiting
		return a.commit(tx, q, system, "quest.waiting", 0, waiting)
	})
}

// lapse says how an approval with attempts due has ended, if it has.
func (a *App) lapse(q *store.Quest) string {
	approval := currentApproval(q)
	switch {
	case a.catalog.Load().outdated(q, approval):
		return endedVoided
	case !approval.ExpiresAt.IsZero() && !a.Now().Before(approval.ExpiresAt) && len(attemptsOf(q, approval)) == 0:
		return endedExpired
	}
	return ""
}

// changeWaiting runs change unless a person has acted on the Quest since seen was read.
func (a *App) changeWaiting(seen *store.Quest, change func(*store.Tx, *store.Quest) error) error {
	return a.changeQuest(seen.ID, func(tx *store.Tx, q *store.Quest) error {
		if len(dueStarts(q)) == 0 || currentApproval(q).ID != currentApproval(seen).ID {
			return nil
		}
		return change(tx, q)
	})
}

// withSlot returns the first start that need not queue. An outside bridge takes no slot.
func (a *App) withSlot(approval *store.Approval, due []start) (*start, error) {
	running, err := a.db.SupervisedAttempts()
	free := len(running) < a.Settings().MaxParallel
	i := slices.IndexFunc(due, func(s start) bool { return free || isOutside(approval.Terms.Targets[s.target]) })
	if err != nil || i < 0 {
		return nil, err
	}
	return &due[i], nil
}
