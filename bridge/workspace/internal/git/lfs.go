package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
)

// LFS is the name of Git LFS's filter. KAIWU does that filter's work itself,
// from local objects only, so the git-lfs program never runs.
const LFS = "lfs"

const pointerFormat = "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n"

// Pointer is the text that stands for content in a commit.
func Pointer(content protocol.File) string {
	return fmt.Sprintf(pointerFormat, content.SHA256, content.Size)
}

// ReadPointer returns the content that the file at path stands for, if it is
// an LFS pointer.
func ReadPointer(path string) (content protocol.File, ok bool) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1024 {
		return content, false
	}
	file, err := os.Open(path)
	if err != nil {
		return content, false
	}
	defer file.Close()
	text, _ := io.ReadAll(file)
	_, err = fmt.Sscanf(string(text), pointerFormat, &content.SHA256, &content.Size)
	isHash := len(content.SHA256) == 64 && strings.Trim(content.SHA256, "0123456789abcdef") == ""
	return content, err == nil && isHash && strings.ReplaceAll(string(text), "\r", "") == Pointer(content)
}

// PointerID names the blob that LFS would store for a plain file of the work
// tree. It is empty if the file cannot be read.
func (r *Repository) PointerID(name string) string {
	content, err := protocol.HashFile(filepath.Join(r.Root, name))
	if err != nil {
		return ""
	}
	return r.Format.TextID(Pointer(content))
}

// LFSDir is the folder of the repository's LFS objects.
func (r *Repository) LFSDir() string {
	storage := cmp.Or(r.config["lfs.storage"], "lfs")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(r.CommonDir, storage)
	}
	return filepath.Join(storage, "objects")
}

// LFSObject is where content is kept in a folder of LFS objects.
func LFSObject(dir string, content protocol.File) string {
	return filepath.Join(dir, content.SHA256[:2], content.SHA256[2:4], content.SHA256)
}

// Smudge replaces the file at path with the object that its pointer stands for.
func Smudge(path, object string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	return errors.Join(disk.CopyFile(object, path), os.Chmod(path, info.Mode()))
}

// Clean returns the blob of a pointer to blob's content, which it leaves in dir
// under its hash. As with git-lfs, a pointer or an empty file stays as it is.
func (s *Store) Clean(ctx context.Context, blob, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(s.Path, "content"))
	if err != nil {
		return "", err
	}
	if err := errors.Join(s.Stream(ctx, nil, file, "cat-file", "blob", blob), file.Close()); err != nil {
		return "", err
	}
	content, err := protocol.HashFile(file.Name())
	if _, isPointer := ReadPointer(file.Name()); err != nil || isPointer || content.Size == 0 {
		return blob, err
	}
	if err := os.Rename(file.Name(), filepath.Join(dir, content.SHA256)); err != nil {
		return "", err
	}
	return s.Feed(ctx, Pointer(content), "hash-object", "-w", "--no-filters", "--stdin")
}

// AddLFSObject copies in a file that is named by its hash.
func (r *Repository) AddLFSObject(source string) error {
	target := LFSObject(r.LFSDir(), protocol.File{SHA256: filepath.Base(source)})
	if protocol.Exists(target) {
		return nil
	}
	// git-lfs clears its tmp folder of what a crash leaves there.
	pending := filepath.Join(filepath.Dir(r.LFSDir()), "tmp", "kaiwu-"+filepath.Base(source))
	if err := errors.Join(disk.CopyFile(source, pending), protocol.Flush(pending), os.MkdirAll(filepath.Dir(target), 0o777)); err != nil {
		return err
	}
	return os.Rename(pending, target)
}
