// Package workspace is all of KAIWU's git work: the private clone in which an
// attempt runs, the result that it leaves, and the Jobs on a user's repository.
//
// An attempt goes:
//
//	w, err := workspace.Open(ctx, home, projectID, dispatchID, approval)
//	defer workspace.Remove(home, dispatchID)
//	// Run the setup commands in the sandbox. If there were any, and they passed:
//	err = w.AfterSetup(ctx)
//	// Run the agent in the sandbox. Once it has ended, and before the checks:
//	change, err := w.Result(ctx, dispatchDir, placeholders)
//	// Run the checks, and report w.Notes.
//
// All of this runs on the host, and none of it needs the sandbox: once Open has
// returned, git never looks at the workspace again. This package walks it,
// follows no link, and hands git copies of the changed files.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// Workspace is one attempt's private clone. It lives in the folder "clone" of
// Home.Work, whose other names are the caller's. The sandbox gets Dir, Cache
// and ReadOnly, and must get no more of that folder: the rest is trusted.
type Workspace struct {
	// Dir is the top of the clone. The sandbox may have it at any path.
	Dir string
	// Subdir is the project's folder in Dir, where commands start; often "".
	Subdir string
	// Cache is the attempt's own view of the project's dependency cache. The
	// sandbox may write it, and may have it at any path: see CacheEnv.
	Cache string
	// ReadOnly lists the folders of git objects that the clone borrows. For git
	// to work, the sandbox must have each, read-only, at this same path. They
	// can lie in the user's home, in /tmp or in Home.Samples.
	ReadOnly []string
	// Notes are for the final event. Open and Result add to them.
	Notes []protocol.Note

	clone
	project string // Home.ProjectCache.
	trusted bool   // No agent has had a hand in the files that setup runs.

	// The trees: what the result is counted from, what was checked out, and
	// what setup made of that.
	base, start, afterSetup string

	known     manifest
	copied    copies
	lfs       map[string]string // The hash of each file that has content in place of a pointer.
	submodule []string          // The files of submodules, by their path in Dir.
}

// Open makes the clone, from the project's spare if there is one: Run.Stack is
// merged into Run.BaseCommit, Run.Resume or else the uncommitted work is put on
// top, and Terms.Copy is copied in. It executes nothing of the repository.
//
// An error of Open or of a method that has a particular remedy is a
// *protocol.Failure.
func Open(ctx context.Context, home protocol.Home, projectID int64, dispatchID string, approval *protocol.Approval) (*Workspace, error) {
	if err := checkID(dispatchID); err != nil {
		return nil, err
	}
	repository := approval.Terms.Repository
	source, answers, err := git.Open(ctx, repository.Root, approval.Run.BaseCommit+"^{commit}", approval.Run.BaseCommit+"^{tree}")
	if err != nil || len(answers) != 2 {
		return nil, cmp.Or(ctx.Err(), unusable("Check that the project's repository is still there, then retry.",
			"cannot read commit %.12s of %s: %v", approval.Run.BaseCommit, repository.Root, err))
	}
	w := &Workspace{
		Subdir: repository.Subdir, ReadOnly: source.ObjectDirs(), project: home.ProjectCache(projectID),
		trusted: approval.Run.Resume == nil && len(approval.Run.Stack) == 0,
	}
	if w.clone, err = takeSpare(w.project, filepath.Join(home.Work(dispatchID), "clone"), source); err != nil {
		return nil, err
	}
	w.Dir, w.Cache = w.files(), w.cache()
	head, err := w.layTrees(ctx, home, approval, answers[0], answers[1])
	if err != nil {
		return nil, err
	}
	cached := make(chan error, 1)
	go func() { cached <- w.viewCache(w.project) }()
	if err := errors.Join(w.fill(ctx, source, approval.Terms, head), <-cached); err != nil {
		return nil, err
	}
	return w, nil
}

// layTrees works out base and start, and returns the commit for the clone's HEAD.
func (w *Workspace) layTrees(ctx context.Context, home protocol.Home, approval *protocol.Approval, commit, tree string) (head string, err error) {
	if w.base, err = w.store.Stack(ctx, home, tree, approval.Run.Stack...); err != nil {
		return "", misfit(err, "a prerequisite's result", "Accept or retry the prerequisite, then retry this Quest.")
	}
	w.start = w.base
	if resume := approval.Run.Resume; resume != nil {
		w.start, err = w.store.Stack(ctx, home, w.base, *resume)
		err = misfit(err, "the earlier attempt's result", "Retry from a fresh start, not from that result.")
	} else if frozen := approval.Terms.Repository.Uncommitted; frozen != nil {
		w.start, err = w.store.Stack(ctx, home, w.base, frozen.Layer)
		err = misfit(err, "the included uncommitted work", "Include your uncommitted work anew, or leave it out, then retry.")
	}
	w.afterSetup = w.start
	if err != nil || w.base == tree {
		return commit, err
	}
	return w.store.Commit(ctx, w.base, "Add the results of prerequisites", commit)
}

func (w *Workspace) fill(ctx context.Context, source *git.Repository, terms protocol.Terms, head string) error {
	entries, err := w.checkOut(ctx, source, w.start)
	if err != nil {
		return err
	}
	w.known = newManifest(entries)
	if w.Subdir != "" && !w.known.folders[w.Subdir] {
		return unusable("Commit the project's folder on this branch, then retry.", "the folder %q is not in the attempt's base", w.Subdir)
	}
	if err := w.writeAgentGit(source, terms.Repository.Branch, head); err != nil {
		return err
	}
	if err := w.fillLFS(ctx, source); err != nil {
		return err
	}
	if err := w.fillSubmodules(ctx, source, "", entries); err != nil {
		return err
	}
	if err := w.copyIgnored(source.Root, terms.Copy, entries); err != nil {
		return err
	}
	return w.settle(ctx)
}

// Remove deletes an attempt's whole folder of Home.Work, whatever was left in it.
func Remove(home protocol.Home, dispatchID string) error {
	if err := checkID(dispatchID); err != nil {
		return err
	}
	return disk.Remove(home.Work(dispatchID))
}

// checkID keeps an id from naming anything but one entry of a folder.
func checkID(id string) error {
	if !filepath.IsLocal(id) || id == "." || filepath.Base(id) != id {
		return fmt.Errorf("%q is not a dispatch id", id)
	}
	return nil
}

func (w *Workspace) note(code, format string, args ...any) {
	w.Notes = append(w.Notes, protocol.Note{Code: code, Message: fmt.Sprintf(format, args...)})
}

func unusable(remedy, format string, args ...any) error {
	return &protocol.Failure{Reason: protocol.ReasonSetupFailed, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

func misfit(err error, layer, remedy string) error {
	if conflict, ok := errors.AsType[*git.Conflict](err); ok {
		return unusable(remedy, "%s conflicts with the branch as it is now, in %s", layer, git.Name(conflict.Paths))
	}
	return err
}
