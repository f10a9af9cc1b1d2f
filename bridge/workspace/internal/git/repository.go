package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kaiwu/bridge/protocol"
)

// Repository is one work tree of a user's repository.
type Repository struct {
	Runner
	Root      string
	GitDir    string
	CommonDir string
	Format    Format
	config    map[string]string
}

// Find describes the repository around dir. The same process answers the
// questions, which are arguments of git rev-parse, a line each. Call Configure
// before any command that reads or writes the work tree.
func Find(ctx context.Context, dir string, questions ...string) (*Repository, []string, error) {
	runner := newRunner(dir, protocol.HostEnvironment()...)
	out, err := runner.Run(ctx, append([]string{
		"rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format",
	}, questions...)...)
	if err != nil {
		return nil, nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) < 4 || lines[3] != "sha1" && lines[3] != "sha256" {
		return nil, nil, errors.New("the repository's path has a line break in it, or git is older than " + OldestVersion)
	}
	runner.Dir = lines[0]
	return &Repository{Runner: runner, Root: lines[0], GitDir: lines[1], CommonDir: lines[2], Format: Format(lines[3])}, lines[4:], nil
}

// Open is Find and Configure for a path that must be the top of a work tree.
func Open(ctx context.Context, root string, questions ...string) (*Repository, []string, error) {
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, nil, fmt.Errorf("the repository is gone: %w", err)
	}
	repository, answers, err := Find(ctx, resolved, questions...)
	if err != nil {
		return nil, nil, err
	}
	if repository.Root != resolved {
		return nil, nil, fmt.Errorf("%s is no longer the top of a git repository", root)
	}
	return repository, answers, repository.Configure(ctx)
}

// Configure reads the configuration, and turns off each filter in it.
func (r *Repository) Configure(ctx context.Context) error {
	entries, err := r.List(ctx, nil, "config", "--list", "-z")
	r.config = map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		r.config[key] = value
		if last := strings.LastIndexByte(key, '.'); strings.HasPrefix(key, "filter.") && last > len("filter") {
			filter := key[:last]
			r.Runner = r.Set(filter+".clean", "", filter+".smudge", "", filter+".process", "", filter+".required", "false")
		}
	}
	return err
}

// Config returns the value of a key, which is spelled in lower case.
func (r *Repository) Config(key string) string { return r.config[key] }

// GitDirs lists the git directory of each work tree.
func (r *Repository) GitDirs() []string {
	dirs := []string{r.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees")) // Most have none.
	for _, entry := range linked {
		dirs = append(dirs, filepath.Join(r.CommonDir, "worktrees", entry.Name()))
	}
	return dirs
}

// WorkTree is one place where a repository is checked out.
type WorkTree struct {
	Path, Ref string
	// Removed is true of a folder that is gone, unless it is locked, as on a disk that is unplugged.
	Removed bool
}

// WorkTrees lists them all, the main one first.
func (r *Repository) WorkTrees(ctx context.Context) (trees []WorkTree, err error) {
	fields, err := r.List(ctx, nil, "worktree", "list", "--porcelain", "-z")
	for _, field := range fields {
		switch name, value, _ := strings.Cut(field, " "); name {
		case "worktree":
			trees = append(trees, WorkTree{Path: value})
		case "branch":
			trees[len(trees)-1].Ref = value
		case "prunable":
			trees[len(trees)-1].Removed = true
		}
	}
	return trees, err
}

// Partial says whether this is a partial clone, which can lack any object.
func (r *Repository) Partial() bool {
	packs, _ := fs.Glob(os.DirFS(r.CommonDir), "objects/pack/*.promisor")
	return len(packs) > 0
}

// FilterNames lists the filters through which the user's own git stores files.
func (r *Repository) FilterNames() []string {
	names := map[string]bool{}
	for key, command := range r.config {
		if rest, found := strings.CutPrefix(key, "filter."); found && command != "" {
			if step := filepath.Ext(rest); step == ".clean" || step == ".process" {
				names[strings.TrimSuffix(rest, step)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Filtered lists the files of the index whose attributes name the filter.
func (r Runner) Filtered(ctx context.Context, filter string) ([]string, error) {
	return r.List(ctx, nil, "ls-files", "-z", ":(attr:filter="+filter+")")
}

// Filters maps each path that the user's own git would filter to the filter's
// name. The attributes are those that runner sees.
func (r *Repository) Filters(ctx context.Context, runner Runner, paths []string) (map[string]string, error) {
	names := r.FilterNames()
	if len(paths) == 0 || len(names) == 0 {
		return map[string]string{}, nil
	}
	filters, err := runner.attribute(ctx, "filter", paths)
	maps.DeleteFunc(filters, func(_, name string) bool { return !slices.Contains(names, name) })
	return filters, err
}

// Excludes returns the ignore rules that the user keeps outside the work tree.
func (r *Repository) Excludes() string {
	home := os.Getenv("HOME")
	global := cmp.Or(r.config["core.excludesfile"],
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore"))
	if rest, found := strings.CutPrefix(global, "~/"); found {
		global = filepath.Join(home, rest)
	}
	var rules string
	for _, path := range []string{global, filepath.Join(r.CommonDir, "info", "exclude")} {
		text, _ := os.ReadFile(path) // Both are optional.
		rules += strings.TrimPrefix(string(text), "\ufeff") + "\n"
	}
	return rules
}

// ObjectDirs returns the folder of objects and all that it borrows from,
// however indirectly, with links resolved.
func (r *Repository) ObjectDirs() []string {
	var dirs []string
	for queue := []string{filepath.Join(r.CommonDir, "objects")}; len(queue) > 0; queue = queue[1:] {
		dir, err := filepath.EvalSymlinks(queue[0])
		// The sandbox can read these, so a folder must look like git's to count.
		if err != nil || slices.Contains(dirs, dir) || len(dirs) > 0 && filepath.Base(queue[0]) != "objects" {
			continue
		}
		dirs = append(dirs, dir)
		alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
		for line := range strings.SplitSeq(string(alternates), "\n") {
			if unquoted, err := strconv.Unquote(line); err == nil {
				line = unquoted
			}
			switch {
			case filepath.IsAbs(line):
				queue = append(queue, line)
			case line != "" && line[0] != '#':
				queue = append(queue, filepath.Join(dir, line))
			}
		}
	}
	return dirs
}

// Ref is the full name of a protocol.Repository's branch.
func Ref(branch string) string {
	if branch == protocol.DetachedHead {
		return branch
	}
	return "refs/heads/" + branch
}

// Resolve returns the object that revision names, or "" if there is none.
func (r Runner) Resolve(ctx context.Context, revision string) (string, error) {
	id, err := r.Run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision)
	if Exited(err, 1) {
		return "", nil
	}
	return id, err
}
