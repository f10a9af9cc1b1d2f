package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// uncommitted is how a user's work tree differs from its HEAD.
type uncommitted struct {
	// exists is false for the paths that were deleted.
	exists     map[string]bool
	conflicted []string
	// nested are untracked folders with a repository of their own.
	nested  []string
	filters map[string]string
}

func (u uncommitted) paths() []string { return slices.Sorted(maps.Keys(u.exists)) }

func readUncommitted(ctx context.Context, repository *git.Repository, subdir string) (uncommitted, error) {
	// Looking into a submodule would run git there, with that repository's filters on.
	lines, err := repository.List(ctx, nil, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all",
		"--ignore-submodules=dirty", "--", ":(top,literal)"+subdir)
	work := uncommitted{exists: map[string]bool{}}
	if err != nil {
		return work, err
	}
	edited := map[string]string{} // The committed blob of each file whose content alone differs.
	for _, line := range lines {
		switch {
		case line[0] == '?' && strings.HasSuffix(line, "/"):
			work.nested = append(work.nested, line[2:])
		case line[0] == '?':
			work.exists[line[2:]] = true
		case line[0] == 'u':
			name := strings.SplitN(line, " ", 11)[10]
			work.exists[name], work.conflicted = true, append(work.conflicted, name)
		case line[0] == '1':
			fields := strings.SplitN(line, " ", 9) // 1 XY sub, the modes of HEAD, index and file, two ids, the path.
			if work.exists[fields[8]] = !strings.Contains(fields[1], "D"); fields[1] == ".M" && fields[4] == fields[5] {
				edited[fields[8]] = fields[7]
			}
		}
	}
	if work.filters, err = repository.Filters(ctx, repository.Runner, work.paths()); err != nil {
		return work, err
	}
	// With its filter off, git calls an LFS file modified as soon as its time has changed.
	for name, committed := range edited {
		if work.filters[name] == git.LFS && repository.PointerID(name) == committed {
			delete(work.exists, name)
		}
	}
	return work, nil
}

// split returns the paths to remove and to add, if a snapshot can hold them all.
func (u uncommitted) split(root string) (gone, present []string, err error) {
	if len(u.conflicted) > 0 {
		return nil, nil, problem("repository_busy", "Resolve them, or leave your uncommitted work out.", "There are unresolved conflicts in %s.", git.Name(u.conflicted))
	}
	var bytes int64
	for _, name := range u.paths() {
		if !u.exists[name] {
			gone = append(gone, name)
			continue
		}
		if filter := u.filters[name]; filter != "" && filter != git.LFS {
			return nil, nil, problem("filtered", "Commit or stash that file first.", "%q goes through the git filter %q, which KAIWU does not run.", name, filter)
		}
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil {
			bytes += info.Size()
		}
		present = append(present, name)
	}
	if err := checkLimits(len(u.exists), bytes); err != nil {
		return nil, nil, problem("too_large", "Add generated files to .gitignore, or commit the work.", "The uncommitted work cannot be included: %v.", err)
	}
	return gone, present, nil
}

func freeze(ctx context.Context, home protocol.Home, request protocol.Repository) (snapshot protocol.Snapshot, err error) {
	repository, answers, err := git.Open(ctx, request.Root, "HEAD^{tree}", "--symbolic-full-name", "HEAD")
	if err != nil {
		return snapshot, err
	}
	if head := answers[1]; head != git.Ref(request.Branch) {
		return snapshot, problem("other_branch", "Check out the Quest's branch, or leave your uncommitted work out.",
			"The Quest is for the branch %q, but your uncommitted work is on %q.", request.Branch, strings.TrimPrefix(head, "refs/heads/"))
	}
	work, err := readUncommitted(ctx, repository, request.Subdir)
	if err != nil || len(work.exists) == 0 {
		return snapshot, err
	}
	gone, present, err := work.split(repository.Root)
	if err != nil {
		return snapshot, err
	}
	if err := os.MkdirAll(home.Snapshots(), 0o700); err != nil {
		return snapshot, err
	}
	scratch, err := os.MkdirTemp(home.Snapshots(), ".freezing")
	if err != nil {
		return snapshot, err
	}
	defer func() { err = errors.Join(err, disk.Remove(scratch)) }()
	store, err := git.NewStore(scratch, repository)
	if err != nil {
		return snapshot, err
	}
	base, recorder := answers[0], store.Lend(repository).In(repository.Root, filepath.Join(scratch, "index"))
	if err := recorder.Do(ctx, "read-tree", base); err != nil {
		return snapshot, err
	}
	tree, refused, err := recorder.Record(ctx, gone, present)
	if names := refused.All(); len(names) > 0 {
		return snapshot, problem("unstorable", "Mend or remove those files, or leave your uncommitted work out.",
			"Git refuses the name or the working-tree-encoding of %s.", git.Name(names))
	}
	if err != nil || tree == base {
		return snapshot, err
	}
	return keepSnapshot(ctx, home, store, base, tree)
}

// keepSnapshot names the bundle by its hash, so that it never replaces another that an approval covers.
func keepSnapshot(ctx context.Context, home protocol.Home, store *git.Store, base, tree string) (snapshot protocol.Snapshot, err error) {
	changes, err := store.Changes(ctx, base, tree)
	if err != nil {
		return snapshot, err
	}
	bundle, err := os.CreateTemp(store.Path, "bundle")
	if err != nil {
		return snapshot, err
	}
	if err := errors.Join(store.Bundle(ctx, base, tree, bundle), bundle.Sync(), bundle.Close()); err != nil {
		return snapshot, err
	}
	file, err := protocol.HashFile(bundle.Name())
	if err != nil {
		return snapshot, err
	}
	name := filepath.Join(protocol.Home("").Snapshots(), file.SHA256+".bundle")
	if err := os.Rename(bundle.Name(), home.Path(name)); err != nil {
		return snapshot, err
	}
	return protocol.Snapshot{
		Layer: protocol.Layer{Bundle: name, SHA256: file.SHA256, BaseTree: base, Tree: tree},
		Files: firstPaths(git.Paths(changes)), FileCount: len(changes),
	}, protocol.Flush(home.Snapshots())
}
