package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The modes of an Entry.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	ModeSubmodule  = "160000"
)

// Entry is what a tree has at a path. The zero Entry is nothing.
type Entry struct{ Mode, ID string }

// Absent says that the tree has nothing at the path.
func (e Entry) Absent() bool { return e.Mode == "" }

// IsFile says that the entry is a plain file.
func (e Entry) IsFile() bool { return e.Mode == ModeFile || e.Mode == ModeExecutable }

// Change is one path at which two trees differ.
type Change struct {
	Path     string
	Old, New Entry
}

// Paths lists the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// ByPath indexes changes.
func ByPath(changes []Change) map[string]Change {
	index := make(map[string]Change, len(changes))
	for _, change := range changes {
		index[change.Path] = change
	}
	return index
}

// Reversed returns the changes that undo changes.
func Reversed(changes []Change) []Change {
	reversed := make([]Change, len(changes))
	for i, change := range changes {
		reversed[i] = Change{change.Path, change.New, change.Old}
	}
	return reversed
}

// ParseRaw reads the ":mode mode id id status" field of git's raw diff format.
func ParseRaw(field string) (old, current Entry, status byte) {
	parts := strings.Fields(strings.TrimPrefix(field, ":"))
	entry := func(mode, id string) Entry {
		if mode == "000000" {
			return Entry{}
		}
		return Entry{mode, id}
	}
	return entry(parts[0], parts[2]), entry(parts[1], parts[3]), parts[4][0]
}

// Changes compares two trees. It reads only the subtrees in which they differ.
func (r Runner) Changes(ctx context.Context, from, to string, options ...string) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	fields, err := r.List(ctx, nil, slices.Concat(
		[]string{"diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"}, options, []string{"--end-of-options", from, to, "--"})...)
	var changes []Change
	for i := 0; err == nil && i+1 < len(fields); i += 2 {
		old, current, _ := ParseRaw(fields[i])
		changes = append(changes, Change{fields[i+1], old, current})
	}
	return changes, err
}

// Stage puts the New side of each change in the index.
func (r Runner) Stage(ctx context.Context, format Format, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	var removals, additions []string
	nothing := strings.Repeat("0", 2*format.hash().Size())
	for _, change := range changes {
		if change.New.Absent() {
			removals = append(removals, "0 "+nothing+"\t"+change.Path)
		} else {
			additions = append(additions, change.New.Mode+" "+change.New.ID+"\t"+change.Path)
		}
	}
	_, err := r.List(ctx, append(removals, additions...), "update-index", "-z", "--index-info")
	return err
}

// Refused lists the files that git would not store.
type Refused struct {
	// Names are those that could pass for git's own, such as git~1, or that may be no link.
	Names []string
	// Encodings do not fit their working-tree-encoding.
	Encodings []string
}

// All lists both kinds.
func (r Refused) All() []string { return slices.Concat(r.Names, r.Encodings) }

// Record brings the index up to date with files that are gone from the work
// tree or present in it, and returns the index's tree. A refused file stays
// there as it was.
func (r Runner) Record(ctx context.Context, gone, present []string) (tree string, refused Refused, err error) {
	if err := r.ForEach(ctx, gone, "update-index", "--force-remove"); err != nil {
		return "", refused, err
	}
	if err := r.add(ctx, present, &refused); err != nil {
		return "", refused, err
	}
	tree, err = r.Run(ctx, "write-tree")
	return tree, refused, err
}

func (r Runner) add(ctx context.Context, paths []string, refused *Refused) error {
	if len(paths) == 0 {
		return nil
	}
	report, err := r.Feed(ctx, strings.Join(paths, "\x00")+"\x00", "update-index", "--add", "--replace", "--verbose", "-z", "--stdin")
	switch half := len(paths) / 2; {
	case Exited(err, 128) && half > 0:
		// Git gives up on all files for the sake of one.
		if err := r.add(ctx, paths[:half], refused); err != nil {
			return err
		}
		return r.add(ctx, paths[half:], refused)
	case Exited(err, 128) && Said(err, "encod"):
		refused.Encodings = append(refused.Encodings, paths[0])
		return nil
	case err != nil:
		return err
	}
	// A name that git refuses is no failure to it: it only goes unreported.
	report += "\n"
	for _, path := range paths {
		var added bool
		if report, added = strings.CutPrefix(report, "add '"+path+"'\n"); !added {
			refused.Names = append(refused.Names, path)
		}
	}
	return nil
}

// Overlay returns tree with the New side of each change put over it.
func (s *Store) Overlay(ctx context.Context, tree string, changes []Change) (string, error) {
	if len(changes) == 0 {
		return tree, nil
	}
	index := filepath.Join(s.Path, "overlay-index")
	defer os.Remove(index)
	git := s.With("GIT_INDEX_FILE=" + index)
	if err := git.Do(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := git.Stage(ctx, s.Format, changes); err != nil {
		return "", err
	}
	return git.Run(ctx, "write-tree")
}

// merge joins the ways from base to ours and to theirs, by the attributes of
// ours. Where it names conflicts, the tree holds markers.
func (s *Store) merge(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	if base == ours {
		return theirs, nil, nil
	}
	merger, err := s.merger(ctx, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	return s.mergeWith(ctx, merger, base, ours, theirs)
}

// MergeLines merges by lines, whatever the attributes say.
func (s *Store) MergeLines(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	return s.mergeWith(ctx, s.Runner, base, ours, theirs)
}

func (s *Store) mergeWith(ctx context.Context, merger Runner, base, ours, theirs string) (tree string, conflicts []string, err error) {
	// Before git 2.40, only ancestry can tell merge-tree the base.
	root, err := s.Commit(ctx, base, "Base")
	if err != nil {
		return "", nil, err
	}
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}
	for _, side := range [][2]string{{ours, "ours"}, {theirs, "theirs"}} {
		commit, err := s.Commit(ctx, side[0], side[1], root)
		if err != nil {
			return "", nil, err
		}
		args = append(args, commit)
	}
	fields, err := merger.List(ctx, nil, args...)
	switch {
	case Exited(err, 129):
		return "", nil, fmt.Errorf("merging needs git 2.38 or later: %w", err)
	case err != nil && (!Exited(err, 1) || len(fields) < 2):
		return "", nil, err
	}
	for _, path := range fields[1:] {
		// Git moves a file out of a folder's way under such a name.
		for _, side := range args[len(args)-2:] {
			path = strings.TrimSuffix(path, "~"+side)
		}
		conflicts = append(conflicts, path)
	}
	return fields[0], slices.Compact(conflicts), nil
}

// Apply merges the way from base to result into onto. Of base and result, it
// needs only what a bundle holds.
func (s *Store) Apply(ctx context.Context, base, result, onto string) (tree string, conflicts []string, err error) {
	if base == result {
		return onto, nil, nil
	}
	tree, conflicts, err = s.merge(ctx, base, onto, result)
	if err == nil || Killed(err) {
		return tree, conflicts, err
	}
	// The rest of base has been pruned, so onto stands in for it. All that this
	// loses is to follow a file that onto has renamed.
	changes, err := s.Changes(ctx, base, result)
	if err != nil {
		return "", nil, err
	}
	return s.Replay(ctx, changes, onto)
}

// Replay merges changes into onto, path by path.
func (s *Store) Replay(ctx context.Context, changes []Change, onto string) (tree string, conflicts []string, err error) {
	base, err := s.Overlay(ctx, onto, Reversed(changes))
	if err != nil {
		return "", nil, err
	}
	result, err := s.Overlay(ctx, base, changes)
	if err != nil {
		return "", nil, err
	}
	return s.merge(ctx, base, onto, result)
}

// Name lists the first few paths for a message.
func Name(paths []string) string {
	const shown = 10
	quoted := make([]string, min(len(paths), shown))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%q", paths[i])
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(paths)-shown)
	}
	return strings.Join(quoted, ", ")
}
