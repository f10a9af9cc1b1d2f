package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

// planMerge and planBranch make the delivery's commit in its store, and change nothing else.
func (d *delivery) planMerge(ctx context.Context) (journal, error) {
	planned := journal{Delivery: protocol.Delivery{Branch: d.Repository.Branch}}
	var err error
	if planned.Parent, err = d.repository.Resolve(ctx, git.Ref(planned.Branch)+"^{commit}"); err != nil {
		return planned, err
	} else if planned.Parent == "" {
		return planned, problem("no_branch", "Accept it as a branch.", "The branch %q is gone.", planned.Branch)
	}
	if planned.WorkTree, err = d.checkedOutAt(ctx); err != nil {
		return planned, err
	}
	// The user's identity can depend on the work tree and on its branch.
	if d.repository, err = d.open(ctx, cmp.Or(planned.WorkTree, d.repository.Root)); err != nil {
		return planned, err
	}
	d.known = planned.Parent
	if planned.Commit, err = d.commitOn(ctx, planned.Parent, d.message(), d.Result); err != nil {
		return planned, err
	}
	// While a signature waits for its passphrase, the user may switch branches.
	planned.WorkTree, err = d.checkedOutAt(ctx)
	return planned, err
}

// planBranch builds on the attempt's own base or, if that was pruned, on its branch.
func (d *delivery) planBranch(ctx context.Context) (planned journal, err error) {
	d.known = ""
	for _, revision := range []string{d.BaseCommit, git.Ref(d.Repository.Branch), "HEAD"} {
		if d.known == "" && err == nil {
			d.known, err = d.repository.Resolve(ctx, revision+"^{commit}")
		}
	}
	if err != nil {
		return planned, err
	}
	planned.Commit = d.known
	for _, prerequisite := range d.Stack {
		if planned.Commit, err = d.commitAnyhow(ctx, planned.Commit, "Add the result of a prerequisite", prerequisite); err != nil {
			return planned, err
		}
	}
	if planned.Commit, err = d.commitAnyhow(ctx, planned.Commit, d.message(), d.Result); err != nil {
		return planned, err
	}
	planned.Branch, err = d.freeBranchName(ctx)
	return planned, err
}

func (d *delivery) freeBranchName(ctx context.Context) (string, error) {
	branches, err := d.repository.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads/kaiwu*", "refs/heads/kaiwu/")
	taken := func(name string) bool { return strings.Contains(branches+"\n", git.Ref(name)+"\n") }
	stem := fmt.Sprintf("kaiwu/quest-%d-%d", d.QuestID, d.Attempt)
	// A branch named kaiwu leaves no room for a folder of that name.
	if taken("kaiwu") {
		stem = strings.Replace(stem, "/", "-", 1)
	}
	name := stem
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name, err
}

// commitAnyhow is for a new branch, which is the way out of a conflict and so
// must have none: a commit of its own first puts back what the layer began from.
func (d *delivery) commitAnyhow(ctx context.Context, parent, message string, layer protocol.Layer) (string, error) {
	commit, err := d.commitOn(ctx, parent, message, layer)
	if refusal, ok := errors.AsType[*protocol.Problem](err); !ok || refusal.Code != protocol.ProblemConflict {
		return commit, err
	}
	backwards, err := d.store.Changes(ctx, layer.Tree, layer.BaseTree)
	if err != nil {
		return "", err
	}
	restored, err := d.store.Overlay(ctx, parent, backwards)
	if err != nil {
		return "", err
	}
	if parent, err = d.commitTree(ctx, parent, "Restore the files that the attempt began from", restored); err != nil {
		return "", err
	}
	return d.commitOn(ctx, parent, message, layer)
}

// commitOn merges layer into parent, as one commit.
func (d *delivery) commitOn(ctx context.Context, parent, message string, layer protocol.Layer) (string, error) {
	before, err := d.store.Resolve(ctx, parent+"^{tree}")
	if err != nil {
		return "", err
	}
	merged, err := d.store.Stack(ctx, d.home, before, layer)
	if _, conflict := errors.AsType[*git.Conflict](err); conflict && d.usesLFS() {
		merged, err = d.mergeAsPointers(ctx, before, layer)
	}
	if conflict, ok := errors.AsType[*git.Conflict](err); ok && layer == d.Result {
		merged, err = d.mergeOverFrozen(ctx, before, conflict)
	}
	if conflict, ok := errors.AsType[*git.Conflict](err); ok {
		refusal := problem(protocol.ProblemConflict, "Retry the Quest on the branch as it is now, or accept it as a branch.",
			"The result conflicts with %s in %s. Nothing was changed.", d.Repository.Branch, git.Name(conflict.Paths))
		refusal.Files = conflict.Paths
		return "", refusal
	} else if err != nil {
		return "", err
	}
	return d.commitTree(ctx, parent, message, merged)
}

// mergeOverFrozen clears a conflict in files that the user has since committed
// just as they were frozen: the agent started from those very files.
func (d *delivery) mergeOverFrozen(ctx context.Context, onto string, conflict *git.Conflict) (string, error) {
	frozen, err := d.frozenChanges(ctx)
	if err != nil {
		return "", err
	}
	frozen = slices.DeleteFunc(frozen, func(change git.Change) bool { return !slices.Contains(conflict.Paths, change.Path) })
	if asFrozen, err := d.store.Overlay(ctx, onto, frozen); err != nil || len(frozen) == 0 || asFrozen != onto {
		return "", cmp.Or(err, error(conflict))
	}
	undone, err := d.store.Overlay(ctx, onto, git.Reversed(frozen))
	if err != nil {
		return "", err
	}
	return d.store.Stack(ctx, d.home, undone, d.Result)
}

// frozenChanges returns the uncommitted work that the result includes.
func (d *delivery) frozenChanges(ctx context.Context) ([]git.Change, error) {
	snapshot := d.Repository.Uncommitted
	if snapshot == nil {
		return nil, nil
	}
	if err := d.store.Import(ctx, d.home, snapshot.Layer); err != nil {
		return nil, err
	}
	return d.store.Changes(ctx, snapshot.BaseTree, snapshot.Tree)
}

// commitTree returns parent itself if that has all of tree already.
func (d *delivery) commitTree(ctx context.Context, parent, message, tree string) (string, error) {
	before, err := d.store.Resolve(ctx, parent+"^{tree}")
	if err != nil {
		return "", err
	}
	if tree, err = d.applyFilters(ctx, before, tree); err != nil || tree == before {
		return parent, err
	}
	return d.commit(ctx, tree, message, parent)
}

func (d *delivery) message() string {
	oneLine := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	}
	subject := oneLine(d.Title)
	// Git can take such a line for the end of the message, and then finds no trailers.
	if subject == "" || slices.Contains([]byte("#-"), subject[0]) {
		subject = strings.TrimSpace(fmt.Sprintf("Quest %d: %s", d.QuestID, subject))
	}
	return fmt.Sprintf("%s\n\nKaiwu-Quest: %d\nKaiwu-Attempt: %d\nKaiwu-Dispatch: %s\nApproved-by: %s",
		subject, d.QuestID, d.Attempt, d.DispatchID, oneLine(d.Approver))
}

// identify lends the approver's name to a user who has given git none. Git's
// variables, and author.name and the like, outrank what is set here.
func (d *delivery) identify(runner git.Runner) git.Runner {
	if d.repository.Config("user.name") == "" {
		runner = runner.Set("user.name", cmp.Or(d.Approver, "KAIWU"))
	}
	if d.repository.Config("user.email") == "" && os.Getenv("EMAIL") == "" {
		runner = runner.Set("user.email", strings.ReplaceAll(cmp.Or(d.Approver, "kaiwu"), " ", "")+"@localhost")
	}
	return runner
}
