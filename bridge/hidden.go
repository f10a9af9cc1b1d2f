package bridge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kaiwu/bridge/sandbox"
)

// hide keeps a harness from the workspace's files of these names: see Launch.Hidden.
func (s *site) hide(spec *sandbox.Spec, names []string) error {
	hidden, err := findHidden(s.workspace.Host, s.terms.Repository.Subdir, names)
	workspace := slices.IndexFunc(spec.Mounts, func(mount sandbox.Mount) bool { return mount.Host == s.workspace.Host })
	spec.Mounts[workspace].Hidden = hidden
	return err
}

// findHidden returns where the names lead, from subdir and each folder above it.
func findHidden(workspace, subdir string, names []string) ([]string, error) {
	top, err := filepath.EvalSymlinks(workspace)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var hidden []string
	for folder, more := filepath.Join(".", subdir), true; more; folder, more = filepath.Dir(folder), folder != "." {
		for _, name := range names {
			name = filepath.Join(folder, name)
			_, err := root.Stat(name)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			real, linkErr := filepath.EvalSymlinks(filepath.Join(top, name))
			if err != nil || linkErr != nil {
				return nil, fmt.Errorf("the harness would load %s, which cannot be hidden from it: it must not be a link out of the repository", name)
			}
			hidden = append(hidden, real[len(top):])
		}
	}
	// What lies deeper comes first: nothing can be covered inside a cover.
	slices.Sort(hidden)
	slices.Reverse(hidden)
	return slices.Compact(hidden), nil
}
