package app

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// markBytes from each end of what was read tell an Inbox that grew from one that was replaced.
const markBytes = 4096

// eachUnread calls read with what is new in an Inbox: the rest of the file
// that the cursor knows, even if it was rotated away, then all of any other.
func eachUnread(inbox string, cursor store.Cursor, fromStart bool, read func(*os.File, protocol.Position) error) error {
	file, info, err := openInbox(inbox)
	if errors.Is(err, fs.ErrNotExist) {
		return readRotated(inbox, cursor, read)
	} else if err != nil {
		return err
	}
	defer file.Close()
	sameFile := inode(info) == cursor.Inode
	sameSize := sameFile && info.Size() == cursor.Size
	switch {
	case fromStart:
	case sameSize && info.ModTime().UnixNano() == cursor.Modified:
		return nil
	case sameSize:
		// It was written to and did not grow, so any part of it may be new.
	case sameFile && cursor.Offset > 0 && continues(file, cursor):
		return read(file, cursor.Position)
	default:
		if err := readRotated(inbox, cursor, read); err != nil {
			return err
		}
	}
	return read(file, protocol.Position{})
}

// readRotated finds the cursor's file under a name like events.jsonl.1 or
// events-2027.jsonl, and reads the lines that it got before it was rotated.
func readRotated(inbox string, cursor store.Cursor, read func(*os.File, protocol.Position) error) error {
	if cursor.Offset == 0 {
		return nil
	}
	name := filepath.Base(inbox)
	siblings, _ := os.ReadDir(filepath.Dir(inbox))
	for _, sibling := range siblings {
		if sibling.Name() == name || !strings.HasPrefix(sibling.Name(), strings.TrimSuffix(name, filepath.Ext(name))) {
			continue
		}
		file, info, err := openInbox(filepath.Join(filepath.Dir(inbox), sibling.Name()))
		if err != nil {
			continue
		}
		if info.Size() > cursor.Offset && continues(file, cursor) {
			return errors.Join(read(file, cursor.Position), file.Close())
		}
		file.Close()
	}
	return nil
}

func openInbox(path string) (*os.File, fs.FileInfo, error) {
	// Opening a FIFO would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func inode(info fs.FileInfo) uint64 {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat.Ino
}

func continues(file *os.File, cursor store.Cursor) bool {
	found, err := mark(file, cursor.Offset)
	return err == nil && found == cursor.Mark
}

func mark(file *os.File, offset int64) (string, error) {
	size := min(offset, markBytes)
	ends := make([]byte, 2*size)
	if _, err := file.ReadAt(ends[:size], 0); err != nil {
		return "", err
	}
	_, err := file.ReadAt(ends[size:], offset-size)
	return protocol.Hash(ends), err
}

// cursorAt describes a file that was read up to at. Only when it was read
// whole may its size and time say that there is nothing new.
func cursorAt(file *os.File, info fs.FileInfo, at protocol.Position, whole bool) (store.Cursor, error) {
	cursor := store.Cursor{Position: at, Inode: inode(info), Size: -1}
	if whole {
		cursor.Size, cursor.Modified = info.Size(), info.ModTime().UnixNano()
	}
	var err error
	if cursor.Mark, err = mark(file, at.Offset); errors.Is(err, io.EOF) {
		// It was cut while being read. No file matches this, so the next sync starts over.
		return store.Cursor{Size: -1}, nil
	}
	return cursor, err
}
