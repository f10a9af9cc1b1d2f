package git

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"kaiwu/bridge/protocol"
)

// Bundle writes a git bundle of two commits, with the trees base and result.
// It holds both sides of every path that differs and nothing else, so it stays
// small and depends on no object that the user could prune.
func (s *Store) Bundle(ctx context.Context, base, result string, out io.Writer) error {
	changes, err := s.Changes(ctx, base, result, "-t")
	if err != nil {
		return err
	}
	parent, err := s.Commit(ctx, base, "Base")
	if err != nil {
		return err
	}
	commit, err := s.Commit(ctx, result, "Result", parent)
	if err != nil {
		return err
	}
	objects := []string{commit, parent, result, base}
	for _, change := range changes {
		for _, entry := range []Entry{change.New, change.Old} {
			if !entry.Absent() && entry.Mode != ModeSubmodule {
				objects = append(objects, entry.ID)
			}
		}
	}
	if _, err := fmt.Fprintf(out, "# v3 git bundle\n@object-format=%s\n%s refs/heads/result\n\n", s.Format, commit); err != nil {
		return err
	}
	return s.Stream(ctx, strings.NewReader(strings.Join(objects, "\n")+"\n"), out, "pack-objects", "--quiet", "--stdout", "--window=0")
}

// Import checks a layer's bundle against its hash, and adds its objects.
func (s *Store) Import(ctx context.Context, home protocol.Home, layer protocol.Layer) error {
	if layer.BaseTree == layer.Tree {
		return nil
	}
	if !filepath.IsLocal(layer.Bundle) {
		return fmt.Errorf("the bundle %q is not in the data folder", layer.Bundle)
	}
	file, err := protocol.HashFile(home.Path(layer.Bundle))
	if err != nil {
		return fmt.Errorf("read a recorded change: %w", err)
	}
	if file.SHA256 != layer.SHA256 {
		return fmt.Errorf("%s has changed since it was recorded: its SHA-256 differs", layer.Bundle)
	}
	return s.Do(ctx, "bundle", "unbundle", home.Path(layer.Bundle))
}

// Conflict is a layer that does not fit the tree under it.
type Conflict struct{ Paths []string }

func (c *Conflict) Error() string { return "conflict in " + Name(c.Paths) }

// Stack imports layers and merges them into tree, in order.
func (s *Store) Stack(ctx context.Context, home protocol.Home, tree string, layers ...protocol.Layer) (string, error) {
	for _, layer := range layers {
		if err := s.Import(ctx, home, layer); err != nil {
			return "", err
		}
		merged, conflicts, err := s.Apply(ctx, layer.BaseTree, layer.Tree, tree)
		if err != nil {
			return "", err
		}
		if len(conflicts) > 0 {
			return "", &Conflict{conflicts}
		}
		tree = merged
	}
	return tree, nil
}
