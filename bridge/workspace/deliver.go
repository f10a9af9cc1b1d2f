package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

const conflictRemedy = "Retry the Quest on the branch as it is now, or accept it as a branch."

// journal is what a delivery has set out to do. Moving the branch is the one
// step that decides: before it nothing has changed, and after it the work tree
// is brought along, by a later run if this one is killed.
type journal struct {
	protocol.Delivery
	// Parent is where the branch was, and empty for a new one.
	Parent string `json:"parent"`
	// WorkTree is where the branch is checked out, if anywhere.
	WorkTree string `json:"work_tree"`
	Done     bool   `json:"done"`
}

// delivery is one run of the Deliver job.
type delivery struct {
	protocol.DeliverRequest
	journal
	home       protocol.Home
	repository *git.Repository
	store      *git.Store
}

func (d *delivery) journalPath() string { return d.home.Path("deliveries", d.DispatchID+".json") }

func deliver(ctx context.Context, home protocol.Home, request protocol.DeliverRequest) (protocol.Delivery, error) {
	// A request to stop must not land between two steps.
	ctx = context.WithoutCancel(ctx)
	d := &delivery{DeliverRequest: request, home: home}
	if err := errors.Join(checkID(d.DispatchID), d.load()); err != nil || d.Done {
		return d.Delivery, err
	}
	var err error
	if d.repository, _, err = git.Open(ctx, request.Repository.Root); err != nil {
		return d.Delivery, d.outcome(err)
	}
	// Git children share the lock, so those of a killed run have ended once it is ours.
	if d.repository.Held, err = disk.Lock(d.repository.CommonDir, unix.LOCK_EX); err != nil {
		return d.Delivery, d.outcome(err)
	}
	defer d.repository.Held.Close()
	scratch := home.Path("deliveries", d.DispatchID)
	defer disk.Remove(scratch) //nolint:errcheck // The next run removes it too.
	if err = errors.Join(d.load(), disk.Remove(scratch)); err == nil && !d.Done {
		if d.store, err = git.NewStore(scratch, d.repository); err == nil {
			err = d.run(ctx)
		}
	}
	return d.Delivery, d.outcome(err)
}

// outcome lets an error pass as a refusal only if nothing was left half done.
func (d *delivery) outcome(err error) error {
	if err != nil && (git.Killed(err) || (disk.Exists(d.journalPath()) && disk.Exists(d.Repository.Root))) {
		return problem(protocol.ProblemUnfinished, "Mend that, and accept again: the delivery goes on where it stopped.", "The delivery is not finished: %v.", err)
	}
	return err
}

func (d *delivery) run(ctx context.Context) error {
	if d.Branch != "" {
		d.clearRefLocks()
		if err := d.conclude(ctx); err != nil || d.Done {
			return err
		}
	}
	err := d.begin(ctx)
	if d.Branch == "" {
		return err
	}
	if concluded := d.conclude(ctx); concluded != nil || d.Done {
		return concluded
	}
	return err
}

// begin does everything up to and including the move of the branch.
func (d *delivery) begin(ctx context.Context) error {
	plan := d.planMerge
	if d.Deliver == protocol.DeliverBranch {
		plan = d.planBranch
	}
	planned, err := plan(ctx)
	if err != nil {
		return err
	}
	if d.journal = planned; d.Commit == d.Parent {
		return nil
	}
	if err := d.save(); err != nil {
		return err
	}
	if d.WorkTree != "" {
		place, err := d.openCheckout(ctx)
		if err != nil {
			return err
		}
		if err := place.prepare(ctx); err != nil {
			return err
		}
	}
	if err := d.sendObjects(ctx); err != nil {
		return err
	}
	mover := d.repository.Runner
	mover.Dir = cmp.Or(d.WorkTree, mover.Dir)
	err = d.identify(mover).Set("core.fsync", "committed,reference").
		Do(ctx, "update-ref", "--no-deref", "-m", fmt.Sprint("kaiwu: accept Quest ", d.QuestID), git.Ref(d.Branch), d.Commit, d.Parent)
	if git.Killed(err) {
		d.clearRefLocks()
	}
	return err
}

// conclude finishes a delivery whose branch has moved, and undoes one whose branch has not.
func (d *delivery) conclude(ctx context.Context) error {
	err := d.repository.Do(ctx, "merge-base", "--is-ancestor", d.Commit, git.Ref(d.Branch))
	if git.Killed(err) {
		return err
	}
	moved := err == nil
	if d.WorkTree != "" && d.Commit != d.Parent && disk.Exists(d.WorkTree) {
		place, err := d.openCheckout(ctx)
		if err == nil && moved {
			err = place.update(ctx)
		}
		if err != nil {
			return err
		}
		if err := place.release(); err != nil {
			return err
		}
	}
	if !moved {
		d.journal = journal{}
		return os.RemoveAll(d.journalPath())
	}
	d.Done = true
	return d.save()
}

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
	planned.Commit, err = d.commitOn(ctx, planned.Parent)
	return planned, err
}

// planBranch builds on the attempt's own base or, if that was pruned, on its branch.
func (d *delivery) planBranch(ctx context.Context) (planned journal, err error) {
	var base string
	for _, revision := range []string{d.BaseCommit, git.Ref(d.Repository.Branch), "HEAD"} {
		if base == "" && err == nil {
			base, err = d.repository.Resolve(ctx, revision+"^{commit}")
		}
	}
	if err != nil {
		return planned, err
	}
	if len(d.Stack) > 0 {
		stacked, _, err := d.merge(ctx, base, d.Stack...)
		if err != nil {
			return planned, err
		}
		if base, err = d.identify(d.store.Lend(d.repository)).CommitTree(ctx, stacked, "Add the results of prerequisites", base); err != nil {
			return planned, err
		}
	}
	if planned.Commit, err = d.commitOn(ctx, base); err != nil {
		return planned, err
	}
	branches, err := d.repository.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads/kaiwu*", "refs/heads/kaiwu/")
	taken := func(name string) bool { return strings.Contains(branches+"\n", git.Ref(name)+"\n") }
	stem := fmt.Sprintf("kaiwu/quest-%d-%d", d.QuestID, d.Attempt)
	// A branch named kaiwu leaves no room for a folder of that name.
	if taken("kaiwu") {
		stem = strings.Replace(stem, "/", "-", 1)
	}
	planned.Branch = stem
	for n := 2; taken(planned.Branch); n++ {
		planned.Branch = fmt.Sprintf("%s-%d", stem, n)
	}
	return planned, err
}

// merge returns the tree of commit with layers in it, and its tree without them.
func (d *delivery) merge(ctx context.Context, commit string, layers ...protocol.Layer) (merged, before string, err error) {
	if before, err = d.store.Resolve(ctx, commit+"^{tree}"); err != nil {
		return "", "", err
	}
	merged, err = d.store.Stack(ctx, d.home, before, layers...)
	if conflict, ok := errors.AsType[*git.Conflict](err); ok {
		refusal := problem(protocol.ProblemConflict, conflictRemedy, "The result conflicts with %s in %s. Nothing was changed.", d.Repository.Branch, git.Name(conflict.Paths))
		refusal.Files = conflict.Paths
		return "", "", refusal
	}
	return merged, before, err
}

// commitOn commits the result on parent, in the store. A parent that has all of it already is returned as it is.
func (d *delivery) commitOn(ctx context.Context, parent string) (string, error) {
	merged, before, err := d.merge(ctx, parent, d.Result)
	if err != nil || merged == before {
		return parent, err
	}
	if merged, err = d.applyFilters(ctx, before, merged); err != nil {
		return "", err
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	message := fmt.Sprintf("%s\n\nKaiwu-Quest: %d\nKaiwu-Attempt: %d\nKaiwu-Dispatch: %s\nApproved-by: %s",
		oneLine(d.Title), d.QuestID, d.Attempt, d.DispatchID, oneLine(d.Approver))
	return d.identify(d.store.Lend(d.repository)).CommitTree(ctx, merged, message, parent)
}

// applyFilters refuses files that the user's git would store through a filter,
// such as one that encrypts them: KAIWU runs no program that a repository names.
func (d *delivery) applyFilters(ctx context.Context, before, merged string) (string, error) {
	changes, err := d.store.Changes(ctx, before, merged, "--diff-filter=d")
	if err != nil {
		return "", err
	}
	filters, err := d.repository.Filters(ctx, d.repository.Runner, git.Paths(changes))
	for path, filter := range filters {
		return "", problem("filtered", "Apply the diff yourself: `kaiwu quest diff ID | git apply`.", "%q goes through the git filter %q, which KAIWU does not run.", path, filter)
	}
	return merged, err
}

// identify lends the approver's name to a user who has given git none.
func (d *delivery) identify(runner git.Runner) git.Runner {
	if d.repository.Config("user.name") == "" {
		runner = runner.Set("user.name", cmp.Or(d.Approver, "KAIWU"))
	}
	if d.repository.Config("user.email") == "" && os.Getenv("EMAIL") == "" {
		runner = runner.Set("user.email", strings.ReplaceAll(cmp.Or(d.Approver, "kaiwu"), " ", "")+"@localhost")
	}
	return runner
}

// sendObjects gives the repository, durably, the objects of Commit that it lacks.
func (d *delivery) sendObjects(ctx context.Context) error {
	var pack strings.Builder
	wanted := d.Commit + "\n"
	if known, err := d.repository.Resolve(ctx, cmp.Or(d.Parent, d.BaseCommit)+"^{commit}"); err != nil {
		return err
	} else if known != "" {
		wanted += "^" + known + "\n"
	}
	if err := d.store.Stream(ctx, strings.NewReader(wanted), &pack, "pack-objects", "--quiet", "--revs", "--local", "--stdout", "--window=0"); err != nil {
		return err
	}
	_, err := d.repository.Set("core.fsync", "committed", "core.fsyncMethod", "batch").Feed(ctx, pack.String(), "unpack-objects", "-q")
	return err
}

// clearRefLocks removes what a killed `git update-ref` of this delivery left:
// lock files that are no older than the journal, and hold our commit or nothing.
func (d *delivery) clearRefLocks() {
	since, err := os.Stat(d.journalPath())
	if err != nil {
		return
	}
	locks, _ := filepath.Glob(filepath.Join(d.repository.CommonDir, "worktrees", "*", "HEAD.lock"))
	for _, lock := range append(locks, filepath.Join(d.repository.CommonDir, "HEAD.lock"), filepath.Join(d.repository.CommonDir, git.Ref(d.Branch)+".lock")) {
		info, err := os.Stat(lock)
		content, _ := os.ReadFile(lock)
		if err == nil && !info.ModTime().Before(since.ModTime()) && strings.HasPrefix(d.Commit+"\n", string(content)) {
			_ = os.Remove(lock) // If it stays, git names it.
		}
	}
}

func (d *delivery) load() error {
	text, err := os.ReadFile(d.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, &d.journal)
}

func (d *delivery) save() error {
	text, err := json.Marshal(d.journal)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(d.journalPath(), text, 0o600, renameio.WithTempDir(d.store.Path)); err != nil {
		return err
	}
	return protocol.Flush(filepath.Dir(d.journalPath()))
}
