package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// manifest is the workspace as the last snapshot saw it.
type manifest struct {
	files      map[string]git.Stamp
	folders    map[string]bool
	submodules map[string]bool
	// ignored holds the ignored files and folders that were there by then.
	ignored map[string]bool
	// since divides the times of change into before that snapshot and after.
	since int64
}

func newManifest(entries []git.IndexEntry) manifest {
	m := manifest{files: make(map[string]git.Stamp, len(entries)), folders: map[string]bool{}, submodules: map[string]bool{}}
	for _, entry := range entries {
		m.add(entry.Path, entry.Stamp)
		if entry.Submodule {
			m.submodules[entry.Path] = true
		}
	}
	return m
}

func (m manifest) add(name string, stamp git.Stamp) {
	m.files[name] = stamp
	markFolders(m.folders, name)
}

func markFolders(folders map[string]bool, name string) {
	for end := strings.LastIndexByte(name, '/'); end > 0 && !folders[name[:end]]; end = strings.LastIndexByte(name[:end], '/') {
		folders[name[:end]] = true
	}
}

// leftOver says whether file is an ignored one that the agent has not touched.
func (m manifest) leftOver(file entry) bool {
	for name := file.path; name != "." && file.stamp.Changed < m.since; name = path.Dir(name) {
		if m.ignored[name] {
			return true
		}
	}
	return false
}

// entry is one name in the workspace.
type entry struct {
	path  string
	kind  uint32
	size  int64
	stamp git.Stamp
}

func stamp(stat *unix.Stat_t) git.Stamp {
	return git.Stamp{Changed: stat.Ctim.Nano(), Inode: uint32(stat.Ino)} //nolint:gosec // Git's index keeps 32 bits.
}

func stampOf(path string) (git.Stamp, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return stamp(&stat), err
}

// nextTick waits for the file system's coarse clock to move, so that no later
// write can leave a file with the stamp that it has now.
func nextTick(probe string) (int64, error) {
	var first int64
	for {
		err := os.WriteFile(probe, []byte{0}, 0o600)
		now, statErr := stampOf(probe)
		if err := errors.Join(err, statErr); err != nil || first != 0 && now.Changed != first {
			return now.Changed, err
		}
		first = now.Changed
		time.Sleep(500 * time.Microsecond)
	}
}

// scan finds how a workspace differs from its manifest.
type scan struct {
	root  *os.Root
	known manifest
	// stage is the work tree that git sees. It holds copies and nothing else.
	stage git.Runner
	// added holds what the agent has given to its git, with the folders above.
	added map[string]bool
	skip  func(entry) bool
	limit func(files int, bytes int64) error

	seen    map[string]bool
	rules   []string
	changed []entry
	bytes   int64
	ignored map[string]bool
	leftOut map[obstacle][]string
	refused git.Refused
}

// run walks level by level. It enters a new folder only when git has said that
// it is not ignored, so a node_modules costs nothing.
func (s *scan) run(ctx context.Context) error {
	s.seen, s.ignored, s.leftOut = make(map[string]bool, len(s.known.files)), map[string]bool{}, map[obstacle][]string{}
	var unknown []entry
	for folders := []string{"."}; len(folders) > 0; {
		found, err := s.list(ctx, folders)
		if err != nil {
			return err
		}
		var wanted []entry
		for _, file := range found {
			switch s.classify(file) {
			case take:
				wanted = append(wanted, file)
			case ask:
				unknown = append(unknown, file)
			case pass:
			}
		}
		if folders = s.take(wanted); len(folders) == 0 {
			if wanted, err = s.notIgnored(ctx, unknown); err != nil {
				return err
			}
			folders, unknown = s.take(wanted), nil
		}
		if err := s.limit(len(s.changed), s.bytes); err != nil {
			return err
		}
	}
	return nil
}

type verdict int

const (
	pass verdict = iota
	take
	ask
)

func (s *scan) classify(file entry) verdict {
	if file.kind == unix.S_IFREG && path.Base(file.path) == ".gitignore" {
		s.rules = append(s.rules, file.path)
	}
	old, tracked := s.known.files[file.path]
	switch obstacle := s.known.obstacle(file); {
	case obstacle != none && file.stamp.Changed < s.known.since:
		return pass
	case obstacle == gitDirectory:
		if file.path == ".git" || s.known.inSubmodule(file.path) {
			return pass
		}
		return take
	case obstacle != none:
		return ask
	case file.kind == unix.S_IFDIR && s.known.submodules[file.path]:
		s.seen[file.path] = true
		return take
	case file.kind == unix.S_IFDIR:
		if s.known.folders[file.path] || s.added[file.path] {
			return take
		}
		return ask
	case tracked:
		if s.seen[file.path] = true; old == file.stamp {
			return pass
		}
		return take
	case s.known.leftOver(file) || s.skip(file):
		return pass
	case s.added[file.path]:
		return take
	}
	return ask
}

// take keeps the files as changed, and returns the folders.
func (s *scan) take(wanted []entry) (folders []string) {
	for _, file := range wanted {
		if obstacle := s.known.obstacle(file); obstacle != none {
			s.leftOut[obstacle] = append(s.leftOut[obstacle], file.path)
		} else if file.kind == unix.S_IFDIR {
			folders = append(folders, file.path)
		} else {
			s.changed, s.bytes = append(s.changed, file), s.bytes+file.size
		}
	}
	return folders
}

func (s *scan) list(ctx context.Context, folders []string) ([]entry, error) {
	lists := make([][]entry, len(folders))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, folder := range folders {
		group.Go(func() (err error) {
			if lists[i], err = s.listOne(folder); errors.Is(err, fs.ErrPermission) && s.root.Chmod(folder, 0o755) == nil {
				lists[i], err = s.listOne(folder)
			}
			return err
		})
	}
	if err := errors.Join(group.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

func (s *scan) listOne(folder string) ([]entry, error) {
	dir, err := s.root.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	entries, descriptor := make([]entry, 0, len(names)), int(dir.Fd())
	prefix := strings.TrimPrefix(folder+"/", "./")
	for _, name := range names {
		var stat unix.Stat_t
		if err := unix.Fstatat(descriptor, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return nil, &fs.PathError{Op: "stat", Path: prefix + name, Err: err}
		}
		kind := uint32(stat.Mode) & unix.S_IFMT //nolint:unconvert,nolintlint // It has 16 bits on macOS.
		entries = append(entries, entry{prefix + name, kind, stat.Size, stamp(&stat)})
	}
	return entries, nil
}

func (s *scan) notIgnored(ctx context.Context, unknown []entry) ([]entry, error) {
	if len(unknown) == 0 {
		return nil, nil
	}
	for _, name := range s.rules {
		if err := s.copy(entry{path: name, kind: unix.S_IFREG}); err != nil {
			return nil, err
		}
	}
	s.rules = nil
	questions := make([]string, len(unknown))
	for i, file := range unknown {
		// The dot keeps a name that starts with a colon from being pathspec magic.
		questions[i] = "./" + file.path
		if file.kind == unix.S_IFDIR {
			if err := os.MkdirAll(filepath.Join(s.stage.Dir, file.path), 0o777); err != nil {
				return nil, err
			}
		}
	}
	answers, err := s.stage.List(ctx, questions, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !git.Exited(err, 1) {
		return nil, err
	}
	for _, answer := range answers {
		s.ignored[strings.TrimPrefix(answer, "./")] = true
	}
	return slices.DeleteFunc(unknown, func(file entry) bool { return s.ignored[file.path] }), nil
}

func (s *scan) copy(file entry) error {
	target := filepath.Join(s.stage.Dir, file.path)
	if file.kind == unix.S_IFLNK {
		return disk.CopyLink(s.root, file.path, target)
	}
	err := disk.Copy(s.root, file.path, target)
	if errors.Is(err, fs.ErrPermission) {
		if info, statErr := s.root.Lstat(file.path); statErr == nil && s.root.Chmod(file.path, info.Mode()|0o600) == nil {
			return disk.Copy(s.root, file.path, target)
		}
	}
	return err
}

// record copies the changed files to the stage, and returns the new tree.
func (s *scan) record(ctx context.Context, old string) (tree string, err error) {
	var gone, present []string
	for name := range s.known.files {
		if !s.seen[name] {
			gone = append(gone, name)
		}
	}
	if len(gone)+len(s.changed) == 0 {
		return old, nil
	}
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, file := range s.changed {
		present = append(present, file.path)
		group.Go(func() error { return s.copy(file) })
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	slices.Sort(present)
	tree, s.refused, err = s.stage.Record(ctx, gone, present)
	return tree, err
}
