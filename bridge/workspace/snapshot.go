package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// AfterSetup keeps all that setup has done to the files out of the result, and
// saves its downloads for the project's later attempts, unless it ran on an
// agent's unaccepted work. Call it when setup has passed and has no process
// left, and before the agent starts. With no setup commands, it can be skipped.
func (w *Workspace) AfterSetup(ctx context.Context) error {
	published := make(chan error, 1)
	go func() {
		if w.trusted {
			published <- w.publishCache(w.project)
		}
		close(published)
	}()
	err := w.rebase(ctx)
	if err := <-published; err != nil {
		w.note("cache_not_saved", "Setup's downloads were not saved for the next attempt: %v.", err)
	}
	return err
}

// settle ends Open.
func (w *Workspace) settle(ctx context.Context) (err error) {
	if runtime.GOOS == "darwin" {
		// Names that differ only in case are one file there, which is no deletion.
		return w.rebase(ctx)
	}
	w.known.since, err = nextTick(filepath.Join(w.path, "clock"))
	return err
}

// rebase takes the files as they are for those that the agent starts from.
func (w *Workspace) rebase(ctx context.Context) error {
	s := &scan{skip: func(file entry) bool { return w.copied.paths[file.path] }, limit: func(int, int64) error { return nil }}
	tree, err := w.snapshot(ctx, s)
	if err != nil {
		return err
	}
	for name := range w.known.files {
		if !s.seen[name] {
			delete(w.known.files, name)
		}
	}
	for _, file := range s.changed {
		w.known.add(file.path, file.stamp)
	}
	w.afterSetup, w.known.ignored = tree, s.ignored
	w.known.since, err = nextTick(filepath.Join(w.path, "clock"))
	return err
}

func (w *Workspace) snapshot(ctx context.Context, s *scan) (string, error) {
	// Each stage stays until the end. Were an inode of it reused, git could take
	// a later copy for the file that its index has.
	stage, err := os.MkdirTemp(w.path, "stage")
	if err != nil {
		return "", err
	}
	if s.root, err = os.OpenRoot(w.Dir); err != nil {
		return "", err
	}
	defer s.root.Close()
	s.known, s.stage = w.known, w.store.In(stage, w.index())
	if err := s.run(ctx); err != nil {
		return "", err
	}
	return s.record(ctx, w.afterSetup)
}

// Result snapshots the agent's work and writes protocol.BundleFile (unless
// nothing changed), PatchFile and ChangesFile into dir. Call it once, when the
// agent has no process left, and before the checks. To keep the partial work of
// an attempt that was stopped, pass a context that is not cancelled.
//
// Placeholders are paths, from Dir or from Subdir, that the harness may leave
// behind. Those that are new and empty are left out.
func (w *Workspace) Result(ctx context.Context, dir string, placeholders []string) (protocol.Change, error) {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return protocol.Change{}, err
	}
	defer root.Close()
	s := &scan{added: w.addedByAgent(root), limit: checkLimits, skip: func(file entry) bool {
		if file.size == 0 && slices.ContainsFunc(placeholders, func(name string) bool {
			return file.path == path.Clean(name) || file.path == path.Join(w.Subdir, name)
		}) {
			return true
		}
		return w.copied.paths[file.path]
	}}
	tree, err := w.snapshot(ctx, s)
	if err != nil {
		return protocol.Change{}, err
	}
	withheld, err := w.holdingCopies(root, s.changed)
	if err != nil {
		return protocol.Change{}, err
	}
	if tree, err = w.agentsShare(ctx, tree, withheld); err != nil {
		return protocol.Change{}, err
	}
	if tree, err = w.keepPointers(ctx, tree); err != nil {
		return protocol.Change{}, err
	}
	w.noteLeftOut(s)
	return writeEvidence(ctx, w.store, dir, w.base, tree)
}

// addedByAgent reads the agent's index for the files that it has added, which
// count even where they are ignored.
func (w *Workspace) addedByAgent(root *os.Root) map[string]bool {
	const maxIndexBytes = 256 << 20
	data, err := disk.ReadRegular(root, ".git/index", maxIndexBytes)
	var entries []git.IndexEntry
	if err == nil {
		entries, err = git.ParseIndex(data, w.store.Format)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.note("index_unreadable", "The agent left its git index unreadable, so ignored files that it added are not in the result.")
	}
	added := map[string]bool{}
	for _, entry := range entries {
		if _, tracked := w.known.files[entry.Path]; !tracked {
			added[entry.Path] = true
			markFolders(added, entry.Path)
		}
	}
	return added
}

// holdingCopies returns the changed files that now hold a copied file's content.
func (w *Workspace) holdingCopies(root *os.Root, changed []entry) ([]string, error) {
	var holders []string
	for _, file := range changed {
		if len(w.copied.blobs) == 0 || file.kind != unix.S_IFREG {
			continue
		}
		id, err := w.blobID(root, file.path)
		if err != nil {
			return nil, err
		}
		if w.copied.blobs[id] {
			holders = append(holders, file.path)
		}
	}
	if len(holders) > 0 {
		w.note("copy_withheld", "These files hold the content of a copied, ignored file, so they are left out of the result: %s.", git.Name(holders))
	}
	return holders, nil
}

// agentsShare returns start with the changes from afterSetup to final.
func (w *Workspace) agentsShare(ctx context.Context, final string, withheld []string) (string, error) {
	if w.afterSetup == w.start && len(withheld) == 0 {
		return final, nil
	}
	changes, err := w.store.Changes(ctx, w.afterSetup, final)
	if err != nil {
		return "", err
	}
	changes = slices.DeleteFunc(changes, func(change git.Change) bool { return slices.Contains(withheld, change.Path) })
	bySetup, err := w.store.Changes(ctx, w.start, w.afterSetup, "--diff-filter=M")
	if err != nil {
		return "", err
	}
	// Where both have edited a file, setup's lines are taken out again. If the
	// agent's lines depend on them, the file stays as the agent left it.
	edited := git.ByPath(bySetup)
	byBoth := func(change git.Change) bool { return edited[change.Path].New.IsFile() && change.New.IsFile() }
	if slices.ContainsFunc(changes, byBoth) {
		merged, conflicts, err := w.store.MergeLines(ctx, w.afterSetup, w.start, final)
		if err != nil {
			return "", err
		}
		undone, err := w.store.Changes(ctx, final, merged, "--diff-filter=M")
		if err != nil {
			return "", err
		}
		without := git.ByPath(undone)
		for i, change := range changes {
			if clean, found := without[change.Path]; found && byBoth(change) && !slices.Contains(conflicts, change.Path) {
				changes[i] = clean
			}
		}
	}
	return w.store.Overlay(ctx, w.start, changes)
}

func checkLimits(files int, bytes int64) error {
	var excess string
	switch {
	case files > protocol.MaxChangedFiles:
		excess = fmt.Sprintf("%d files", protocol.MaxChangedFiles)
	case bytes > protocol.MaxPatchBytes:
		excess = fmt.Sprintf("%d MiB", protocol.MaxPatchBytes>>20)
	default:
		return nil
	}
	return &protocol.Failure{
		Reason: protocol.ReasonHarnessFailed, Message: "the change is over the limit of " + excess,
		Remedy: "Add generated files to .gitignore, or split the work, then retry.",
	}
}
