package workspace

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// stage writes the new files beside the work tree, as the user's git would write them.
func (c *checkout) stage(ctx context.Context) error {
	var names []string
	for _, change := range c.changes {
		if c.onDisk(change) && !change.New.Absent() {
			names = append(names, change.Path)
		}
	}
	// There git finds the attributes of Commit, not those of the work tree.
	files := filepath.Join(c.staging(), "files")
	writer := c.d.store.Lend(c.Repository).In(files, filepath.Join(c.d.store.Path, "staging-index"))
	if err := errors.Join(disk.Remove(c.staging()), disk.Write(filepath.Join(c.staging(), ".gitignore"), "*\n"), os.Mkdir(files, 0o777)); err != nil {
		return err
	}
	if err := writer.Do(ctx, "read-tree", c.d.Commit); err != nil {
		return err
	}
	if err := writer.ForEach(ctx, names, "checkout-index"); err != nil {
		return err
	}
	filters, err := c.Filters(ctx, writer, names)
	for name, filter := range filters {
		if filter == git.LFS {
			err = errors.Join(err, c.smudge(filepath.Join(files, name)))
		}
	}
	if err != nil {
		return err
	}
	return disk.Write(filepath.Join(c.staging(), "whole"), "")
}

// smudge leaves a pointer whose object was never downloaded, as git-lfs does offline.
func (c *checkout) smudge(file string) error {
	content, isPointer := git.ReadPointer(file)
	if !isPointer {
		return nil
	}
	for _, object := range []string{filepath.Join(c.d.lfsDir(), content.SHA256), git.LFSObject(c.LFSDir(), content)} {
		if protocol.Exists(object) {
			return git.Smudge(file, object)
		}
	}
	return nil
}

// update brings files and index from Parent to Commit. Each file is replaced by
// a rename, and one that the user has edited meanwhile is left as it is.
func (c *checkout) update(ctx context.Context) error {
	present, err := c.survey(ctx)
	if err == nil && !protocol.Exists(filepath.Join(c.staging(), "whole")) {
		err = c.stage(ctx)
	}
	if err == nil {
		err = c.dropSuperseded(ctx)
	}
	if err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(c.changes), func(change git.Change) bool {
		return !c.onDisk(change) || !c.fileIsFree(change, present[change.Path])
	})
	err = c.removeFiles(pending, present)
	for _, change := range pending {
		// Where names ignore case, a removal can have taken a file that was in place.
		_, there := c.kindOf(change.Path)
		if !change.New.Absent() && (present[change.Path] != change.New || !there) && len(c.inTheWayOnDisk(change.Path)) == 0 {
			err = errors.Join(err, c.placeFile(change.Path))
		}
	}
	if err != nil {
		return err
	}
	return c.updateIndex(ctx)
}

// dropSuperseded leaves alone the paths that, after a crash, the user's own
// commits or another branch have changed again.
func (c *checkout) dropSuperseded(ctx context.Context) error {
	tip, err := c.Resolve(ctx, "HEAD")
	if err != nil || tip == "" {
		c.changes = nil
		return err
	}
	later, err := c.d.store.Changes(ctx, c.d.Commit, tip)
	superseded := git.ByPath(later)
	c.changes = slices.DeleteFunc(c.changes, func(change git.Change) bool { return superseded[change.Path] != git.Change{} })
	return err
}

func (c *checkout) inTheWayOnDisk(name string) []string {
	return slices.DeleteFunc(c.inTheWay(name, nil), func(obstacle string) bool {
		kind, reachable := c.kindOf(obstacle)
		return !reachable || kind.IsDir()
	})
}

// removeFiles is not repeated after a crash. Where names ignore case, an old
// name may by then lead to the file that was placed under the new one.
func (c *checkout) removeFiles(pending []git.Change, present map[string]git.Entry) (err error) {
	done := filepath.Join(c.staging(), "removed")
	if protocol.Exists(done) {
		return nil
	}
	for _, change := range pending {
		if change.New.Absent() {
			err = errors.Join(err, c.removeFile(change.Path, !present[change.Path].Absent()))
		}
	}
	if err != nil {
		return err
	}
	return disk.Write(done, "")
}

func (c *checkout) removeFile(name string, there bool) error {
	if there {
		if err := os.Remove(filepath.Join(c.Root, name)); err != nil {
			return err
		}
	}
	// As git does, remove the folders that this leaves empty.
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if kind, reachable := c.kindOf(name); reachable && kind.IsDir() && unix.Rmdir(filepath.Join(c.Root, name)) != nil {
			break
		}
	}
	return nil
}

func (c *checkout) placeFile(name string) error {
	staged, target := filepath.Join(c.staging(), "files", name), filepath.Join(c.Root, name)
	// It was placed before a crash, and the user has undone that since.
	if !protocol.Exists(staged) {
		return nil
	}
	if kind, reachable := c.kindOf(name); reachable && kind.IsDir() {
		if err := os.RemoveAll(target); err != nil { // It holds only empty folders.
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return os.Rename(staged, target)
}

func (c *checkout) updateIndex(ctx context.Context) error {
	index := filepath.Join(c.GitDir, "index")
	if err := disk.Remove(c.nextIndex() + ".lock"); err != nil {
		return err
	}
	// A clone made with --no-checkout has no index.
	if err := disk.CopyFile(index, c.nextIndex()); err != nil && protocol.Exists(index) {
		return err
	}
	var sparse []string
	due := slices.DeleteFunc(slices.Clone(c.changes), func(change git.Change) bool { return !c.replaceable(change, c.index[change.Path].Entry) })
	for _, change := range due {
		if !c.onDisk(change) && c.index[change.Path].sparse && !change.New.Absent() {
			sparse = append(sparse, change.Path)
		}
	}
	// Git cannot put an entry into a collapsed folder of a sparse index.
	next := c.With("GIT_INDEX_FILE="+c.nextIndex()).Set("core.fsync", "index", "index.sparse", "false")
	if err := errors.Join(next.Stage(ctx, c.Format, due), next.ForEach(ctx, sparse, "update-index", "--skip-worktree")); err != nil {
		return err
	}
	if err := next.Do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	return os.Rename(c.nextIndex(), index)
}
