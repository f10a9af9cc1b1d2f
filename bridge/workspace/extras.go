package workspace

import (
	"context"
	"encoding/hex"
	"errors"
	"path"
	"path/filepath"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

// fillLFS puts content in place of each LFS pointer whose object the user has.
func (w *Workspace) fillLFS(ctx context.Context, source *git.Repository) error {
	w.lfs = map[string]string{}
	filled, err := w.replacePointers(ctx, source, "")
	for _, name := range filled {
		stamp, stampErr := stampOf(filepath.Join(w.Dir, name))
		w.known.files[name], err = stamp, errors.Join(err, stampErr)
	}
	return err
}

// replacePointers works on the repository at prefix, and returns its paths.
func (w *Workspace) replacePointers(ctx context.Context, source *git.Repository, prefix string) ([]string, error) {
	if !protocol.Exists(source.LFSDir()) {
		return nil, nil
	}
	work := git.Isolated(filepath.Join(w.Dir, prefix))
	names, err := work.Filtered(ctx, git.LFS)
	if err != nil {
		return nil, err
	}
	var filled, missing []string
	for _, name := range names {
		file := filepath.Join(work.Dir, name)
		content, isPointer := git.ReadPointer(file)
		if !isPointer {
			continue
		}
		object := git.LFSObject(source.LFSDir(), content)
		if !protocol.Exists(object) {
			missing = append(missing, path.Join(prefix, name))
			continue
		}
		if err := git.Smudge(file, object); err != nil {
			return nil, err
		}
		w.lfs[path.Join(prefix, name)] = content.SHA256
		filled = append(filled, name)
	}
	if len(missing) > 0 {
		w.note("lfs_missing", "These LFS files are only pointers in the attempt: %s. Run `git lfs pull` to download them.", git.Name(missing))
	}
	// The agent's git has no LFS filter, and would call them modified.
	return filled, work.ForEach(ctx, filled, "update-index", "--assume-unchanged")
}

// keepPointers gives back its pointer to each LFS file whose content is as it
// was. Else one that was only touched would look rewritten.
func (w *Workspace) keepPointers(ctx context.Context, tree string) (string, error) {
	if len(w.lfs) == 0 {
		return tree, nil
	}
	changes, err := w.store.Changes(ctx, w.start, tree, "--diff-filter=M")
	if err != nil {
		return "", err
	}
	var kept []git.Change
	for _, change := range changes {
		if before := w.lfs[change.Path]; before != "" && change.New.IsFile() {
			if now, err := protocol.HashFile(filepath.Join(w.Dir, change.Path)); err == nil && now.SHA256 == before {
				change.New.ID = change.Old.ID
				kept = append(kept, change)
			}
		}
	}
	return w.store.Overlay(ctx, tree, kept)
}

// fillSubmodules checks out each submodule among entries that the user has
// initialised, at the commit that the repository at prefix records.
func (w *Workspace) fillSubmodules(ctx context.Context, parent *git.Repository, prefix string, entries []git.IndexEntry) error {
	for _, entry := range entries {
		if !entry.Submodule {
			continue
		}
		name, commit := path.Join(prefix, entry.Path), hex.EncodeToString(entry.ID)
		place := filepath.Join(parent.Root, entry.Path)
		source, _, err := git.Open(ctx, place, commit+"^{commit}")
		if err != nil || source.Root != place {
			w.note("submodule_missing", "The submodule %q is empty in the attempt. Run `git submodule update --init --recursive` to have it there.", name)
			continue
		}
		if err := w.fillSubmodule(ctx, source, name, commit); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) fillSubmodule(ctx context.Context, source *git.Repository, name, commit string) error {
	dir := filepath.Join(w.Dir, name)
	if err := git.Borrow(filepath.Join(dir, ".git"), source, commit, agentConfig); err != nil {
		return err
	}
	if err := readTree(ctx, git.Isolated(dir), commit); err != nil {
		return err
	}
	if _, err := w.replacePointers(ctx, source, name); err != nil {
		return err
	}
	entries, err := readIndex(filepath.Join(dir, ".git", "index"), source.Format)
	if err != nil {
		return err
	}
	w.ReadOnly = append(w.ReadOnly, source.ObjectDirs()...)
	for _, entry := range entries {
		if !entry.Submodule {
			w.submodule = append(w.submodule, path.Join(name, entry.Path))
		}
	}
	return w.fillSubmodules(ctx, source, name, entries)
}
