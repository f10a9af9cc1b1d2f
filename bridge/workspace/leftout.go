package workspace

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/workspace/internal/git"
)

// obstacle is why a result cannot hold something that the checks will see.
type obstacle int

const (
	none obstacle = iota
	gitDirectory
	special
	inSubmodule
)

func (m manifest) obstacle(file entry) obstacle {
	switch {
	case strings.EqualFold(path.Base(file.path), ".git"):
		return gitDirectory
	case file.kind == unix.S_IFDIR:
		return none
	case file.kind != unix.S_IFREG && file.kind != unix.S_IFLNK:
		return special
	case m.inSubmodule(file.path):
		return inSubmodule
	}
	return none
}

func (m manifest) inSubmodule(name string) bool {
	for len(m.submodules) > 0 && name != "." {
		if name = path.Dir(name); m.submodules[name] {
			return true
		}
	}
	return false
}

// noteLeftOut tells the reviewer which of the agent's files the result lacks, and why.
func (w *Workspace) noteLeftOut(s *scan) {
	note := func(code string, paths []string, format string) {
		if slices.Sort(paths); len(paths) > 0 {
			w.note(code, format, git.Name(slices.Compact(paths)))
		}
	}
	note("left_out", s.refused.Names, "Git refuses to store these paths, since it keeps such names for itself. The checks see them, but the result lacks them: %s.")
	note("left_out", s.refused.Encodings, "These files are not in the working-tree-encoding that .gitattributes gives them. The checks see these edits, but the result lacks them: %s.")
	note("left_out", s.leftOut[gitDirectory], "A result holds the plain files of a nested repository, but not its .git. The checks see these, but the result lacks them: %s.")
	note("left_out", s.leftOut[special], "Git cannot store sockets, FIFOs or devices. The checks see these, but the result lacks them: %s.")

	edited := s.leftOut[inSubmodule]
	// The scan passes over files that are deleted, or tracked though ignored.
	for _, name := range w.submodule {
		if stamp, err := stampOf(filepath.Join(w.Dir, name)); err != nil || stamp.Changed >= w.known.since {
			edited = append(edited, name)
		}
	}
	note("submodule_edited", edited, "The agent edited submodules, which are other repositories. The checks see these edits, but the result lacks them: %s.")
}
