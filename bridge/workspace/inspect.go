package workspace

import (
	"context"
	"path/filepath"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

func inspect(ctx context.Context, _ protocol.Home, request protocol.InspectRequest) (protocol.Inspection, error) {
	const remedy = "Choose a folder in a git work tree that has a commit."
	path, err := filepath.EvalSymlinks(request.Path)
	if err != nil {
		return protocol.Inspection{}, problem("not_a_repository", remedy, "%s is no repository: it does not exist.", request.Path)
	}
	repository, answers, err := git.Find(ctx, path, "--symbolic-full-name", "HEAD")
	if err != nil {
		return protocol.Inspection{}, problem("not_a_repository", remedy, "%s is not in a usable git repository: %v.", path, err)
	}
	found := protocol.Inspection{
		Root: repository.Root, GitDir: repository.GitDir, Branch: request.Branch,
		Subdir: strings.TrimPrefix(strings.TrimPrefix(path, repository.Root), "/"),
	}
	if found.Branch == "" {
		found.Branch = strings.TrimPrefix(answers[0], "refs/heads/")
	}
	if found.Commit, err = repository.Resolve(ctx, git.Ref(found.Branch)+"^{commit}"); err == nil && found.Commit == "" {
		err = problem("no_branch", "Choose another branch.", "The repository has no branch %q.", found.Branch)
	}
	return found, err
}
