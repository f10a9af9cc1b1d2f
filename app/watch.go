package app

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const (
	retryDelay = 5 * time.Second
	// longestNap bounds a timer, which stands still while the machine sleeps.
	longestNap      = 30 * time.Second
	transcriptPause = 50 * time.Millisecond
)

// watcher makes the App react by itself. It polls nothing: it waits on file
// events, on the bridges' locks, and on a timer only while a time is awaited.
type watcher struct {
	files *fsnotify.Watcher
	work  background

	mu       sync.Mutex
	inboxes  map[string]string           // Harness by path.
	bridges  map[string]store.AttemptRef // By dispatch folder.
	prepared map[int64]bool              // By project.
	timer    *time.Timer
	wakeTime time.Time
}

// Watch makes the App catch up, and from then on sync and dispatch by itself.
func (a *App) Watch() error {
	files, err := fsnotify.NewWatcher()
	if err := errors.Join(err, os.MkdirAll(a.Home.Path("inbox"), 0o700)); err != nil {
		return err
	}
	w := &watcher{files: files, bridges: map[string]store.AttemptRef{}, prepared: map[int64]bool{}}
	a.watcher.Store(w)
	w.work.start("files", func() { a.followFiles(w) })
	a.watchInboxes()
	a.reschedule()
	w.work.start("keys", func() {
		// A key that was stored from another data folder must be masked here too.
		for _, h := range a.catalog.Load().harnesses {
			if _, state := a.findKey(h); state.Problem != nil && state.Problem.Code != string(protocol.ReasonKeyMissing) {
				return
			}
		}
	})
	return nil
}

func (w *watcher) stop() error {
	err := w.files.Close()
	w.work.stop()
	return err
}

func (a *App) followFiles(w *watcher) {
	for {
		select {
		case event, open := <-w.files.Events:
			if !open {
				return
			}
			w.mu.Lock()
			harness, isInbox := w.inboxes[event.Name]
			ref, isBridge := w.bridges[filepath.Dir(event.Name)]
			w.mu.Unlock()
			if isInbox {
				a.syncSoon(w, harness)
			} else if isBridge && filepath.Base(event.Name) == protocol.TranscriptFile {
				w.work.start(event.Name, func() {
					a.feed.notify(Notice{NoticeTranscript, ref})
					time.Sleep(transcriptPause)
				})
			}
		case _, open := <-w.files.Errors:
			if !open {
				return
			}
			// Events were lost.
			a.watchInboxes()
		}
	}
}

func (a *App) syncSoon(w *watcher, harness string) {
	w.work.start("sync "+harness, func() {
		if err := a.syncInbox(harness); err != nil {
			a.warn("reading the Inbox of "+harness, err)
			time.AfterFunc(retryDelay, func() { a.syncSoon(w, harness) })
		}
	})
}

// watchInboxes watches each Inbox's folder, since the file itself may be
// replaced, and reads what came before the watch.
func (a *App) watchInboxes() {
	w := a.watcher.Load()
	if w == nil {
		return
	}
	inboxes := map[string]string{}
	for _, h := range a.catalog.Load().harnesses {
		for _, path := range []string{filepath.Join(resolved(filepath.Dir(h.inbox)), filepath.Base(h.inbox)), resolved(h.inbox)} {
			inboxes[path] = h.Harness
			a.warn("watching "+path, w.files.Add(filepath.Dir(path)))
		}
	}
	w.mu.Lock()
	w.inboxes = inboxes
	w.mu.Unlock()
	for _, h := range a.catalog.Load().harnesses {
		a.syncSoon(w, h.Harness)
	}
}

// watchBridge has the scheduler look again as soon as a bridge ends.
func (a *App) watchBridge(ref store.AttemptRef, dir string) {
	w := a.watcher.Load()
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, watched := w.bridges[dir]; watched {
		return
	}
	w.bridges[dir] = ref
	a.warn("watching "+dir, w.files.Add(dir))
	// Nothing can interrupt the wait for a lock, so Close does not wait for this.
	go func() {
		if lock, err := protocol.LockDispatch(dir, true); err == nil {
			lock.Close()
		}
		w.mu.Lock()
		delete(w.bridges, dir)
		_ = w.files.Remove(dir)
		w.mu.Unlock()
		a.reschedule()
	}()
}

func (w *watcher) watches(ref store.AttemptRef) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watched := range w.bridges {
		if watched == ref {
			return true
		}
	}
	return false
}

// reschedule has the scheduler go over everything that waits, soon.
func (a *App) reschedule() {
	w := a.watcher.Load()
	if w == nil {
		return
	}
	w.work.start("schedule", func() {
		if err := a.advance(); err != nil {
			a.warn("scheduling", err)
			a.wakeAt(a.Now().Add(retryDelay))
		}
		w.work.start("sweep", func() { a.warn("removing a workspace", a.sweep()) })
	})
}

// rescheduleDependants is for a change that matters only to Quests with prerequisites.
func (a *App) rescheduleDependants() {
	if w := a.watcher.Load(); w != nil {
		w.work.start("dependants", func() {
			ids, err := a.db.WaitingQuests(waitPrerequisite, waitPrerequisiteStopped)
			for _, id := range ids {
				err = errors.Join(err, a.advanceOne(id, ""))
			}
			a.warn("scheduling", err)
		})
	}
}

// wakeAt has the scheduler look again at that time, or sooner.
func (a *App) wakeAt(at time.Time) {
	w := a.watcher.Load()
	nap := min(at.Sub(a.Now()), longestNap)
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		if time.Until(w.wakeTime) <= nap {
			return
		}
		w.timer.Stop()
	}
	w.wakeTime = time.Now().Add(nap)
	w.timer = time.AfterFunc(nap, func() {
		w.mu.Lock()
		w.timer = nil
		w.mu.Unlock()
		a.reschedule()
	})
}

// prepare has a spare clone made while a Quest waits for its approval.
func (a *App) prepare(q *store.Quest) {
	w, c := a.watcher.Load(), a.catalog.Load()
	if h, err := c.harness(q.Harness); w == nil || q.Status != StatusAwaitingApproval || err != nil || h.outside() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.prepared[q.ProjectID] {
		return
	}
	w.prepared[q.ProjectID] = true
	terms, _, _ := c.resolve(q)
	w.work.start("prepare "+q.Project, func() {
		// With no spare the attempt clones for itself, and reports any fault.
		_, _ = runJob(a.closing, a, protocol.Prepare, protocol.PrepareRequest{ProjectID: q.ProjectID, Repository: terms.Repository}, nil)
	})
}

func (a *App) spareTaken(projectID int64) {
	if w := a.watcher.Load(); w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.prepared, projectID)
	}
}
