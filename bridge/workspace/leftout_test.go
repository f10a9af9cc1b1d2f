package workspace

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func (a *attempt) requireNotes(parts ...[2]string) {
	a.p.Helper()
	require.Len(a.p, a.Notes, len(parts), "%v", a.Notes)
	for i, part := range parts {
		require.Contains(a.p, a.Notes[i].Message, part[0])
		require.Contains(a.p, a.Notes[i].Message, ": "+part[1]+".")
	}
}

func TestWhatGitCannotStoreIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitmodules": "", ".gitignore": "*.pid\ndeps/\n", "pipe": "1\n"})
	a := p.open(protocol.Run{}).setUp(`mkfifo of-setup; git init -q cloned; echo x >GIT~1`)
	socket := filepath.Join(testkit.ShortTempDir(t), "link")
	require.NoError(t, os.Symlink(a.Dir, socket))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket+"/socket")
	require.NoError(t, err)
	defer listener.Close()
	a.finish(`
		mkdir -p dir/git~1 linked; echo x >dir/git~1/file; echo x >'dir/.git '; ln -sf pipe .gitmodules
		git init -q nested; echo x >nested/file; echo 'gitdir: ../.git' >linked/.git
		rm pipe; mkfifo pipe ignored.pid; git init -q deps/ignored; echo x >"it's
kept"`)
	require.Equal(t, []string{"added it's\nkept", "added nested/file", "deleted pipe"}, a.summary())
	a.requireNotes(
		[2]string{"Git refuses", `".gitmodules", "dir/.git ", "dir/git~1/file"`},
		[2]string{"nested repository", `"linked/.git", "nested/.git"`},
		[2]string{"sockets", `"pipe", "socket"`})
	a.accept()
}

func TestFileThatBreaksItsEncodingCostsNoOtherWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitattributes": "*.rc working-tree-encoding=UTF-16\n*.sjis working-tree-encoding=SHIFT-JIS\n", "a": "1\n"})
	p.sh(`printf '\377\376a\0' >old.rc; git add -A; git commit -qm encoded`)
	a := p.open(protocol.Run{}).setUp(`echo plain >setup.rc`).finish(`
		echo 2 >a; echo plain >old.rc; echo plain >new.rc; printf '\377\376b\0' >good.rc; printf '\377' >bad.sjis; echo z >z
		echo 'odd working-tree-encoding=none-such' >>.gitattributes; echo x >odd`)
	require.Equal(t, []string{"modified .gitattributes", "modified a", "added good.rc", "added z"}, a.summary())
	a.requireNotes([2]string{"working-tree-encoding", `"bad.sjis", "new.rc", "odd", "old.rc"`})
	p.sh("echo mine >good.rc")
	require.Equal(t, []string{"good.rc"}, a.refused(protocol.ProblemOverlap).Files)
	p.sh("rm good.rc")
	a.accept()
	require.Equal(t, "ab", p.git("show", ":old.rc", ":good.rc"))
}

func TestUncommittedWorkThatGitCannotStoreIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitattributes": "*.rc working-tree-encoding=UTF-16\n"})
	p.sh("echo plain >new.rc; echo x >git~1; echo x >fine")
	_, err := freeze(t.Context(), p.home, p.terms.Repository)
	require.Contains(t, requireProblem(t, err, "unstorable").Message, `"git~1", "new.rc"`)
}

func TestNewFilesInASubmoduleAreNamed(t *testing.T) {
	t.Parallel()
	p, library := newProject(t, files{"a": ""}), newProject(t, files{"dir/code": "library\n", "gone": "", ".gitignore": "built/\n"})
	p.sh("for name in lib unused; do git -c protocol.file.allow=always submodule -q add " + library.root + " $name; done; git commit -qm libs; git submodule -q deinit unused")
	a := p.open(protocol.Run{}).setUp("echo x >lib/of-setup").
		finish("cd lib; mkdir built; echo x | tee built/out dir/code dir/new ../unused/new; rm gone; git add -A")
	require.Empty(t, a.summary())
	a.Notes = a.Notes[1:] // That one submodule is empty.
	a.requireNotes([2]string{"submodules", `"lib/dir/code", "lib/dir/new", "lib/gone", "unused/new"`})
}

func TestUnreadableFilesAreKeptWithTheirMode(t *testing.T) {
	t.Parallel()
	a := newProject(t, files{"a": ""}).attempt("mkdir shut; echo x | tee run shut/plain; chmod 111 run; chmod 0 shut/plain shut")
	require.Contains(t, a.patch(), "b/run\nnew file mode 100755")
	require.Contains(t, a.patch(), "b/shut/plain\nnew file mode 100644")
}
