package workspace

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func TestIncludedWorkIsFrozenWithoutTouchingTheRepository(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": "*.log\n", "outside": "", "app/edit": "1\n", "app/gone": "", "app/old": "o\n", "app/swap": "", "app/kept": ""})
	p.terms.Repository.Subdir = "app"
	p.sh(`echo x >outside; cd app; echo 2 >>edit; rm gone swap; mkdir swap; echo x >swap/f; git mv old new; git rm -q --cached kept
		echo x >'未 跟踪'; echo secret >a.log; ln -s a.log link; git config core.fsmonitor 'touch ran'`)
	before := contents(t, p.root, "")
	require.Equal(t, 9, p.inspect().UncommittedCount)
	snapshot := p.include()
	require.Equal(t, before, contents(t, p.root, ""))
	require.Equal(t, []string{"app/edit", "app/gone", "app/link", "app/new", "app/old", "app/swap", "app/swap/f", "app/未 跟踪"}, snapshot.Files)
	require.Equal(t, snapshot, p.include())

	p.sh("git config --unset core.fsmonitor; git add app/kept; echo later >app/later")
	a := p.attempt("test ! -e later; test ! -e a.log; test ! -s ../outside; echo 3 >>edit")
	p.sh("echo newer >>app/edit")
	require.Equal(t, []string{"app/edit"}, a.refused(protocol.ProblemOverlap).Files)
	p.sh(`printf '1\n2\n' >app/edit`)
	a.accept()
	require.Equal(t, "1\n2\n3", p.sh("cat app/edit"))
	require.Equal(t, clean+"\n M outside\n?? app/later", p.status())
}

func TestIncludedWorkThatWasCommittedMeanwhileIsNoConflict(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"edit": "old\n"})
	p.sh("echo mine >edit; echo mine >new")
	p.include()
	a := p.attempt("echo agent >edit; echo agent >>new")

	p.sh("echo other >edit; git add -A; git commit -qm other")
	require.Equal(t, []string{"edit", "new"}, a.refused(protocol.ProblemConflict).Files)
	p.sh("echo mine >edit; git commit -qam mine")
	a.accept()

	require.Equal(t, "agent\nmine\nagent", p.sh("cat edit new"))
	require.Equal(t, clean, p.status())
}

func TestWithNoUncommittedWorkThereIsNoBundle(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "a\n"})
	p.sh("echo b >a; git add a; echo a >a")
	require.Zero(t, p.include())
}

func TestOnlyTheFirstUncommittedPathsAreListed(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": ""})
	p.sh("mkdir new; cd new; touch $(seq 250)")
	found, snapshot := p.inspect(), p.include()
	require.Equal(t, []int{200, 250, 200, 250}, []int{len(found.Uncommitted), found.UncommittedCount, len(snapshot.Files), snapshot.FileCount})
}

func TestWorkThatCannotBeFrozenIsRefused(t *testing.T) {
	t.Parallel()
	for code, script := range map[string]string{
		"other_branch":    "git checkout -qb side; echo b >a",
		"filtered":        "git config filter.crypt.clean false; echo 'a filter=crypt' >.gitattributes; echo secret >a",
		"repository_busy": "echo s >a; git stash -q; echo m >a; git commit -qam m; git stash pop || true",
		"too_large":       "dd of=huge bs=1048576 seek=600 count=0",
	} {
		p := newProject(t, files{"a": "a\n"})
		p.sh(script)
		_, err := freeze(t.Context(), p.home, p.terms.Repository)
		requireProblem(t, err, code)
	}
}

func TestAPartlyStagedFileIsReplacedOnlyIfAllThatIsStagedWasIncluded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work  string
		taken bool
	}{
		"one of two hunks":          {"edit 's/^2/two/'; git add a; edit 's/^9/nine/'", true},
		"one of two lines in a row": {"echo x >>a; git add a; echo y >>a", true},
		"the start of a new file":   {"echo x >new; git add new; echo y >>new", true},
		"the intent to add":         {`printf '\0' >new; git add -N new`, true},
		"the mode":                  {"chmod +x a; git add a; echo y >>a", true},
		"a line since rewritten":    {"edit 's/^2/two/'; git add a; edit 's/^two/deux/'", false},
		"a deletion since undone":   {"cp a b; edit '/^2/d'; git add a; mv b a; echo y >>a", false},
		"a mode since undone":       {"chmod +x a; git add a; chmod -x a; echo y >>a", false},
		"another binary":            {`printf '\0a' >new; git add new; printf '\0b' >new`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{"a": tenLines})
			p.sh(`edit() { sed -i.x "$1" a; rm a.x; }; ` + c.work)
			p.include()
			a := p.attempt("echo agent | tee -a a >>new")
			if !c.taken {
				require.Len(t, a.refused(protocol.ProblemOverlap).Files, 1)
				return
			}
			a.accept()
			require.Equal(t, a.change.Tree, p.git("rev-parse", "HEAD^{tree}"))
			require.Equal(t, clean, p.status())
		})
	}
}
