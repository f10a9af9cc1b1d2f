package workspace

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func (p *project) prepare() (spare string) {
	p.Helper()
	require.NoError(p, prepare(p.Context(), p.home, protocol.PrepareRequest{ProjectID: 1, Repository: p.terms.Repository}))
	return filepath.Join(p.home.ProjectCache(1), "spare", "files")
}

func TestASpareIsTakenOnceAndBroughtUpToDate(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"same": "s\n", "edit": "1\n", "gone": "g\n"})
	spare := p.prepare()
	waiting, err := os.Stat(filepath.Join(spare, "same"))
	require.NoError(t, err)
	p.sh("echo 2 >edit; git rm -q gone; git commit -qam moved")
	a := p.attempt(`test -z "$(git status --short)"`)
	taken, err := os.Stat(filepath.Join(a.Dir, "same"))
	require.NoError(t, err)
	require.True(t, os.SameFile(waiting, taken))
	require.NoDirExists(t, spare)
	require.Equal(t, contents(t, p.root, ".git"), contents(t, a.Dir, ".git"))
	require.Empty(t, a.summary())
}

func TestASpareThatNoLongerFitsIsReplaced(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1\n", "dir/b": "1\n"})
	p.prepare()
	testkit.Commit(t, p.root, files{".gitattributes": "a eol=crlf\n"})
	require.Equal(t, "1\r\n", testkit.ReadFile(t, p.open(protocol.Run{}).Dir, "a"))

	p.prepare()
	p.sh("git rm -qr dir; git checkout -q --orphan new; git commit -qm new; git branch -M main" + prune)
	require.NoDirExists(t, filepath.Join(p.open(protocol.Run{}).Dir, "dir"))
}

func TestOnlySetupOnAcceptedCodeWritesTheCache(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": ""})
	first := p.open(protocol.Run{})
	first.setUp("echo setup >" + first.Cache + "/package").finish("echo agent | tee " + first.Cache + "/package " + first.Cache + "/planted >a")
	for _, run := range []protocol.Run{{Resume: &first.layer}, {Stack: []protocol.Layer{first.layer}}} {
		unaccepted := p.open(run)
		unaccepted.setUp("cp a " + unaccepted.Cache + "/package")
	}
	cold := p.open(protocol.Run{})
	p.prepare()
	for _, next := range []*attempt{cold, p.open(protocol.Run{})} {
		require.Equal(t, "package\nsetup", sh(t, next.Cache, "ls; cat *"))
	}
}

func TestCopiesAreNamedFromTheProjectsFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": ".env\n", "app/a": ""})
	testkit.WriteFiles(t, p.root, files{".env": "top\n", "app/.env": "mine\n"})
	p.terms.Repository.Subdir, p.terms.Copy = "app", []string{".env"}
	require.Empty(t, p.attempt("grep -q mine .env; test ! -e ../.env; git add -f .env").summary())
}

func TestDiscardRemovesOnlyTheFolderThatItsIDNames(t *testing.T) {
	p := newProject(t, files{"a": "a\n"})
	t.Setenv("KAIWU_HOME", string(p.home))
	discard := func(request string) error {
		var answer bytes.Buffer
		require.NoError(t, job(protocol.Discard, discard).Serve(t.Context(), strings.NewReader(request), &answer))
		_, err := protocol.Discard.Read(&answer, nil)
		return err
	}
	a, before := p.attempt("ln -s "+p.root+" link; mkdir -p sealed/in; chmod 0 sealed/in sealed"), contents(t, p.root, "")
	spare := p.prepare()
	for _, id := range []string{"", ".", "..", "../cache", p.root} {
		require.ErrorContains(t, discard(fmt.Sprintf(`{"dispatch_id": %q}`, id)), "not a dispatch id")
	}
	require.NoError(t, discard(`{"dispatch_id": "`+a.id+`"}`))
	require.NoDirExists(t, p.home.Work(a.id))
	require.DirExists(t, spare)
	require.NoError(t, discard(`{"project_id": 1}`))
	require.NoDirExists(t, p.home.ProjectCache(1))
	require.Equal(t, before, contents(t, p.root, ""))
}

// BenchmarkAttempt times the two waits of an attempt in a repository of 8,000 files.
func BenchmarkAttempt(b *testing.B) {
	content := files{}
	for i := range 8000 {
		content[fmt.Sprintf("p%d/q%d/f%d.go", i%40, i%800, i)] = strings.Repeat(fmt.Sprintln("// line of", i), 100)
	}
	p := newProject(b, content)
	run := protocol.Run{BaseCommit: p.git("rev-parse", "HEAD")}
	b.Run("TakeSpare", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			p.prepare()
			b.StartTimer()
			p.open(run)
		}
	})
	b.Run("Result", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			a := p.open(run)
			a.sh("echo edit | tee -a p1/q1/* >new.go")
			b.StartTimer()
			change, err := a.Result(b.Context(), b.TempDir(), nil)
			require.NoError(b, err)
			require.Equal(b, 11, change.Files)
		}
	})
}
