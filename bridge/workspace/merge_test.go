package workspace

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

// Each side edits its own end of the file, which merges cleanly as text.
const (
	oddName     = "dir/[开 \"物\"]*\\.list"
	agentsEdit  = "sed -i.x s/^2/two/ dir/*.list; rm dir/*.x"
	usersEdit   = "sed -i.x s/^9/nine/ dir/*.list; rm dir/*.x; git add -A; git commit -qm moved"
	usersDriver = "git config merge.mine.driver \"touch '$PWD/ran'\""
)

func TestFileThatMayNotMergeAsTextConflicts(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]string{
		"unset":                "echo '*.list -merge' >.gitattributes",
		"binary":               "echo '*.list merge=binary' >dir/.gitattributes",
		"the macro":            "echo '*.list binary' >.gitattributes",
		"a driver":             "echo '*.list merge=mine' >.gitattributes; " + usersDriver,
		"a missing driver":     "echo '*.list merge=mine' >.gitattributes",
		"a default driver":     "git config merge.default mine; " + usersDriver,
		"a driver named union": "echo '*.list merge=union' >.gitattributes; git config merge.union.driver false",
		"the user's own file":  "mkdir -p .git/info; echo '*.list -merge' >.git/info/attributes",
		"pruned":               "echo '*.list -merge' >.gitattributes; echo 2 >other/a" + rewrite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{oddName: tenLines, "other/a": "1\n"})
			a := p.attempt(agentsEdit)
			p.sh(meanwhile + "; " + usersEdit)
			require.Equal(t, []string{oddName}, a.refused(protocol.ProblemConflict).Files)
			p.deliver(a.request(protocol.DeliverBranch))
			_, err := p.tryOpen(protocol.Run{Resume: &a.layer})
			require.ErrorContains(t, err, "conflicts with the branch")
		})
	}
}

func TestMergeAttributesAreTheBranchsAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{oddName: tenLines, ".gitattributes": "*.list -merge\n"})
	a := p.attempt(agentsEdit + "; echo '*.list merge' >.gitattributes")
	p.sh(usersEdit + "; git mv dir/*.list dir/renamed.list; git commit -qm renamed; git checkout -qb side; git rm -q .gitattributes; git commit -qm side")
	require.Equal(t, []string{"dir/renamed.list"}, a.refused(protocol.ProblemConflict).Files)

	p = newProject(t, files{oddName: tenLines, "one-sided": "1\n", ".gitattributes": "one-sided -merge\n"})
	a = p.attempt(agentsEdit + "; echo 2 >one-sided; echo '* -merge' >.gitattributes")
	p.sh(usersEdit)
	a.accept()
	p.sh("grep -q two dir/*; grep -q nine dir/*; grep -q 2 one-sided")
}

func TestUnionKeepsBothSidesAsGitMergeDoes(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{oddName: "old\n", ".gitattributes": "*.list merge=union\n"})
	a := p.attempt("echo agent | tee -a dir/*")
	p.sh("echo user | tee -a dir/*; git commit -qam moved")
	branch := p.deliver(a.request(protocol.DeliverBranch)).Branch
	byGit := p.sh("git merge -q " + branch + " >/dev/null; git rev-parse HEAD^{tree}; git reset -q --hard HEAD^")
	request := a.request(protocol.DeliverMerge)
	request.DispatchID += "-again"
	require.Equal(t, byGit, p.git("rev-parse", p.deliver(request).Commit+"^{tree}"))
	require.Equal(t, "old\nuser\nagent\n", testkit.ReadFile(t, p.root, oddName))
}
