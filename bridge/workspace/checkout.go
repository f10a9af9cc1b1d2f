package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

const busyRemedy = "Finish or abort it, then accept again; or accept the result as a branch."

// checkedOutAt returns the work tree that has the branch checked out, or "".
func (d *delivery) checkedOutAt(ctx context.Context) (string, error) {
	ref := git.Ref(d.Repository.Branch)
	if ref == protocol.DetachedHead {
		err := d.repository.Do(ctx, "symbolic-ref", "--quiet", "HEAD")
		if git.Exited(err, 1) {
			return d.repository.Root, nil
		} else if err == nil {
			err = problem("head_moved", "Accept it as a branch.", "The attempt began on a detached HEAD, and a branch is checked out now.")
		}
		return "", err
	}
	// During a rebase the branch is checked out nowhere, yet git will move it.
	gitDirs := d.repository.GitDirs()
	for _, gitDir := range gitDirs {
		for _, state := range []string{"rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name"} {
			if names, _ := os.ReadFile(filepath.Join(gitDir, state)); slices.Contains(strings.Split(string(names), "\n"), ref) {
				return "", problem("repository_busy", busyRemedy, "A rebase of %s is in progress.", d.Repository.Branch)
			}
		}
	}
	head, _ := d.repository.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	var places []string
	if len(gitDirs) > 1 {
		trees, err := d.repository.WorkTrees(ctx)
		if err != nil {
			return "", err
		}
		for _, tree := range trees {
			if tree.Ref == ref && !tree.Removed {
				places = append(places, tree.Path)
			}
		}
	}
	// A work tree that is left behind shows the result's reverse as staged, and its next commit undoes it.
	const remedy = "Leave the branch checked out in one place that can be reached, and accept again; or accept the result as a branch."
	switch {
	case len(places) > 1:
		return "", problem("repository_busy", remedy, "%s is checked out in several places: %s.", d.Repository.Branch, git.Name(places))
	case head == ref:
		return d.repository.Root, nil
	case len(places) == 0:
		return "", nil
	case !protocol.Exists(filepath.Join(places[0], ".git")):
		return "", problem("repository_busy", remedy, "%s is checked out in %s, whose files cannot be found.", d.Repository.Branch, places[0])
	}
	return places[0], nil
}

// checkout is the user's work tree and index, which follow the branch.
type checkout struct {
	*git.Repository
	d *delivery
	// scratch has the user's settings, the delivery's objects and an index of its own.
	scratch git.Runner
	changes []git.Change
	// frozen is the uncommitted work that the result includes, and so may replace.
	frozen map[string]git.Change
	// partlyStaged holds the index entries that have only changes which frozen has too.
	partlyStaged map[string]git.Entry
	index        map[string]indexed
}

type indexed struct {
	git.Entry
	sparse bool
}

func (d *delivery) openCheckout(ctx context.Context) (*checkout, error) {
	repository, err := d.open(ctx, d.WorkTree)
	if err != nil {
		return nil, err
	}
	return &checkout{Repository: repository, d: d, scratch: d.store.Lend(repository).In(repository.Root, filepath.Join(d.store.Path, "scratch-index"))}, nil
}

func (c *checkout) own(name string) string { return name + "-kaiwu-" + c.d.DispatchID }

// staging lies in the work tree, since only there is a rename sure to work.
func (c *checkout) staging() string   { return filepath.Join(c.Root, c.own(".staging")) }
func (c *checkout) nextIndex() string { return filepath.Join(c.GitDir, c.own("index")) }
func (c *checkout) indexLock() string { return filepath.Join(c.GitDir, "index.lock") }

// lock takes git's own lock on the index. It is a link that names this
// delivery, so that it appears whole and is told from anyone else's.
func (c *checkout) lock() error {
	err := os.Symlink(c.own("held"), c.indexLock())
	if errors.Is(err, fs.ErrExist) && !c.holdsLock() {
		return problem("repository_busy", "Wait for it to end, or remove that file if none runs; then accept again.",
			"Another git process holds %s.", c.indexLock())
	} else if c.holdsLock() {
		return nil
	}
	return err
}

func (c *checkout) holdsLock() bool {
	holder, _ := os.Readlink(c.indexLock())
	return holder == c.own("held")
}

// release removes all that the delivery put in the repository for its own use.
func (c *checkout) release() error {
	// The mark goes first, so that what a crash leaves is never taken for whole.
	err := errors.Join(disk.Remove(filepath.Join(c.staging(), "whole")), disk.Remove(c.staging()), disk.Remove(c.nextIndex()), disk.Remove(c.nextIndex()+".lock"))
	if err == nil && c.holdsLock() {
		return os.Remove(c.indexLock())
	}
	return err
}

// survey locks the index, and returns what the work tree has at each changed path.
func (c *checkout) survey(ctx context.Context) (present map[string]git.Entry, err error) {
	if err := c.lock(); err != nil {
		return nil, err
	}
	if c.changes, err = c.d.store.Changes(ctx, c.d.Parent, c.d.Commit); err != nil {
		return nil, err
	}
	if err := errors.Join(c.readFrozen(ctx), c.readIndex(ctx)); err != nil {
		return nil, err
	}
	if err := c.findPartlyStaged(ctx); err != nil {
		return nil, err
	}
	var gone, there []string
	for _, change := range c.changes {
		if kind, reachable := c.kindOf(change.Path); reachable && (kind.IsRegular() || kind == fs.ModeSymlink) {
			there = append(there, change.Path)
		} else {
			gone = append(gone, change.Path)
		}
	}
	if err := c.scratch.Do(ctx, "read-tree", c.d.Parent); err != nil {
		return nil, err
	}
	tree, refused, err := c.scratch.Record(ctx, gone, there)
	if err != nil {
		return nil, err
	}
	edits, err := c.d.store.Changes(ctx, c.d.Parent, tree)
	if err != nil {
		return nil, err
	}
	// A file that attributes would now convert, but that is as it was committed, is no edit.
	edits = slices.DeleteFunc(edits, c.isAsCommitted)
	err = c.d.toPointers(ctx, c.d.Parent, edits)
	present = map[string]git.Entry{}
	for _, change := range c.changes {
		present[change.Path] = change.Old
	}
	for _, edit := range edits {
		present[edit.Path] = edit.New
	}
	// What git cannot store is the user's own, and equals no entry of a tree.
	for _, name := range refused.All() {
		present[name] = git.Entry{Mode: git.ModeFile}
	}
	c.forgetOldSpellings(present)
	return present, err
}

func (c *checkout) isAsCommitted(edit git.Change) bool {
	if edit.Old.Mode != edit.New.Mode || !edit.New.IsFile() {
		return false
	}
	content, err := os.ReadFile(filepath.Join(c.Root, edit.Path))
	return err == nil && c.Format.TextID(string(content)) == edit.Old.ID
}

func (c *checkout) readFrozen(ctx context.Context) error {
	frozen, err := c.d.frozenChanges(ctx)
	if err == nil {
		err = c.d.toPointers(ctx, c.d.Parent, frozen)
	}
	c.frozen = git.ByPath(frozen)
	return err
}

func (c *checkout) readIndex(ctx context.Context) error {
	lines, err := c.List(ctx, nil, "ls-files", "-z", "--stage", "-t")
	c.index = make(map[string]indexed, len(lines))
	for _, line := range lines {
		facts, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(facts) // Tag, mode, id and stage.
		if fields[3] != "0" {
			return problem("repository_busy", busyRemedy, "%q has an unresolved conflict.", name)
		}
		c.index[name] = indexed{git.Entry{Mode: fields[1], ID: fields[2]}, fields[0] == "S"}
	}
	return err
}

// kindOf never looks through a link: a path below one is not reachable.
func (c *checkout) kindOf(name string) (kind fs.FileMode, reachable bool) {
	if parent := path.Dir(name); parent != "." {
		if kind, reachable := c.kindOf(parent); !reachable || !kind.IsDir() {
			return 0, false
		}
	}
	info, err := os.Lstat(filepath.Join(c.Root, name))
	if err != nil {
		return 0, false
	}
	return info.Mode().Type(), true
}

// replaceable says that nothing of the user's is lost if entry gives way to the change.
func (c *checkout) replaceable(change git.Change, entry git.Entry) bool {
	frozen, included := c.frozen[change.Path]
	staged, partly := c.partlyStaged[change.Path]
	return entry == change.Old || entry == change.New || included && entry == frozen.New || partly && entry == staged
}

// fileIsFree says so of the file. Once the index has the change, any other
// content in the file is the user's doing.
func (c *checkout) fileIsFree(change git.Change, file git.Entry) bool {
	return file == change.New || c.index[change.Path].Entry != change.New && c.replaceable(change, file)
}

// onDisk is false for the paths that git keeps no file for.
func (c *checkout) onDisk(change git.Change) bool {
	_, reachable := c.kindOf(change.Path)
	submodule := change.New.Mode == git.ModeSubmodule || change.Old.Mode == git.ModeSubmodule && change.New.Absent()
	return (reachable || !c.index[change.Path].sparse) && !submodule
}

// inTheWay returns what, being no part of the change, keeps a file from being written at name.
func (c *checkout) inTheWay(name string, changed map[string]git.Change) (obstacles []string) {
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		kind, reachable := c.kindOf(parent)
		if _, goes := changed[parent]; !goes && (reachable && !kind.IsDir() || !c.index[parent].Absent()) {
			obstacles = append(obstacles, parent)
		}
	}
	if kind, reachable := c.kindOf(name); reachable && !kind.IsRegular() && kind != fs.ModeSymlink {
		_ = filepath.WalkDir(filepath.Join(c.Root, name), func(file string, entry fs.DirEntry, err error) error {
			inner := strings.TrimPrefix(file, c.Root+"/")
			if _, goes := changed[inner]; err != nil || !entry.IsDir() && (!goes || inner == name) {
				obstacles = append(obstacles, inner)
			}
			return nil
		})
	}
	return obstacles
}

// prepare makes sure that update can succeed and will lose nothing. It changes none of the user's files.
func (c *checkout) prepare(ctx context.Context) error {
	for file, operation := range map[string]string{
		"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert", "rebase-merge": "rebase", "rebase-apply": "rebase",
	} {
		if protocol.Exists(filepath.Join(c.GitDir, file)) {
			return problem("repository_busy", busyRemedy, "A %s is in progress in %s.", operation, c.Root)
		}
	}
	present, err := c.survey(ctx)
	if err != nil {
		return err
	}
	changed := git.ByPath(c.changes)
	overlap := c.stagedBelowFiles(changed)
	for _, change := range c.changes {
		if !c.replaceable(change, c.index[change.Path].Entry) || c.onDisk(change) && !c.fileIsFree(change, present[change.Path]) {
			overlap = append(overlap, change.Path)
		} else if c.onDisk(change) && !change.New.Absent() {
			overlap = append(overlap, c.inTheWay(change.Path, changed)...)
		}
		if err := c.checkWritable(path.Dir(change.Path)); err != nil {
			return err
		}
	}
	if slices.Sort(overlap); len(overlap) > 0 {
		overlap = slices.Compact(overlap)
		refusal := problem(protocol.ProblemOverlap, "Commit or stash that work and accept again, or accept the result as a branch.",
			"The result would overwrite your uncommitted work in %s. Nothing was changed.", git.Name(overlap))
		refusal.Files = overlap
		return refusal
	}
	return c.stage(ctx)
}

// stagedBelowFiles returns what the index has in a folder that is to become a file.
func (c *checkout) stagedBelowFiles(changed map[string]git.Change) (names []string) {
	for name := range c.index {
		_, goes := changed[name]
		for end := strings.LastIndexByte(name, '/'); end > 0 && !goes; end = strings.LastIndexByte(name[:end], '/') {
			if !changed[name[:end]].New.Absent() {
				names = append(names, name)
			}
		}
	}
	return names
}

func (c *checkout) checkWritable(folder string) error {
	if kind, reachable := c.kindOf(folder); folder != "." && (!reachable || !kind.IsDir()) {
		return c.checkWritable(path.Dir(folder))
	}
	if err := unix.Access(filepath.Join(c.Root, folder), unix.W_OK); err != nil {
		return problem("not_writable", "Mend its permissions, or accept the result as a branch.", "The folder %q cannot be written: %v.", folder, err)
	}
	return nil
}
