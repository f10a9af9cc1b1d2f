package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"kaiwu/bridge/workspace/internal/git"
)

// forgetOldSpellings is for a disk that ignores case, as on macOS. When a result
// renames button.js to Button.js, the unedited old file answers to the new name
// too, and is none of the user's work.
func (c *checkout) forgetOldSpellings(present map[string]git.Entry) {
	leaving := map[string]string{}
	for _, change := range c.changes {
		if change.New.Absent() && present[change.Path] == change.Old {
			leaving[strings.ToLower(change.Path)] = change.Path
		}
	}
	for _, change := range c.changes {
		if old, found := leaving[strings.ToLower(change.Path)]; found && change.Old.Absent() && c.sameFile(old, change.Path) {
			present[change.Path] = change.Old
		}
	}
}

func (c *checkout) sameFile(one, other string) bool {
	first, firstErr := os.Lstat(filepath.Join(c.Root, one))
	second, secondErr := os.Lstat(filepath.Join(c.Root, other))
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
