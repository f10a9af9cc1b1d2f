package workspace

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
	"kaiwu/internal/testkit"
)

const (
	clean   = "## main"
	prune   = "; git reflog expire --expire=now --all; rm -f .git/ORIG_HEAD; git gc -q --prune=now"
	rewrite = "; git add -A; git commit -q --amend -m rewritten" + prune
)

func TestAcceptMergesAndKeepsTheUsersWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ meanwhile, holds, status string }{
		"nothing happened":     {"true", "true", ""},
		"moved branch":         {"sed -i.x s/^9/nine/ a; rm a.x; git commit -qam moved", "grep -q nine a", ""},
		"renamed file":         {"git mv a moved; git commit -qm moved", "cp moved a", "\n?? a"},
		"pruned":               {"true" + prune, "true", ""},
		"rewritten and pruned": {"echo new >dir/b; sed -i.x s/^9/nine/ a; rm a.x" + rewrite, "grep -q nine a; grep -q new dir/b", ""},
		"unrelated edits": {
			"echo staged >>dir/b; git add dir/b; echo edited >>dir/b; echo x >untracked; echo x >a.log; rm .gitignore",
			"grep -q edited dir/b; git show :dir/b | grep -q staged", "\n D .gitignore\nMM dir/b\n?? a.log\n?? untracked",
		},
		"the same edit, uncommitted": {"echo new >added", "true", ""},
		"hooks": {
			"for hook in reference-transaction post-index-change post-checkout; do echo 'touch ran' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done",
			"rm -r .git/hooks; test ! -e ran", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{"a": tenLines, "dir/b": "b\n", ".gitignore": "*.log\n"})
			a := p.attempt("sed -i.x s/^2/two/ a; rm a.x; echo new >added")
			p.sh(c.meanwhile)
			tip := testkit.ReadFile(t, p.root, ".git/COMMIT_EDITMSG")
			request := a.request(protocol.DeliverMerge)
			first, err := deliver(t.Context(), p.home, request)
			require.NoError(t, err)
			p.sh(c.holds + "; grep -q two a; grep -q new added; git fsck --no-dangling")
			require.Equal(t, clean+c.status, p.status())
			require.Equal(t, "Do the work\n"+strings.TrimSpace(tip), p.git("log", "-2", "--format=%s"))
			require.Equal(t, first, p.deliver(request))
		})
	}
}

func TestAcceptRefusesAndChangesNothing(t *testing.T) {
	t.Parallel()
	const busy, diverge = "repository_busy", "git checkout -qb side; echo s >other; git commit -qam s; git checkout -q main; echo m >other; git commit -qam m; "
	for name, c := range map[string]struct{ meanwhile, code, files string }{
		"conflict":                         {"echo mine >a; git commit -qam mine", protocol.ProblemConflict, "a"},
		"conflict with a folder":           {"mkdir new; echo x >new/x; git add -A; git commit -qm mine", protocol.ProblemConflict, "new"},
		"edited":                           {"echo mine >a; echo mine >gone", protocol.ProblemOverlap, "a gone"},
		"edited behind git's back":         {"git update-index --assume-unchanged a; echo mine >a", protocol.ProblemOverlap, "a"},
		"deleted":                          {"rm a", protocol.ProblemOverlap, "a"},
		"made executable":                  {"chmod +x a", protocol.ProblemOverlap, "a"},
		"staged only":                      {"echo mine >a; git add a; echo a >a", protocol.ProblemOverlap, "a"},
		"staged in a folder only":          {"mkdir new; echo mine >new/x; git add new; rm -r new", protocol.ProblemOverlap, "new/x"},
		"untracked":                        {"echo mine >new", protocol.ProblemOverlap, "new"},
		"ignored":                          {"echo mine >new; echo new >.git/info/exclude", protocol.ProblemOverlap, "new"},
		"folder where a file goes":         {"mkdir new; echo mine | tee new/x >swap/mine", protocol.ProblemOverlap, "new/x swap/mine"},
		"file where a folder goes":         {"echo mine >dir", protocol.ProblemOverlap, "dir"},
		"link where a folder goes":         {"mkdir elsewhere; ln -s elsewhere dir", protocol.ProblemOverlap, "dir"},
		"merge in progress":                {diverge + "git merge side || true", busy, ""},
		"rebase in progress":               {diverge + "git rebase side || true", busy, ""},
		"rebase that will move it":         {"git commit -q --allow-empty -m m; git checkout -qb top; git commit -q --allow-empty -m t; git rebase -q -f --update-refs -x false HEAD~2 || true", busy, ""},
		"checked out twice":                {"git worktree add -qf ../second main", busy, ""},
		"checked out on an unplugged disk": {"git checkout -qb side; git worktree add -q --lock ../disk main; rm -r ../disk", busy, ""},
		"cherry-pick in progress":          {diverge + "git cherry-pick side || true", busy, ""},
		"conflict left by a stash":         {"echo s >other; git stash -q; echo m >other; git commit -qam m; git stash pop || true", busy, ""},
		"another git holds a lock":         {": >.git/index.lock", busy, ""},
		"the branch is gone":               {"git branch -m renamed", "no_branch", ""},
		"a filter would encrypt it":        {"git config filter.crypt.clean 'touch ran'; echo 'new filter=crypt' >.gitattributes", "filtered", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{"a": "a\n", "gone": "g\n", "other": "o\n", "swap/f": "f\n"})
			a := p.attempt("echo agent >a; echo n >new; mkdir dir; echo d >dir/f; rm -r gone swap; echo s >swap")
			p.sh(c.meanwhile)
			require.Equal(t, c.files, strings.Join(a.refused(c.code).Files, " "))
			if c.code == "filtered" {
				return
			}
			// The way out that each refusal offers.
			before := contents(t, p.root, ".git")
			delivery, err := deliver(t.Context(), p.home, a.request(protocol.DeliverBranch))
			require.NoError(t, err)
			require.Equal(t, a.change.Tree+"\n"+a.run.BaseCommit, p.git("rev-parse", "kaiwu/quest-7-2^{tree}", delivery.Commit+"^"))
			require.Equal(t, before, contents(t, p.root, ".git"))
		})
	}
}

func TestAcceptAfterARefusalSucceeds(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	a := p.attempt("echo agent >a")
	p.sh("echo mine >a")
	a.refused(protocol.ProblemOverlap)
	p.sh("git stash -q; touch -t 200001010000 .git/refs/heads/main.lock")
	_, err := deliver(t.Context(), p.home, a.request(protocol.DeliverMerge))
	require.ErrorContains(t, err, "main.lock")
	p.sh("grep -qx a a; rm .git/refs/heads/main.lock")
	a.accept()
	require.Equal(t, "agent\n", testkit.ReadFile(t, p.root, "a"))
}

func TestADeliveryThatStoppedHalfwayYieldsToWhatTheUserDidSince(t *testing.T) {
	t.Parallel()
	const unlock = "rm .git/index.lock; "
	for name, c := range map[string]struct{ since, a, status, log string }{
		"nothing":                {"true", "agent", "", ""},
		"left a lock of its git": {"sleep 0.1; : >.git/HEAD.lock", "agent", "", ""},
		"committed other work":   {unlock + "echo mine >other; git commit -qm mine other", "agent", "", "mine\n"},
		"committed the file":     {unlock + "echo mine >a; git commit -qm mine a", "mine", "", "mine\n"},
		"caught up and undid":    {unlock + "git reset -q --hard; echo a >a", "a", "\n M a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{"a": "a\n", "b": "b\n", "other": ""})
			a := p.attempt("echo agent | tee a >b")
			d := &delivery{DeliverRequest: a.request(protocol.DeliverMerge), home: p.home}
			var err error
			d.repository, _, err = git.Open(t.Context(), p.root)
			require.NoError(t, err)
			d.store, err = git.NewStore(p.home.Path("deliveries", a.id), d.repository)
			require.NoError(t, err)
			require.NoError(t, d.begin(t.Context()))

			p.sh(c.since)
			_, err = deliver(t.Context(), p.home, d.DeliverRequest)
			require.NoError(t, err)
			p.requireNoLitter()
			require.Equal(t, c.a+"\nagent", p.sh("cat a b"))
			require.Equal(t, clean+c.status, p.status())
			require.Equal(t, c.log+"Do the work\nChange files", p.git("log", "--format=%s"))
		})
	}
}

func TestAcceptFollowsTheBranch(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	a := p.attempt("echo 1 >a")
	p.sh("git checkout -qb side; echo mine >a")
	a.accept()
	require.Equal(t, "1", p.git("show", "main:a"))

	linked := filepath.Join(tempDir(t), "linked")
	p.git("worktree", "add", linked, "main")
	p.attempt("echo 2 >a").accept()
	require.Equal(t, "2", sh(t, linked, "git status --short; cat a"))
	require.Equal(t, "## side\n M a\nmine", p.status()+"\n"+p.sh("cat a"))

	p.sh("rm -r " + linked)
	p.attempt("echo 3 >a").accept()
	require.Equal(t, "3", p.git("show", "main:a"))
}

func TestADetachedHeadThatIsLeftIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	p.git("checkout", "--detach")
	p.terms.Repository.Branch = protocol.DetachedHead
	a := p.attempt("echo 1 >a")
	p.git("checkout", "main")
	a.refused("head_moved")
}

func TestABranchHoldsTheReviewedDiffAfterItsBaseIsPruned(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n", "dir/b": "b\n"})
	a := p.attempt("echo agent >a")
	p.sh("git branch kaiwu; git branch kaiwu-quest-7-2; echo mine | tee a >dir/b; git commit -qa --amend -m x; git branch -f kaiwu; git branch -f kaiwu-quest-7-2" + prune)
	a.refused(protocol.ProblemConflict)
	delivery := p.deliver(a.request(protocol.DeliverBranch))
	require.Equal(t, "kaiwu-quest-7-2-2", delivery.Branch)
	require.Equal(t, strings.TrimSpace(a.patch()), p.git("show", "--format=", "--full-index", delivery.Branch))
}

func TestStacksArriveOneCommitEach(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	first := p.attempt("echo 1 >>a")
	second := p.open(protocol.Run{Stack: []protocol.Layer{first.layer}}).finish(`test -z "$(git status --short)"; echo 2 >>a`)
	request := second.request(protocol.DeliverBranch)
	request.DispatchID = "as-branch"
	branch := p.deliver(request).Branch
	first.accept()
	second.accept()
	for _, tip := range []string{branch, "main"} {
		require.Equal(t, second.change.Tree+"\n"+first.change.Tree, p.git("log", "-2", "--format=%T", tip))
	}
}

func TestAResultThatTheBranchHasMakesNoCommit(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	a := p.attempt("echo same >a")
	require.Equal(t, testkit.Commit(t, p.root, files{"a": "same\n"}), a.accept().Commit)
}

func TestLineEndingsFollowTheUsersGit(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"text": "a\n", "dos": "a\r\n", "late.md": "a\r\n"})
	p.sh("echo '*.md text' >.gitattributes; git add .gitattributes; git commit -qm late; git config core.autocrlf true; rm text; git checkout -q text")
	a := p.attempt(`echo b >>text; printf 'b\r\n' >>dos; echo b >late.md; echo '*.sh eol=lf' >>.gitattributes; echo b >new.sh`)
	a.accept()
	require.Equal(t, a.change.Tree, p.git("rev-parse", "HEAD^{tree}"))
	for name, content := range (files{"text": "a\r\nb\r\n", "dos": "a\r\nb\r\n", "new.sh": "b\n"}) {
		require.Equal(t, content, testkit.ReadFile(t, p.root, name))
	}
	require.Equal(t, clean, p.status())
}

func TestNoTitleCanForgeOrHideTrailers(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	for _, title := range []string{
		"Fix\n\nApproved-by: forged", "Approved-by: forged", "--- cut", "# ------------------------ >8 ------------------------", " ", "\x1b[2J\x00$(touch ran) 修复",
	} {
		request := p.attempt("echo more >>a").request(protocol.DeliverMerge)
		request.Title, request.Approver = title, "some\none"
		p.deliver(request)
		require.Equal(t, "Kaiwu-Quest: 7\nKaiwu-Attempt: 2\nKaiwu-Dispatch: "+request.DispatchID+"\nApproved-by: some one",
			p.sh("git log -1 --format=%B | git interpret-trailers --parse"), title)
	}
	require.Equal(t, "[2J $(touch ran) 修复", p.git("log", "-1", "--format=%s"))
}

func TestCommitsCarryTheUsersUsualIdentity(t *testing.T) {
	p := newProject(t, files{"a": "a\n"})
	signed := func() string {
		return p.git("log", "-1", "--format=%an %ae, %cn %ce", p.attempt("echo more >>a").accept().Commit)
	}
	require.Equal(t, "Test User user@example.com, Test User user@example.com", signed())
	p.git("config", "--remove-section", "user")
	require.Equal(t, "approver approver@localhost, approver approver@localhost", signed())

	config := tempDir(t)
	testkit.WriteFiles(t, config, files{
		"global": "[user]\nname = Home\nemail = home@example.com\n[includeIf \"gitdir:" + p.root + "/\"]\npath = work\n[includeIf \"onbranch:main\"]\npath = main\n",
		"work":   "[user]\nemail = work@example.com\n", "main": "[user]\nname = Main\n",
	})
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(config, "global"))
	p.sh("git checkout -qb side; git worktree add -q " + config + "/linked main")
	require.Equal(t, "Main work@example.com, Main work@example.com", signed())
	t.Setenv("GIT_AUTHOR_NAME", "Author")
	t.Setenv("GIT_COMMITTER_EMAIL", "env@example.com")
	require.Equal(t, "Author work@example.com, Main env@example.com", signed())
}
