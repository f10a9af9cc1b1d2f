// Package disk copies and removes folders that untrusted programs have
// written. Nothing in it follows a symbolic link out of the folder it is given.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"kaiwu/bridge/protocol"

	"golang.org/x/sys/unix"
)

// Remove deletes path and all below it, read-only folders included.
func Remove(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlock(parent, filepath.Base(path))
	return os.RemoveAll(path)
}

// unlock does what it can; the removal that follows reports what is left.
func unlock(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() || parent.Chmod(name, 0o700) != nil {
		return
	}
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		unlock(folder, entry.Name())
	}
}

// Write writes a file and makes the folders above it.
func Write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}

// OpenRegular opens a plain file in root, and never waits on a FIFO.
func OpenRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%q is not a plain file", name)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// ReadRegular reads a plain file in root, unless it is over limit bytes.
func ReadRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	file, info, err := OpenRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%q is over %d bytes", name, limit)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

// Copy replaces target with a copy of the plain file name, with its mode and
// time. The two share blocks where the file system can, but never an inode.
func Copy(root *os.Root, name, target string) error {
	source, info, err := OpenRegular(root, name)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := makeRoom(target); err != nil {
		return err
	}
	if err := clone(source, target, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(target, info.ModTime(), info.ModTime())
}

// CopyFile is Copy for a source whose path is trusted.
func CopyFile(source, target string) error {
	root, err := os.OpenRoot(filepath.Dir(source))
	if err != nil {
		return err
	}
	defer root.Close()
	return Copy(root, filepath.Base(source), target)
}

// CopyLink replaces target with a link that says the same as the link name.
func CopyLink(root *os.Root, name, target string) error {
	text, err := root.Readlink(name)
	if err != nil {
		return err
	}
	if err := makeRoom(target); err != nil {
		return err
	}
	return os.Symlink(text, target)
}

func makeRoom(target string) error {
	if protocol.Exists(target) {
		return Remove(target)
	}
	return os.MkdirAll(filepath.Dir(target), 0o777)
}

// copyBytes uses copy_file_range on Linux, which makes a reflink where it can.
func copyBytes(source *os.File, target string, mode fs.FileMode) error {
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
