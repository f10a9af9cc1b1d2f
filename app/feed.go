package app

import (
	"slices"
	"sync"

	"kaiwu/store"
)

// The types of Notice.
const (
	NoticeTranscript = "transcript"
	NoticeProgress   = "progress"
	NoticeRejected   = "rejected"
	NoticeShow       = "show"
)

const (
	recentEntries  = 512
	pendingNotices = 256
)

// Notice is news for whoever listens now. It is not part of the record.
type Notice struct {
	Type string
	Data any
}

// LinesRejected says that a harness has more lines set aside.
type LinesRejected struct {
	Harness string `json:"harness"`
}

// ShowRequest asks the window to come forward.
type ShowRequest struct {
	QuestID int64 `json:"quest_id,omitzero" minimum:"0"`
}

// feed passes committed entries and notices to subscribers. A slow one holds
// up nobody: it is only woken, and catches up from the database.
type feed struct {
	mu          sync.Mutex
	last        int64
	recent      []store.Entry
	subscribers map[*Subscription]struct{}
}

// Subscription follows the record from a point.
type Subscription struct {
	app     *App
	window  bool
	after   int64
	notices []Notice
	wake    chan struct{}
}

func (f *feed) publish(entries []store.Entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last = entries[len(entries)-1].Seq
	if len(entries) >= recentEntries {
		f.recent, entries = nil, entries[len(entries)-recentEntries:]
	} else if len(f.recent) > 2*recentEntries {
		f.recent = slices.Clone(f.recent[len(f.recent)-recentEntries:])
	}
	for _, entry := range entries {
		entry.Data = nil
		f.recent = append(f.recent, entry)
	}
	for subscriber := range f.subscribers {
		subscriber.signal()
	}
}

// notify reports whether a window heard it.
func (f *feed) notify(notice Notice) (window bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for subscriber := range f.subscribers {
		subscriber.notices = append(subscriber.notices[max(0, len(subscriber.notices)-pendingNotices):], notice)
		subscriber.signal()
		window = window || subscriber.window
	}
	return window
}

// ShowWindow asks the window to come forward, and reports whether one is open.
func (a *App) ShowWindow(request ShowRequest) bool { return a.feed.notify(Notice{NoticeShow, request}) }

// Subscribe follows the entries after the given one; a negative number means
// from now on. The caller must Close it.
func (a *App) Subscribe(by Caller, after int64) *Subscription {
	a.feed.mu.Lock()
	defer a.feed.mu.Unlock()
	// A number from the future comes from a record that was since restored.
	if after < 0 || after > a.feed.last {
		after = a.feed.last
	}
	s := &Subscription{app: a, window: by.Channel == ChannelWindow, after: after, wake: make(chan struct{}, 1)}
	if a.feed.subscribers == nil {
		a.feed.subscribers = map[*Subscription]struct{}{}
	}
	a.feed.subscribers[s] = struct{}{}
	s.signal()
	return s
}

func (s *Subscription) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Ready yields when Next may have something.
func (s *Subscription) Ready() <-chan struct{} { return s.wake }

// Position is the last entry that Next has returned, or the one it started after.
func (s *Subscription) Position() int64 { return s.after }

// Next returns what is new, the entries without their data. It does not wait.
func (s *Subscription) Next() (entries []store.Entry, notices []Notice, err error) {
	f := &s.app.feed
	f.mu.Lock()
	notices, s.notices = s.notices, nil
	recent, behind := f.recent, int(f.last-s.after)
	f.mu.Unlock()
	if behind <= len(recent) {
		entries = recent[len(recent)-max(behind, 0):]
	} else if entries, err = s.app.db.Entries(store.EntryFilter{After: s.after, MaxData: -1, Limit: recentEntries}); len(entries) > 0 {
		s.signal()
	}
	if len(entries) > 0 {
		s.after = entries[len(entries)-1].Seq
	}
	return entries, notices, err
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.app.feed.mu.Lock()
	defer s.app.feed.mu.Unlock()
	delete(s.app.feed.subscribers, s)
}
