package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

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
	// known is the repository's commit that the delivery builds on.
	known string
}

func (d *delivery) journalPath() string { return d.home.Path("deliveries", d.DispatchID+".json") }

func deliver(ctx context.Context, home protocol.Home, request protocol.DeliverRequest) (protocol.Delivery, error) {
	// A request to stop must not land between two steps.
	ctx = context.WithoutCancel(ctx)
	d := &delivery{DeliverRequest: request, home: home}
	if err := checkID(d.DispatchID); err != nil {
		return d.Delivery, err
	}
	if err := d.load(); err != nil || d.Done {
		return d.Delivery, d.outcome(err)
	}
	var err error
	if d.repository, _, err = git.Open(ctx, request.Repository.Root); err != nil {
		return d.Delivery, d.outcome(err)
	}
	// Git children share the lock, so those of a killed run have ended once it is ours.
	if d.repository.Held, err = protocol.LockFolder(d.repository.CommonDir, unix.LOCK_EX); err != nil {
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

// open returns a work tree of the repository, under the delivery's lock.
func (d *delivery) open(ctx context.Context, root string) (*git.Repository, error) {
	if root == d.repository.Root {
		return d.repository, nil
	}
	repository, _, err := git.Open(ctx, root)
	if err != nil {
		return d.repository, err
	}
	repository.Held = d.repository.Held
	return repository, nil
}

// outcome lets an error pass as a refusal only if nothing was left half done.
func (d *delivery) outcome(err error) error {
	if err != nil && (git.Killed(err) || (protocol.Exists(d.journalPath()) && protocol.Exists(d.Repository.Root))) {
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
	if err := errors.Join(d.sendLFS(), d.sendObjects(ctx)); err != nil {
		return err
	}
	err = d.identify(d.repository.Runner).Set("core.fsync", "committed,reference").
		Do(ctx, "update-ref", "--no-deref", "-m", fmt.Sprint("kaiwu: accept Quest ", d.QuestID), git.Ref(d.Branch), d.Commit, d.Parent)
	if git.Killed(err) {
		d.clearRefLocks()
	}
	return err
}

// conclude finishes a delivery whose branch has moved, and undoes one whose branch has not.
func (d *delivery) conclude(ctx context.Context) error {
	moved, err := d.branchHasCommit(ctx)
	if err != nil {
		return err
	}
	if d.WorkTree != "" && d.Commit != d.Parent && protocol.Exists(d.WorkTree) {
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

// branchHasCommit tells a no from git's failure to answer.
func (d *delivery) branchHasCommit(ctx context.Context) (bool, error) {
	tip, err := d.repository.Resolve(ctx, git.Ref(d.Branch))
	if err != nil || tip == d.Commit || tip == d.Parent || tip == "" {
		return tip == d.Commit, err
	}
	if sent, err := d.repository.Resolve(ctx, d.Commit+"^{commit}"); err != nil || sent == "" {
		return false, err
	}
	if err = d.repository.Do(ctx, "merge-base", "--is-ancestor", d.Commit, tip); git.Exited(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// sendObjects gives the repository, durably, the objects of Commit that it lacks.
func (d *delivery) sendObjects(ctx context.Context) error {
	var pack strings.Builder
	wanted := d.Commit + "\n^" + d.known + "\n"
	if err := d.store.Stream(ctx, strings.NewReader(wanted), &pack, "pack-objects", "--quiet", "--revs", "--local", "--stdout", "--window=0"); err != nil {
		return err
	}
	_, err := d.repository.Set("core.fsync", "committed", "core.fsyncMethod", "batch").Feed(ctx, pack.String(), "unpack-objects", "-q")
	return err
}

// clearRefLocks removes what a killed `git update-ref` of this delivery left:
// lock files that are no older than the journal, hold our commit or nothing, and
// outlast the moment for which a living git holds one.
func (d *delivery) clearRefLocks() {
	const moment = 250 * time.Millisecond
	since, err := os.Stat(d.journalPath())
	if err != nil {
		return
	}
	var found []fs.FileInfo
	var locks []string
	candidates := []string{filepath.Join(d.repository.CommonDir, git.Ref(d.Branch)+".lock")}
	for _, gitDir := range d.repository.GitDirs() {
		candidates = append(candidates, filepath.Join(gitDir, "HEAD.lock"))
	}
	for _, lock := range candidates {
		info, err := os.Stat(lock)
		content, _ := os.ReadFile(lock)
		if err == nil && !info.ModTime().Before(since.ModTime()) && strings.HasPrefix(d.Commit+"\n", string(content)) {
			found, locks = append(found, info), append(locks, lock)
		}
	}
	if len(locks) > 0 {
		time.Sleep(moment)
	}
	for i, lock := range locks {
		if info, err := os.Stat(lock); err == nil && info.ModTime().Equal(found[i].ModTime()) {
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
