package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// attribute maps each path to its value of an attribute, which may be "set",
// "unset" or "unspecified".
func (r Runner) attribute(ctx context.Context, name string, paths []string) (map[string]string, error) {
	fields, err := r.List(ctx, paths, "check-attr", "-z", "--stdin", name)
	values := map[string]string{}
	for i := 0; i+2 < len(fields); i += 3 {
		values[fields[i]] = fields[i+2]
	}
	return values, err
}

// AttributesOf returns a runner that sees the attributes which the user's git
// would with tree checked out. It is good until the next call.
func (s *Store) AttributesOf(ctx context.Context, tree string) (Runner, error) {
	// With no files in the work tree, git reads attributes from the index.
	reader := s.Lend(s.source).In(filepath.Join(s.Path, "empty"), filepath.Join(s.Path, "attributes-index"))
	if err := os.MkdirAll(reader.Dir, 0o700); err != nil {
		return reader, err
	}
	return reader, reader.Do(ctx, "read-tree", tree)
}

// merger returns a runner that merges each file by its attribute in ours. What
// only a program of the user's could merge is binary to it, and so a conflict.
func (s *Store) merger(ctx context.Context, ours, theirs string) (Runner, error) {
	file := filepath.Join(s.Path, "merge-attributes")
	merger := s.Set("core.attributesFile", file)
	changes, err := s.Changes(ctx, ours, theirs)
	if err != nil {
		return merger, err
	}
	reader, err := s.AttributesOf(ctx, ours)
	if err != nil {
		return merger, err
	}
	drivers, err := reader.attribute(ctx, "merge", Paths(changes))
	if err != nil {
		return merger, err
	}
	// A pattern is a glob inside a C string.
	literal := strings.NewReplacer(`\`, `\\\\`, `*`, `\\*`, `?`, `\\?`, `[`, `\\[`, `"`, `\"`, "\n", `\n`)
	rules := []byte("* -merge\n")
	for path, driver := range drivers {
		switch driver {
		case "set":
			driver = "text"
		case "unspecified":
			driver = cmp.Or(s.source.Config("merge.default"), "text")
		}
		if (driver == "text" || driver == "union") && s.source.Config("merge."+driver+".driver") == "" {
			rules = fmt.Appendf(rules, "\"/%s\" merge=%s\n", literal.Replace(path), driver)
		}
	}
	return merger, os.WriteFile(file, rules, 0o600)
}
