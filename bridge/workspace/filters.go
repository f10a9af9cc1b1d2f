package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

// A result holds the real content of LFS files, which is what a person reviews.
// A delivery turns each into the pointer and the object that git-lfs would make.

func (d *delivery) usesLFS() bool { return slices.Contains(d.repository.FilterNames(), git.LFS) }

// lfsDir holds the delivery's LFS objects until they are sent.
func (d *delivery) lfsDir() string { return filepath.Join(d.store.Path, "lfs") }

// filtersIn maps the paths of changes to their filters, by the attributes in tree.
func (d *delivery) filtersIn(ctx context.Context, tree string, changes []git.Change) (map[string]string, error) {
	if len(changes) == 0 || len(d.repository.FilterNames()) == 0 {
		return map[string]string{}, nil
	}
	reader, err := d.store.AttributesOf(ctx, tree)
	if err != nil {
		return nil, err
	}
	return d.repository.Filters(ctx, reader, git.Paths(changes))
}

// applyFilters returns tree as the user's git would store its changes. It refuses
// a filter other than LFS, such as one that encrypts: KAIWU runs no program that a
// repository names.
func (d *delivery) applyFilters(ctx context.Context, before, tree string) (string, error) {
	if len(d.repository.FilterNames()) == 0 {
		return tree, nil
	}
	changes, err := d.store.Changes(ctx, before, tree, "--diff-filter=d")
	if err != nil {
		return "", err
	}
	changes = slices.DeleteFunc(changes, func(change git.Change) bool { return !change.New.IsFile() })
	inTree, treeErr := d.filtersIn(ctx, tree, changes)
	inCheckout, err := d.repository.Filters(ctx, d.repository.Runner, git.Paths(changes))
	if err := errors.Join(treeErr, err); err != nil {
		return "", err
	}
	refused := map[string]string{}
	for _, filters := range []map[string]string{inTree, inCheckout} {
		for name, filter := range filters {
			if filter != git.LFS {
				refused[name] = filter
			}
		}
	}
	if names := slices.Sorted(maps.Keys(refused)); len(names) > 0 {
		refusal := problem("filtered", "Retry without changing those files, or apply the diff yourself: `kaiwu quest diff ID | git apply`.",
			"KAIWU does not run the git filter %q, which is needed to store %s. Nothing was changed.", refused[names[0]], git.Name(names))
		refusal.Files = names
		return "", refusal
	}
	if len(inTree) == 0 {
		return tree, nil
	}
	if err := d.toPointers(ctx, tree, changes); err != nil {
		return "", err
	}
	return d.store.Overlay(ctx, tree, changes)
}

// toPointers rewrites the New side of each change that tree has LFS store.
func (d *delivery) toPointers(ctx context.Context, tree string, changes []git.Change) error {
	filters, err := d.filtersIn(ctx, tree, changes)
	for i, change := range changes {
		if err == nil && filters[change.Path] == git.LFS && change.New.IsFile() {
			changes[i].New.ID, err = d.store.Clean(ctx, change.New.ID, d.lfsDir())
		}
	}
	return err
}

// mergeAsPointers is for a layer that began from content which has since been
// committed, as a pointer: that of a prerequisite's result.
func (d *delivery) mergeAsPointers(ctx context.Context, onto string, layer protocol.Layer) (string, error) {
	changes, err := d.store.Changes(ctx, layer.BaseTree, layer.Tree)
	for range 2 {
		if err == nil {
			err = d.toPointers(ctx, onto, changes)
			changes = git.Reversed(changes)
		}
	}
	if err != nil {
		return "", err
	}
	merged, conflicts, err := d.store.Replay(ctx, changes, onto)
	if err == nil && len(conflicts) > 0 {
		err = &git.Conflict{Paths: conflicts}
	}
	return merged, err
}

// sendLFS gives the repository, durably, the LFS objects that it lacks.
func (d *delivery) sendLFS() error {
	entries, _ := os.ReadDir(d.lfsDir()) // There is no folder if there are none.
	for _, entry := range entries {
		if err := d.repository.AddLFSObject(filepath.Join(d.lfsDir(), entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
