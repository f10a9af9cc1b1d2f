package git

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git names objects by it.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kaiwu/bridge/workspace/internal/disk"
)

// Format is the hash that names a repository's objects: sha1 or sha256.
type Format string

func (f Format) hash() hash.Hash {
	if f == "sha256" {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // Git names objects by it.
}

// BlobID names content of the given size, as it is, with no conversion.
func (f Format) BlobID(content io.Reader, size int64) (string, error) {
	sum := f.hash()
	_, err := io.Copy(sum, io.MultiReader(strings.NewReader(fmt.Sprintf("blob %d\x00", size)), content))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// TextID is BlobID for content in memory.
func (f Format) TextID(content string) string {
	id, _ := f.BlobID(strings.NewReader(content), int64(len(content)))
	return id
}

// Store is a git directory that only KAIWU writes. It borrows a Repository's
// objects and has none of its configuration, so no attribute can select a
// filter, a merge driver or a diff driver.
type Store struct {
	Runner
	Path   string
	Format Format
	source *Repository
}

// Isolated runs git in dir with no configuration of the user or the system.
func Isolated(dir string) Runner {
	return newRunner(dir, "DEVELOPER_DIR="+os.Getenv("DEVELOPER_DIR"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1").
		Set("user.name", "KAIWU", "user.email", "kaiwu@localhost")
}

// NewStore makes a Store at path, or points an existing one at source anew.
func NewStore(path string, source *Repository) (*Store, error) {
	runner := Isolated(path).With("GIT_DIR="+path).
		Set("core.fsync", "none", "core.looseCompression", "1", "core.quotePath", "false",
			"merge.directoryRenames", "false", "checkout.workers", "0", "index.skipHash", "true")
	runner.Held = source.Held
	return &Store{runner, path, source.Format, source}, Borrow(path, source, "ref: refs/heads/none", "\tbare = true\n")
}

// Borrow writes a git directory that has the objects of source and nothing
// else of it. The text of config continues the section [core].
func Borrow(path string, source *Repository, head, config string) error {
	shallow, err := os.ReadFile(filepath.Join(source.CommonDir, "shallow"))
	if err == nil {
		err = disk.Write(filepath.Join(path, "shallow"), string(shallow))
	} else if errors.Is(err, fs.ErrNotExist) {
		err = os.RemoveAll(filepath.Join(path, "shallow"))
	}
	version := "[core]\n\trepositoryformatversion = 0\n"
	if source.Format != "sha1" {
		version = "[extensions]\n\tobjectformat = " + string(source.Format) + "\n[core]\n\trepositoryformatversion = 1\n"
	}
	return errors.Join(err,
		os.MkdirAll(filepath.Join(path, "refs"), 0o777),
		disk.Write(filepath.Join(path, "HEAD"), head+"\n"),
		disk.Write(filepath.Join(path, "config"), version+config),
		disk.Write(filepath.Join(path, "info", "exclude"), source.Excludes()),
		disk.Write(filepath.Join(path, "objects", "info", "alternates"), strings.Join(source.ObjectDirs(), "\n")+"\n"))
}

// Lend returns a runner with the user's configuration, such as line endings
// and identity, that reads and writes objects in the store.
func (s *Store) Lend(r *Repository) Runner {
	return r.With("GIT_DIR="+r.GitDir, "GIT_OBJECT_DIRECTORY="+filepath.Join(s.Path, "objects"))
}

// Commit makes a commit of tree whose id depends on the arguments alone.
func (s *Store) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	const date = "@946684800 +0000"
	return s.With("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).CommitTree(ctx, tree, message, parents...)
}

// CommitTree makes a commit of tree, and moves no branch.
func (r Runner) CommitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if r.signs {
		args[1] = "--gpg-sign"
	}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.Set("i18n.commitEncoding", "UTF-8").Feed(ctx, message+"\n", args...)
}
