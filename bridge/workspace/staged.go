package workspace

import (
	"context"
	"errors"
	"fmt"

	"kaiwu/bridge/workspace/internal/git"
)

// findPartlyStaged looks at the included files that the index has in a third version.
func (c *checkout) findPartlyStaged(ctx context.Context) error {
	c.partlyStaged = map[string]git.Entry{}
	for _, change := range c.changes {
		staged, frozen := c.index[change.Path].Entry, c.frozen[change.Path].New
		if !staged.IsFile() || !frozen.IsFile() || c.replaceable(change, staged) {
			continue
		}
		between, err := c.liesBetween(ctx, change.Old, staged, frozen)
		if err != nil {
			return err
		}
		if between {
			c.partlyStaged[change.Path] = staged
		}
	}
	return nil
}

// liesBetween says that the way from old to frozen is no longer by way of
// staged. Then staged has no change of its own: one would have to be undone.
func (c *checkout) liesBetween(ctx context.Context, old, staged, frozen git.Entry) (bool, error) {
	empty := c.Format.TextID("")
	switch {
	case old.Absent() && staged.ID == empty: // As `git add -N` leaves it.
		return true, nil
	case old.Absent():
		old = git.Entry{Mode: git.ModeFile, ID: empty}
		if err := c.d.store.Do(ctx, "hash-object", "-w", "--stdin"); err != nil {
			return false, err
		}
	}
	if !old.IsFile() || staged.Mode != old.Mode && staged.Mode != frozen.Mode {
		return false, nil
	}
	var failure error
	text := true
	distance := func(from, to git.Entry) int {
		if from.ID == to.ID {
			return 0
		}
		counts, err := c.d.store.Run(ctx, "diff", "--numstat", "--minimal", from.ID, to.ID, "--")
		var added, deleted int
		_, binary := fmt.Sscan(counts, &added, &deleted)
		text, failure = text && binary == nil, errors.Join(failure, err)
		return added + deleted
	}
	detour := distance(old, staged) + distance(staged, frozen) - distance(old, frozen)
	return text && detour == 0, failure
}
