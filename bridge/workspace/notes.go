package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

// describe says, before approval, how an attempt will differ from the user's checkout.
func describe(ctx context.Context, repository *git.Repository, branch string, work uncommitted) ([]protocol.Note, error) {
	var notes []protocol.Note
	add := func(applies bool, code, format string, args ...any) {
		if applies {
			notes = append(notes, protocol.Note{Code: code, Message: fmt.Sprintf(format, args...)})
		}
	}
	add(branch == protocol.DetachedHead, "detached_head", "No branch is checked out, so Accept adds its commit to the detached HEAD.")
	add(protocol.Exists(filepath.Join(repository.CommonDir, "shallow")), "shallow", "This is a shallow clone, so the agent sees only its part of the history.")
	add(repository.Partial(), "partial_clone", "This is a partial clone, so the agent cannot read old versions that you have not downloaded.")
	add(repository.Config("core.sparsecheckout") == "true", "sparse_checkout", "Your checkout is sparse, but an attempt gets all files.")
	add(len(work.nested) > 0, "nested_repository", "These folders are repositories of their own, and stay out of an attempt: %s.", git.Name(work.nested))

	present, missing, err := submodules(ctx, repository)
	if err != nil {
		return nil, err
	}
	add(len(present) > 0, "submodules", "An attempt has these submodules, but a result cannot change them: %s.", git.Name(present))
	add(len(missing) > 0, "submodule_missing", "These submodules will be empty: %s. Run `git submodule update --init --recursive` to have them.", git.Name(missing))

	for _, filter := range repository.FilterNames() {
		paths, err := repository.Filtered(ctx, filter)
		if err != nil {
			return nil, err
		}
		if filter != git.LFS {
			add(len(paths) > 0, "filtered", "KAIWU does not run the git filter %q. The agent sees these files as they are stored, "+
				"and a result that changes one cannot be accepted: %s.", filter, git.Name(paths))
			continue
		}
		paths = slices.DeleteFunc(paths, func(name string) bool {
			content, isPointer := git.ReadPointer(filepath.Join(repository.Root, name))
			return !isPointer || protocol.Exists(git.LFSObject(repository.LFSDir(), content))
		})
		add(len(paths) > 0, "lfs_missing", "These LFS files will be only pointers: %s. Run `git lfs pull` to download them.", git.Name(paths))
	}
	return notes, nil
}

func submodules(ctx context.Context, repository *git.Repository) (present, missing []string, err error) {
	if !protocol.Exists(filepath.Join(repository.Root, ".gitmodules")) {
		return nil, nil, nil
	}
	lines, err := repository.List(ctx, nil, "ls-files", "-z", "--stage")
	for _, line := range lines {
		switch _, name, _ := strings.Cut(line, "\t"); {
		case !strings.HasPrefix(line, git.ModeSubmodule):
		case protocol.Exists(filepath.Join(repository.Root, name, ".git")):
			present = append(present, name)
		default:
			missing = append(missing, name)
		}
	}
	return present, missing, err
}
