package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

// shaped runs script in an empty folder, with $origin a repository of two
// commits. It returns the folder in which the script ends.
func shaped(t *testing.T, script string) string {
	t.Helper()
	origin := testkit.Repository(t, files{"a": "old\n", "app/a": "a\n", "lib/a": "lib\n"})
	testkit.Commit(t, origin, files{"a": "a\n"})
	testkit.Git(t, origin, "config", "uploadpack.allowFilter", "true")
	lines := strings.Split(sh(t, tempDir(t), `export GIT_AUTHOR_NAME=u GIT_COMMITTER_NAME=u EMAIL=u@example.com; unset GIT_NO_LAZY_FETCH
		origin='`+origin+"'\n"+script+"\npwd -P"), "\n")
	return lines[len(lines)-1]
}

func TestRepositoriesAsTheyComeGoFromInspectionToAccept(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, branch, subdir, notes string }{
		"another default branch": {`cd $origin; git branch -m 发布/trunk; git tag 发布/trunk`, "发布/trunk", "", ""},
		"detached HEAD":          {`cd $origin; git checkout --detach`, "HEAD", "", "detached_head"},
		"shallow":                {`git clone --depth 1 file://$origin r; cd r`, "main", "", "shallow"},
		"partial":                {`git clone --filter=blob:none file://$origin r; cd r`, "main", "", "partial_clone"},
		"borrowed objects":       {`git clone --shared $origin r; cd r`, "main", "", ""},
		"linked work tree":       {`git clone --bare $origin b; git -C b worktree add -b side ../r; cd r`, "side", "", ""},
		"separate git directory": {`git clone --separate-git-dir g $origin r; cd r`, "main", "", ""},
		"sparse":                 {`cd $origin; git sparse-checkout set --sparse-index app`, "main", "", "sparse_checkout"},
		"split index":            {`cd $origin; git update-index --index-version 4 --split-index`, "main", "", ""},
		"SHA-256":                {`git init -b main --object-format=sha256; echo a >a; git add a; git commit -m a`, "main", "", ""},
		"monorepo folder":        {`cd $origin/app`, "main", "app", ""},
		"spaces and Chinese":     {`git clone $origin '我的 [项目]'; cd 我*; git mv app '应 用*'; git commit -m m; cd 应*`, "main", "应 用*", ""},
		"nested repository":      {`cd $origin; git init nested; echo x >nested/x`, "main", "", "nested_repository"},
		"content filter": {
			`cd $origin; git config filter.crypt.clean 'tr a-y b-z'; git config filter.crypt.smudge 'tr b-z a-y'; git config filter.crypt.required true
			echo 'key filter=crypt' >.gitattributes; echo secret >key; touch -t 200001010000 key; git add -A; git commit -m key`, "main", "", "filtered",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := shaped(t, c.script)
			p := projectAt(t, dir)
			sh(t, dir, "echo mine >mine")
			found := p.inspect()
			require.Equal(t, []string{c.branch, c.subdir, c.notes}, []string{found.Branch, found.Subdir, strings.Join(noteCodes(found.Notes), " ")})
			require.Equal(t, []string{filepath.Join(c.subdir, "mine")}, found.Uncommitted)

			p.root, p.terms.Repository = found.Root, protocol.Repository{Root: found.Root, Subdir: found.Subdir, Branch: found.Branch}
			p.include()
			a := p.open(protocol.Run{BaseCommit: found.Commit}).finish(`git log --oneline; echo agent | tee -a a >>mine; test ! -e lib || echo agent >lib/a`)
			_, err := deliver(t.Context(), p.home, a.request(protocol.DeliverMerge))
			require.NoError(t, err)
			require.Equal(t, a.change.Tree, p.git("rev-parse", "HEAD^{tree}"))
			require.Equal(t, "a\nagent\nmine\nagent", sh(t, dir, "git status --short -uno; cat a mine"))
			p.git("fsck", "--connectivity-only")
		})
	}
}

func TestUnusableRepositoriesAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, path, branch, code, says string }{
		"missing":            {`true`, "absent", "", "not_a_repository", "does not exist"},
		"plain folder":       {`true`, "", "", "not_a_repository", "not in a git repository"},
		"file":               {`cd $origin`, "a", "", "not_a_repository", "is a file"},
		"line break":         {`cd $origin; mkdir 'a` + "\n" + `b'`, "a\nb", "", "not_a_repository", "line break"},
		"bare":               {`git clone --bare $origin .`, "", "", "bare_repository", "bare"},
		"no commits":         {`git init -b trunk`, "", "", "no_commits", "trunk"},
		"missing branch":     {`cd $origin; git tag v1`, "", "v1", "no_branch", "v1"},
		"revision":           {`cd $origin`, "", "main~1", "no_branch", "main~1"},
		"no longer detached": {`cd $origin`, "", "HEAD", "no_branch", "main is checked out"},
		"new folder":         {`cd $origin; mkdir new; echo x >new/x`, "new", "", "folder_not_committed", `"new"`},
		"folder of another branch": {
			`cd $origin; git branch old; mkdir new; echo x >new/x; git add new; git commit -m new`, "new", "old", "folder_not_committed", "on old",
		},
		"partial and sparse": {`git clone --filter=blob:none --sparse file://$origin .`, "", "", "partial_clone", "lacks files"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := shaped(t, c.script)
			ask := func() error {
				_, err := inspect(t.Context(), protocol.Home(tempDir(t)), protocol.InspectRequest{Path: filepath.Join(dir, c.path), Branch: c.branch})
				return err
			}
			refusal := requireProblem(t, ask(), c.code)
			require.Contains(t, refusal.Message, c.says)
			if c.code == "partial_clone" {
				sh(t, dir, "unset GIT_NO_LAZY_FETCH; "+strings.Split(refusal.Remedy, "`")[1])
				require.NoError(t, ask())
			}
		})
	}
}

func TestRepositoryAndDataFolderMustLieApart(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": ""})
	link := filepath.Join(tempDir(t), "link")
	require.NoError(t, os.Symlink(p.root, link))
	for home, code := range map[string]string{link: "holds_data_folder", p.root + "/data": "holds_data_folder", filepath.Dir(p.root): "in_data_folder"} {
		_, err := inspect(t.Context(), protocol.Home(home), protocol.InspectRequest{Path: p.root})
		requireProblem(t, err, code)
	}
	demo, err := sample(t.Context(), p.home, struct{}{})
	require.NoError(t, err)
	p.root = demo.Path
	require.Equal(t, "main", p.inspect().Branch)
}

func TestAGitThatWillNotDoIsNamed(t *testing.T) {
	p, bin := newProject(t, files{"a": ""}), t.TempDir()
	realGit := p.sh("command -v git")
	t.Setenv("PATH", bin)
	for _, c := range []struct{ program, code, says string }{
		{"", "git_unusable", "git is not installed"},
		{"echo git version 2.34.1", "git_unusable", "git version 2.34.1 is too old"},
		{"GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec " + realGit + ` "$@"`, "dubious_ownership", "another user"},
	} {
		if c.program != "" {
			require.NoError(t, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\n"+c.program+"\n"), 0o755))
		}
		_, err := inspect(t.Context(), p.home, protocol.InspectRequest{Path: p.root})
		require.Contains(t, requireProblem(t, err, c.code).Message, c.says)
	}
}
