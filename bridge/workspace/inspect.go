package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
	"kaiwu/bridge/workspace/internal/suggest"
)

const (
	chooseRemedy = "Choose a folder in a git work tree, or run `git init` and commit there."
	listedPaths  = 200
)

// inspect runs at each approval, so a usable repository costs it one git
// process and, beside it, one for git's version.
func inspect(ctx context.Context, home protocol.Home, request protocol.InspectRequest) (protocol.Inspection, error) {
	version := make(chan error, 1)
	go func() { version <- git.CheckVersion(ctx) }()
	repository, found, err := locate(ctx, request)
	if err := <-version; err != nil {
		return found, problem("git_unusable", "Install git "+git.OldestVersion+" or later, and put it first in PATH.", "%v.", err)
	}
	if err != nil {
		return found, err
	}
	if err := cmp.Or(checkApart(home, repository), checkDownloaded(ctx, repository, found.Commit)); err != nil {
		return found, err
	}
	if request.Suggest {
		if found.Suggestion, found.Notes, err = suggest.For(found.Root, found.Subdir, protocol.HostEnvironment()); err != nil {
			return found, err
		}
	}
	if !request.Uncommitted {
		return found, nil
	}
	if err := repository.Configure(ctx); err != nil {
		return found, err
	}
	work, err := readUncommitted(ctx, repository, found.Subdir)
	if err != nil {
		return found, err
	}
	paths := work.paths()
	found.Uncommitted, found.UncommittedCount = firstPaths(paths), len(paths)
	notes, err := describe(ctx, repository, found.Branch, work)
	found.Notes = append(found.Notes, notes...)
	return found, err
}

func firstPaths(paths []string) []string {
	first := make([]string, min(len(paths), listedPaths))
	for i := range first {
		first[i] = strings.ToValidUTF8(paths[i], "\ufffd")
	}
	return first
}

func locate(ctx context.Context, request protocol.InspectRequest) (*git.Repository, protocol.Inspection, error) {
	var found protocol.Inspection
	switch info, err := os.Stat(request.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, found, problem("not_a_repository", chooseRemedy, "%s is no repository: it does not exist.", request.Path)
	case err != nil:
		return nil, found, problem("not_a_repository", chooseRemedy, "%s is no repository: %v.", request.Path, errors.Unwrap(err))
	case !info.IsDir():
		return nil, found, problem("not_a_repository", "Choose the folder that it is in.", "%s is a file, not a repository.", request.Path)
	}
	ref := git.Ref(cmp.Or(request.Branch, protocol.DetachedHead))
	repository, answers, err := git.Find(ctx, request.Path, "--show-prefix", ref+"^{commit}", ref+":./", "--symbolic-full-name", ref, "--")
	// A name such as main~1 is a commit, but has no full name of its own.
	if err != nil || len(answers) != 5 || request.Branch != "" && answers[3] != ref {
		return nil, found, explain(ctx, request)
	}
	return repository, protocol.Inspection{
		Root: repository.Root, GitDir: repository.GitDir, Subdir: strings.TrimSuffix(answers[0], "/"),
		Commit: answers[1], Branch: strings.TrimPrefix(answers[3], "refs/heads/"),
	}, nil
}

// explain asks locate's questions one by one, to tell which has failed.
func explain(ctx context.Context, request protocol.InspectRequest) error {
	repository, prefix, err := git.Find(ctx, request.Path, "--show-prefix")
	switch {
	case git.Said(err, "dubious ownership"):
		return problem("dubious_ownership", "If you trust its owner, run `git status` there and follow its advice on safe.directory.",
			"%s belongs to another user, so git does not trust it.", request.Path)
	case git.Said(err, "must be run in a work tree"):
		return problem("bare_repository", "Choose a work tree of it, or make one with `git clone`.",
			"%s is a bare repository or a .git folder, and has no work tree.", request.Path)
	case git.Said(err, "not a git repository"):
		return problem("not_a_repository", chooseRemedy, "%s is not in a git repository.", request.Path)
	case err != nil:
		return problem("not_a_repository", chooseRemedy, "%s is not in a usable git repository: %v.", request.Path, err)
	case len(prefix) != 1:
		return problem("not_a_repository", "Rename the folder.", "The path %q has a line break in it.", request.Path)
	}
	head, _ := repository.Run(ctx, "symbolic-ref", "--quiet", "HEAD") // It fails on a detached one.
	branch := cmp.Or(request.Branch, strings.TrimPrefix(head, "refs/heads/"), protocol.DetachedHead)
	switch exists := repository.Do(ctx, "show-ref", "--verify", "--quiet", git.Ref(branch)) == nil; {
	case branch == protocol.DetachedHead && head != "":
		return problem("no_branch", "Name the branch to work on.", "HEAD is not detached: %s is checked out.", strings.TrimPrefix(head, "refs/heads/"))
	case !exists && git.Ref(branch) == head:
		return problem("no_commits", "Make a first commit, then try again.", "The branch %q of %s has no commit yet.", branch, repository.Root)
	case !exists:
		return problem("no_branch", "Choose a branch that `git branch` lists, or create it.", "The repository has no branch %q.", branch)
	}
	return problem("folder_not_committed", "Commit the folder on that branch, or run `git init` in it to make it a repository of its own.",
		"The folder %q is not committed on %s in %s.", strings.TrimSuffix(prefix[0], "/"), branch, repository.Root)
}

// checkApart keeps KAIWU's keys and records out of every attempt and result.
func checkApart(home protocol.Home, repository *git.Repository) error {
	if resolved, err := filepath.EvalSymlinks(string(home)); err == nil {
		home = protocol.Home(resolved)
	}
	for _, folder := range []string{repository.Root, repository.CommonDir} {
		if protocol.Within(string(home), folder) {
			return problem("holds_data_folder", "Give the project a repository of its own, or set KAIWU_HOME to a folder outside this one.",
				"The repository %s contains KAIWU's data folder, %s.", repository.Root, home)
		}
		if protocol.Within(folder, string(home)) && !protocol.Within(folder, home.Samples()) {
			return problem("in_data_folder", "Move the repository elsewhere.", "%s is inside KAIWU's data folder.", folder)
		}
	}
	return nil
}

// checkDownloaded refuses a partial clone that lacks files of commit: an
// attempt gets them all, and KAIWU never fetches.
func checkDownloaded(ctx context.Context, repository *git.Repository, commit string) error {
	if !repository.Partial() {
		return nil
	}
	objects, err := repository.Run(ctx, "rev-list", "--objects", "--no-object-names", "--missing=print", "--no-walk", commit)
	if err == nil && strings.Contains(objects, "\n?") {
		return problem("partial_clone", "Download them with `git archive "+commit[:12]+" >/dev/null` at the top of the repository.",
			"%s is a partial clone that lacks files of this branch.", repository.Root)
	}
	return err
}
