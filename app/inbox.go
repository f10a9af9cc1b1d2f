package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// markBytes from each end of what was read tell an Inbox that grew from one that was replaced.
const markBytes = 4096

// inboxFile is an Inbox as it was when it was opened.
type inboxFile struct {
	*os.File
	size, modified int64
	inode          uint64
	wholeMark      string
}

// eachUnread calls read with what is new in an Inbox: what the files that were
// rotated away got after the cursor, then the rest of the present one.
func eachUnread(inbox string, cursor store.Cursor, fromStart bool, read func(*inboxFile, protocol.Position) error) error {
	file, err := openInbox(inbox)
	if errors.Is(err, fs.ErrNotExist) {
		return readRotated(inbox, cursor, read)
	} else if err != nil {
		return err
	}
	defer file.Close()
	sameFile := file.inode == cursor.Inode && file.continues(cursor)
	sameSize := sameFile && file.size == cursor.Size
	if sameSize && file.modified == cursor.Modified && !fromStart {
		return nil
	}
	// A file that was copied and truncated may have grown the same start again.
	if folder, err := os.Stat(filepath.Dir(inbox)); !sameFile || err != nil || folder.ModTime().UnixNano() >= cursor.Modified {
		if err := readRotated(inbox, cursor, read); err != nil {
			return err
		}
	}
	if sameFile && !sameSize && !fromStart {
		return read(file, cursor.Position)
	}
	// Also of a file that was written to and did not grow, any part may be new.
	return read(file, protocol.Position{})
}

// readRotated reads on in the cursor's own file, under any name like
// events-2027.jsonl, and reads each later one with a name like events.jsonl.1.
func readRotated(inbox string, cursor store.Cursor, read func(*inboxFile, protocol.Position) error) error {
	type unread struct {
		file *inboxFile
		from protocol.Position
	}
	var rotated []unread
	name := filepath.Base(inbox)
	siblings, _ := os.ReadDir(filepath.Dir(inbox))
	for _, sibling := range siblings {
		// Closing any descriptor of the database would drop SQLite's locks on it.
		if sibling.Name() == name || strings.HasPrefix(sibling.Name(), "kaiwu.db") || !strings.HasPrefix(sibling.Name(), strings.TrimSuffix(name, filepath.Ext(name))) {
			continue
		}
		file, err := openInbox(filepath.Join(filepath.Dir(inbox), sibling.Name()))
		if err != nil {
			continue
		}
		defer file.Close()
		numbered := strings.TrimRight(sibling.Name(), "0123456789._-") == name
		switch own := file.continues(cursor) && (cursor.Offset > 0 || numbered && file.inode == cursor.Inode); {
		case own && file.size > cursor.Offset:
			rotated = append(rotated, unread{file, cursor.Position})
		case !own && numbered && file.modified >= cursor.Modified:
			rotated = append(rotated, unread{file: file})
		}
	}
	slices.SortFunc(rotated, func(x, y unread) int { return cmp.Compare(x.file.modified, y.file.modified) })
	for _, next := range rotated {
		if err := read(next.file, next.from); err != nil {
			return err
		}
	}
	return nil
}

func openInbox(path string) (*inboxFile, error) {
	// Opening a FIFO would otherwise wait for a writer.
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	file := &inboxFile{File: opened, size: info.Size(), modified: info.ModTime().UnixNano(), inode: stat.Ino}
	file.wholeMark = file.mark(file.size)
	return file, nil
}

func (f *inboxFile) linesFrom(at protocol.Position) io.Reader {
	return io.NewSectionReader(f, at.Offset, max(0, f.size-at.Offset))
}

func (f *inboxFile) continues(cursor store.Cursor) bool {
	return cursor.Mark != "" && f.mark(cursor.Offset) == cursor.Mark
}

// mark is empty if the file does not reach offset.
func (f *inboxFile) mark(offset int64) string {
	size := min(offset, markBytes)
	ends := make([]byte, 2*size)
	_, first := f.ReadAt(ends[:size], 0)
	if _, last := f.ReadAt(ends[size:], offset-size); first != nil || last != nil {
		return ""
	}
	return protocol.Hash(ends)
}

// cursorAt describes a file that was read up to at. Only when it was read
// whole may its size say that there is nothing new.
func (f *inboxFile) cursorAt(at protocol.Position, whole bool) store.Cursor {
	cursor := store.Cursor{Position: at, Mark: f.mark(at.Offset), Inode: f.inode, Size: -1, Modified: f.modified}
	if f.wholeMark == "" || f.mark(f.size) != f.wholeMark {
		// It was rewritten while being read. No file matches this, so the next sync starts over.
		return store.Cursor{}
	}
	if whole {
		cursor.Size = f.size
	}
	return cursor
}
