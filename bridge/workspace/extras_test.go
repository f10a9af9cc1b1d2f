package workspace

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func lfsProject(t *testing.T) *project {
	t.Helper()
	p := newProject(t, files{"a": ""})
	p.sh(`git lfs install --local; git lfs track '*.bin'; for name in edit keep gone; do echo $name >$name.bin; done; git add -A; git commit -qm lfs`)
	return p
}

// requireLFS has git-lfs itself judge a commit's pointers and objects.
func (p *project) requireLFS(name, content string) {
	p.Helper()
	require.Equal(p, content, testkit.ReadFile(p, p.root, name))
	require.Equal(p, p.git("lfs", "pointer", "--file", name), "Git LFS pointer for "+name+"\n\n"+p.git("show", "HEAD:"+name))
	p.git("lfs", "fsck")
	require.Equal(p, clean, p.status())
}

func TestLFSContentIsReviewedAndCommittedAsPointers(t *testing.T) {
	t.Parallel()
	p := lfsProject(t)
	p.sh("touch -t 200001010000 *.bin")
	require.Zero(t, p.inspect().UncommittedCount)
	a := p.attempt(`test -z "$(git status --short)"; grep -qx keep keep.bin; touch keep.bin; echo more >>edit.bin; rm gone.bin; : >empty.bin
		echo '*.dat filter=lfs' >>.gitattributes; echo new >new.dat`)
	require.Equal(t, []string{"modified .gitattributes", "modified edit.bin", "added empty.bin", "deleted gone.bin", "added new.dat"}, a.summary())
	require.Contains(t, a.patch(), "+more\n")

	p.sh("echo mine >>edit.bin")
	a.refused(protocol.ProblemOverlap)
	p.sh("echo edit >edit.bin")
	a.accept()
	require.Zero(t, p.inspect().UncommittedCount)
	p.requireLFS("edit.bin", "edit\nmore\n")
	p.requireLFS("new.dat", "new\n")
}

func TestLFSWorksWithIncludedWorkAndStacks(t *testing.T) {
	t.Parallel()
	p := lfsProject(t)
	p.sh("echo mine >edit.bin; git add edit.bin")
	p.include()
	first := p.attempt("echo first >>edit.bin")
	p.terms.Repository.Uncommitted, _ = nil, first.accept()
	p.requireLFS("edit.bin", "mine\nfirst\n")
	p.open(protocol.Run{BaseCommit: first.run.BaseCommit, Stack: []protocol.Layer{first.layer}}).finish("echo second >>edit.bin").accept()
	p.requireLFS("edit.bin", "mine\nfirst\nsecond\n")
}

func TestLFSFilesThatWereNeverDownloadedAreNamed(t *testing.T) {
	t.Parallel()
	p := lfsProject(t)
	p.sh("git show HEAD:keep.bin >keep.bin; rm $(grep -rlx keep .git/lfs/objects)")
	require.Equal(t, []string{"lfs_missing"}, noteCodes(p.inspect().Notes))
	a := p.attempt("grep -q oid keep.bin; grep -qx edit edit.bin; mv keep.bin moved.bin")
	require.Equal(t, []string{"lfs_missing"}, noteCodes(a.Notes))
	a.accept()
	require.Equal(t, p.git("rev-parse", "HEAD~:keep.bin"), p.git("rev-parse", "HEAD:moved.bin"))
}

func TestSubmodulesAreThereButStayOutOfTheResult(t *testing.T) {
	t.Parallel()
	p, library := newProject(t, files{"a": ""}), testkit.Repository(t, files{"code": "library\n"})
	p.sh("for name in lib unused; do git -c protocol.file.allow=always submodule -q add " + library + " $name; done; git commit -qm libs; git submodule -q deinit unused")
	p.sh("echo mine >lib/mine")
	require.Equal(t, []string{"submodules", "submodule_missing"}, noteCodes(p.inspect().Notes))
	a := p.attempt("grep -q library lib/code; git -C lib log; test ! -e lib/mine; echo edit >lib/code; echo agent >a")
	require.Equal(t, []string{"modified a"}, a.summary())
	require.Equal(t, []string{"submodule_missing", "submodule_edited"}, noteCodes(a.Notes))
	a.accept()

	p.attempt("rm -rf lib; echo file >lib").refused(protocol.ProblemOverlap)
	p.attempt("rm -rf lib").accept()
	require.Equal(t, "library\nmine", p.sh("git ls-files lib; cat lib/code lib/mine"))
}
