package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// clone is the folder of a workspace or of a spare. It can be renamed.
type clone struct {
	path  string
	store *git.Store
}

func (c clone) files() string { return filepath.Join(c.path, "files") }
func (c clone) cache() string { return filepath.Join(c.path, "cache") }
func (c clone) index() string { return filepath.Join(c.store.Path, "index") }

// marker names the repository and the tree of a finished checkout.
func (c clone) marker() string { return filepath.Join(c.path, "checked-out") }

// takeSpare moves the project's spare to path, or starts an empty clone there.
func takeSpare(project, path string, source *git.Repository) (clone, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), disk.Remove(path)); err != nil {
		return clone{}, err
	}
	_ = os.Rename(filepath.Join(project, "spare"), path) // There may be none.
	c := clone{path: path}
	if marker, _ := os.ReadFile(c.marker()); !strings.HasPrefix(string(marker), origin(source)) {
		if err := disk.Remove(path); err != nil {
			return c, err
		}
	}
	var err error
	c.store, err = git.NewStore(filepath.Join(path, "store"), source)
	return c, err
}

func origin(source *git.Repository) string { return source.Root + "\n" + string(source.Format) + "\n" }

// checkOut makes the files those of tree, and returns them.
func (c clone) checkOut(ctx context.Context, source *git.Repository, tree string) ([]git.IndexEntry, error) {
	marker, _ := os.ReadFile(c.marker())
	if old := strings.TrimPrefix(string(marker), origin(source)); old != tree {
		if old != "" && !c.canMove(ctx, old, tree) {
			if err := errors.Join(disk.Remove(c.files()), os.Remove(c.index())); err != nil {
				return nil, err
			}
		}
		if err := readTree(ctx, c.store.In(c.files(), c.index()), tree); err != nil {
			return nil, err
		}
		// Builds take their version from git describe. With no tags, git exits with 1.
		tags, err := source.Run(ctx, "show-ref", "--tags")
		if err == nil {
			tags += "\n"
		}
		if err := errors.Join(disk.Write(filepath.Join(c.files(), ".git", "packed-refs"), tags), disk.Write(c.marker(), origin(source)+tree)); err != nil {
			return nil, err
		}
	}
	return readIndex(c.index(), source.Format)
}

// canMove is false if other attributes could change how the remaining files are written.
func (c clone) canMove(ctx context.Context, from, to string) bool {
	changes, err := c.store.Changes(ctx, from, to)
	for _, change := range changes {
		if path.Base(change.Path) == ".gitattributes" {
			return false
		}
	}
	return err == nil
}

func readTree(ctx context.Context, work git.Runner, tree string) error {
	if err := os.MkdirAll(work.Dir, 0o777); err != nil {
		return err
	}
	return work.Do(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
}

func readIndex(path string, format git.Format) ([]git.IndexEntry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return git.ParseIndex(data, format)
}

const agentConfig = "\tbare = false\n\tlogAllRefUpdates = true\n[gc]\n\tauto = 0\n[user]\n\tname = KAIWU agent\n\temail = agent@localhost\n"

// writeAgentGit gives the agent a git directory of its own, which the host
// never uses.
func (c clone) writeAgentGit(source *git.Repository, branch, commit string) error {
	dir, head := filepath.Join(c.files(), ".git"), commit
	if branch != protocol.DetachedHead && filepath.IsLocal(branch) {
		head = "ref: " + git.Ref(branch)
		if err := disk.Write(filepath.Join(dir, git.Ref(branch)), commit+"\n"); err != nil {
			return err
		}
	}
	return errors.Join(
		disk.Mirror(filepath.Join(c.store.Path, "objects"), filepath.Join(dir, "objects")),
		git.Borrow(dir, source, head, agentConfig),
		disk.CopyFile(c.index(), filepath.Join(dir, "index")))
}

// prepare makes or refreshes the spare. It is built under another name, so an
// attempt takes a whole one or none.
func prepare(ctx context.Context, home protocol.Home, request protocol.PrepareRequest) error {
	source, answers, err := git.Open(ctx, request.Repository.Root, git.Ref(request.Repository.Branch)+"^{tree}")
	if err != nil {
		return err
	}
	project := home.ProjectCache(request.ProjectID)
	yard := filepath.Join(project, "preparing")
	if err := os.MkdirAll(yard, 0o700); err != nil {
		return err
	}
	lock, err := protocol.LockFolder(yard, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	spare := clone{path: filepath.Join(project, "spare")}
	if marker, _ := os.ReadFile(spare.marker()); string(marker) == origin(source)+answers[0] && spare.cacheIsCurrent(project) {
		return nil
	}
	source.Held = lock
	c, err := takeSpare(project, filepath.Join(yard, "clone"), source)
	if err != nil {
		return err
	}
	if _, err := c.checkOut(ctx, source, answers[0]); err != nil {
		return fmt.Errorf("check out a spare clone: %w", err)
	}
	if err := c.viewCache(project); err != nil {
		return err
	}
	return os.Rename(c.path, spare.path)
}
