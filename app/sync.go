package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// A batch is one transaction. These bound its memory and how long other writers wait.
const (
	batchLines   = 2000
	batchBytes   = 4 << 20
	excerptBytes = 1024
)

// inboxReader lets one sync at a time read an Inbox.
type inboxReader struct {
	turn  sync.Mutex
	fault atomic.Pointer[string]
}

func (a *App) inboxReader(harness string) *inboxReader {
	stored, _ := a.inboxes.LoadOrStore(harness, &inboxReader{})
	reader, _ := stored.(*inboxReader)
	return reader
}

func (r *inboxReader) lastError() string {
	if fault := r.fault.Load(); fault != nil {
		return *fault
	}
	return ""
}

// Sync reads a harness's Inbox now. It counts all lines since the last call,
// those too that KAIWU read by itself meanwhile. With replay, it reads the
// Inbox from its start, and rebuilds every projection from the stored events.
func (a *App) Sync(name string, replay bool) (counts store.SyncCounts, err error) {
	h, err := a.catalog.Load().harness(name)
	if err != nil {
		return counts, err
	}
	a.watchInboxes()
	if err := a.readInbox(h, replay); err != nil {
		return counts, err
	}
	if replay {
		if err := a.replay(name); err != nil {
			return counts, err
		}
	}
	err = a.db.Write(func(tx *store.Tx) error {
		cursor, err := tx.Cursor(name)
		if counts, cursor.Unreported = cursor.Unreported, (store.SyncCounts{}); err != nil || counts == cursor.Unreported {
			return err
		}
		return tx.SaveCursor(name, cursor)
	})
	return counts, err
}

// RejectedLines returns the newest lines of a harness that were set aside, below the id before.
func (a *App) RejectedLines(name string, before int64, limit int) ([]store.RejectedLine, error) {
	if _, err := a.catalog.Load().harness(name); err != nil {
		return nil, err
	}
	return a.db.RejectedLines(name, before, limit)
}

func (a *App) syncInbox(name string) error {
	h, removed := a.catalog.Load().harness(name)
	if removed != nil {
		return nil //nolint:nilerr // A removed harness has no Inbox.
	}
	return a.readInbox(h, false)
}

func (a *App) readInbox(h *harness, fromStart bool) error {
	reader := a.inboxReader(h.Harness)
	reader.turn.Lock()
	defer reader.turn.Unlock()
	cursor, err := a.db.Cursor(h.Harness)
	if err == nil {
		err = eachUnread(h.inbox, cursor, fromStart, func(file *inboxFile, from protocol.Position) error { return a.readLines(h.Harness, file, from) })
	}
	reader.fault.Store(nil)
	if err != nil {
		reader.fault.Store(new(a.Mask(err.Error())))
	}
	return err
}

// parsedLine is a line that is ready to be stored or set aside.
type parsedLine struct {
	start  protocol.Position
	number int64
	text   []byte
	event  *protocol.Event
	fault  error
}

func (l parsedLine) hash() string { return fmt.Sprint(l.number, " ", protocol.Hash(l.text)) }

type batch struct {
	lines  []parsedLine
	cursor store.Cursor
}

// readLines parses the next batch while the last one is being stored.
func (a *App) readLines(harness string, file *inboxFile, from protocol.Position) error {
	batches := make(chan batch)
	group, ctx := errgroup.WithContext(a.closing)
	group.Go(func() error {
		defer close(batches)
		return a.parseLines(ctx, file, from, batches)
	})
	group.Go(func() error {
		for next := range batches {
			if err := a.db.Write(func(tx *store.Tx) error { return a.storeBatch(tx, harness, next) }); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (a *App) parseLines(ctx context.Context, file *inboxFile, at protocol.Position, batches chan<- batch) error {
	var lines []parsedLine
	start := at.Offset
	send := func(whole bool) error {
		cursor := file.cursorAt(at, whole)
		if cursor.Mark == "" {
			// Such a line may be half of the old file and half of the new.
			lines = slices.DeleteFunc(lines, func(line parsedLine) bool { return line.fault != nil })
		}
		select {
		case batches <- batch{lines, cursor}:
			lines, start = nil, at.Offset
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for line, err := range protocol.Lines(file.linesFrom(at), at) {
		if err != nil {
			return err
		}
		if line.Unfinished {
			break
		}
		if len(line.Text) > 0 {
			parsed := a.parseLine(at, line)
			lines = append(lines, parsed)
			// More of a bad line may follow, so the cursor stays before it.
			if parsed.fault != nil && line.End.Newlines == at.Newlines {
				break
			}
		}
		at = line.End
		if len(lines) == batchLines || at.Offset-start > batchBytes {
			if err := send(false); err != nil {
				return err
			}
		}
	}
	return send(true)
}

func (a *App) parseLine(start protocol.Position, line protocol.Line) parsedLine {
	// In one spelling, an escape cannot make a repeat look new.
	if normal := jsontext.Value(line.Text); !line.TooLong && utf8.Valid(normal) && normal.Format(jsontext.AllowInvalidUTF8(true)) == nil {
		line.Text = normal
	}
	line.Text = a.masker().Mask(line.Text)
	event, fault := line.Event()
	return parsedLine{start, line.Number, line.Text, event, fault}
}

func (a *App) storeBatch(tx *store.Tx, harness string, next batch) error {
	stored, err := tx.Cursor(harness)
	if err != nil {
		return err
	}
	counts, projector, anyRejected := stored.Unreported, a.newProjector(tx), false
	for _, line := range next.lines {
		if line.fault == nil {
			switch isNew, err := projector.ingest(harness, line.event, line.text); {
			case errors.Is(err, errOtherContent):
				line.fault = fmt.Errorf("id %q: %w", line.event.ID, err)
			case err != nil:
				return err
			case isNew:
				counts.Stored++
			default:
				counts.Duplicates++
			}
		}
		if line.fault == nil {
			continue
		}
		if stored.OpenLine != "" && line.start == stored.Position {
			err = tx.Unreject(harness, stored.OpenLine)
		} else {
			counts.Rejected++
		}
		if err := firstError(err, a.setAside(tx, harness, line)); err != nil {
			return err
		}
		if anyRejected = true; line.start == next.cursor.Position {
			next.cursor.OpenLine = line.hash()
		}
	}
	if anyRejected {
		tx.AfterCommit(func() { a.feed.notify(Notice{NoticeRejected, LinesRejected{harness}}) })
	}
	next.cursor.Unreported = counts
	return firstError(projector.flush(), tx.SaveCursor(harness, next.cursor))
}

func (a *App) setAside(tx *store.Tx, harness string, line parsedLine) error {
	rejected := store.RejectedLine{
		Harness: harness, Line: line.number, Cause: line.fault.Error(), At: a.now(),
		Text: strings.ToValidUTF8(string(line.text[:min(len(line.text), excerptBytes)]), "\ufffd"),
	}
	return tx.Reject(rejected, line.hash())
}
