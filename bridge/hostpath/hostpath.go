// Package hostpath finds the programs that the bridge starts outside the
// sandbox. An accepted result can have changed any file in any work tree of any
// project, and direnv or npm put such folders on PATH, so none of them counts.
// It reads git's files itself, since it must also find git.
package hostpath

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
)

// Guard knows projects by the git directory that their work trees share.
type Guard struct{ repositories []string }

// New guards against all of the user's projects, and the work trees at more.
func New(more ...string) Guard {
	var guard Guard
	for _, root := range append(strings.Split(os.Getenv(protocol.ProjectsVariable), "\n"), more...) {
		if repository := repositoryAt(root); repository != "" {
			guard.repositories = append(guard.repositories, repository)
		}
	}
	return guard
}

// repositoryAt is empty unless folder is the top of a work tree. See gitrepository-layout.
func repositoryAt(folder string) string {
	dir := filepath.Join(folder, ".git")
	if !filepath.IsAbs(dir) || !protocol.Exists(dir) {
		return ""
	}
	if text, err := os.ReadFile(dir); err == nil {
		dir = from(folder, strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
	}
	if text, err := os.ReadFile(filepath.Join(dir, "commondir")); err == nil {
		dir = from(dir, strings.TrimSpace(string(text)))
	}
	real, _ := filepath.EvalSymlinks(dir)
	return real
}

// from returns where a path leads that is written in folder.
func from(folder, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	real, _ := filepath.EvalSymlinks(folder)
	return filepath.Join("/", real, path)
}

// Exposed says whether a result could change what is at path: the way to it,
// with each link on that way, passes through a work tree.
func (g Guard) Exposed(path string) bool {
	if !filepath.IsAbs(path) {
		return true
	}
	seen := map[string]bool{}
	for ways := []string{filepath.Clean(path)}; len(ways) > 0; ways = ways[1:] {
		// No result can write in a .git.
		for step := ways[0]; !seen[step] && filepath.Base(step) != ".git"; step = filepath.Dir(step) {
			if seen[step] = true; slices.Contains(g.repositories, repositoryAt(step)) {
				return true
			}
			if target, err := os.Readlink(step); err == nil {
				ways = append(ways, from(filepath.Dir(step), target))
			}
		}
	}
	return false
}

// Folders returns those of the user's PATH that are not exposed. Each is clean,
// so that it leads where it was seen to lead.
func (g Guard) Folders() (folders []string) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if !g.Exposed(folder) {
			folders = append(folders, filepath.Clean(folder))
		}
	}
	return folders
}

// Variable is PATH for a child: first, then Folders. It is never empty, which
// would mean the current folder.
func (g Guard) Variable(first ...string) string {
	return "PATH=" + cmp.Or(strings.Join(slices.Concat(first, g.Folders()), ":"), os.DevNull)
}

// Find returns the first program of that name on PATH that is not exposed.
func (g Guard) Find(name string) (string, error) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && !g.Exposed(path) {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
