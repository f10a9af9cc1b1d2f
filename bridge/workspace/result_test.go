package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

const tenLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

func TestResultHoldsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"edit": tenLines, "gone": "gone\n", "old": "moved\n", "run": "#!/bin/sh\n", "type": "file\n", ".gitignore": "*.log\nbuild/\n"})
	a := p.attempt(`
		sed s/5/five/ edit >e; mv e edit; git commit -qam committed
		rm gone type; mv old new; chmod +x run; ln -s /etc/passwd type
		printf 'a\0b' >binary; printf 'a\r\n' >'开 物'; echo 'diff --git a b' >':(odd)*'
		mkdir build; echo y >build/forced; echo x >build/not; echo x >skipped.log; git add -f build/forced`)

	require.Equal(t, []string{
		"added :(odd)*", "added binary", "added build/forced", "modified edit", "deleted gone",
		"renamed new", "modified run", "modified type", "added 开 物",
	}, a.summary())
	patch, end := a.patch(), int64(0)
	for _, file := range a.changed() {
		require.Equal(t, end, file.Offset)
		end += file.Size
		require.Contains(t, strings.SplitN(patch[file.Offset:end], "\n", 2)[0], file.Path)
		require.Equal(t, file.Path == "binary", file.Binary)
	}
	require.Len(t, patch, int(end))
	require.Equal(t, [3]int{9, 5, 3}, [3]int{a.change.Files, a.change.Additions, a.change.Deletions})

	require.Empty(t, p.git("status", "--porcelain"))
	p.git("apply", "--index", a.evidence(protocol.PatchFile))
	require.Equal(t, a.change.Tree, p.git("write-tree"))
	p.git("fetch", a.evidence(protocol.BundleFile), "result")
	require.Equal(t, a.change.Tree, p.git("rev-parse", "FETCH_HEAD^{tree}"))
}

func TestNoChangeLeavesNoBundle(t *testing.T) {
	t.Parallel()
	a := newProject(t, files{"a": "1\n"}).attempt(`test -z "$(git status --porcelain)"; touch a; mkdir empty`)
	require.Equal(t, a.change.BaseTree, a.change.Tree)
	require.Empty(t, a.patch())
	require.Equal(t, "[]", testkit.ReadFile(t, a.evidence(protocol.ChangesFile)))
	require.NoFileExists(t, a.evidence(protocol.BundleFile))
}

func TestEditsThatKeepSizeAndTimeAreFound(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1\n", "x/f": "x\n", "y/f": "y\n"})
	a := p.attempt(`cp -p a .git/a; echo 2 >a; touch -r .git/a a; git update-index --assume-unchanged a; mv x z; mv y x; mv z y`)
	require.Equal(t, []string{"modified a", "modified x/f", "modified y/f"}, a.summary())
}

func TestAttributesConvertLineEndingsButHideNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitattributes": "*.bat text eol=crlf\n*.go -diff\n", "a.bat": "one\r\n", "raw": "one\r\n"})
	a := p.attempt(`test "$(wc -c <a.bat)" -eq 5; printf 'two\r\n' | tee -a a.bat >>raw; echo backdoor >main.go; echo '* binary' >>.git/info/attributes`)
	require.Contains(t, a.patch(), " one\n+two\n")
	require.Contains(t, a.patch(), " one\r\n+two\r\n")
	require.Contains(t, a.patch(), "+backdoor\n")
}

func TestSetupArtefactsStayOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": "deps/\n", "lock": "old\n", "both": tenLines, "removed": "x\n"})
	a := p.open(protocol.Run{}).
		setUp(`mkdir deps; echo x >deps/lib; echo new >lock; echo x >generated; rm removed; sed s/^2/setup/ both >b; mv b both`).
		finish(`: >.gitignore; git add -A; echo new >lock; echo agent >>both; echo x >mine; : >placeholder; echo x >filled`, "placeholder", "filled")
	require.Equal(t, []string{"modified .gitignore", "modified both", "added filled", "added mine"}, a.summary())
	require.NotContains(t, a.patch(), "setup")
}

func TestAgentCannotMakeTheHostRunOrReadAnything(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1\n", "dir/f": "1\n", "pipe": "1\n"})
	outside := testkit.Repository(t, files{"f": "secret\n"})
	ran := filepath.Join(t.TempDir(), "ran")
	a := p.attempt(fmt.Sprintf(`
		git init -q nested; echo x >nested/file
		for repository in . nested; do
			for key in core.fsmonitor filter.evil.clean diff.evil.textconv diff.external; do git -C $repository config $key 'touch %[2]s'; done
		done
		echo '* filter=evil diff=evil' >.gitattributes; echo 2 >a
		rm -r dir pipe; ln -s %[1]s dir; mkfifo pipe .gitignore nested/.gitattributes
		mkdir linked; echo 'gitdir: %[1]s/.git' >linked/.git; ln -s %[1]s/f linked/.gitignore
		rm .git/index; mkfifo .git/index`, outside, ran))
	require.NoFileExists(t, ran)
	require.NotContains(t, a.patch(), "secret")
	require.Equal(t, []string{
		"added .gitattributes", "modified a", "added dir", "deleted dir/f", "added linked/.gitignore", "added nested/file", "deleted pipe",
	}, a.summary())
	require.Equal(t, []string{"index_unreadable", "left_out", "left_out"}, noteCodes(a.Notes))
}

func TestOversizedChangeIsRefusedWithNoEvidence(t *testing.T) {
	t.Parallel()
	a := newProject(t, files{"a": "1\n"}).open(protocol.Run{})
	require.NoError(t, os.Truncate(filepath.Join(a.Dir, "a"), 1<<40))
	dir := t.TempDir()
	_, err := a.Result(t.Context(), dir, nil)
	require.ErrorContains(t, err, "over the limit of 512 MiB")
	require.Empty(t, sh(t, dir, "ls -A"))
	require.ErrorContains(t, checkLimits(protocol.MaxChangedFiles+1, 0), "over the limit of 50000 files")
}

func TestCopiedFilesNeverEnterTheResult(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": ".env\nkeys/\n", "a": "1\n"})
	testkit.WriteFiles(t, p.root, files{".env": "TOKEN=secret\n", "keys/dev.pem": "secret key\n"})
	p.terms.Copy = []string{".env", "keys", "absent"}
	a := p.attempt(`grep -q secret .env; cp keys/dev.pem renamed; echo more >>.env; rm .gitignore; git add -A; git commit -qm all`)
	require.Equal(t, []string{"deleted .gitignore"}, a.summary())
	require.Equal(t, []string{"copy_missing", "copy_withheld"}, noteCodes(a.Notes))
	require.Equal(t, "TOKEN=secret\n", testkit.ReadFile(t, p.root, ".env"))
}

func TestCopyCannotLeaveTheRepository(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1\n"})
	outside := testkit.Repository(t, files{"secret": "x"})
	p.sh("ln -s " + outside + " out; ln -s .git/config config; ln -s " + outside + "/secret link")
	for _, name := range []string{"../x", outside + "/secret", ".git/config", ".", "out/secret", "link", "config"} {
		p.terms.Copy = []string{name}
		_, err := p.tryOpen(protocol.Run{})
		require.ErrorContains(t, err, "cannot copy", name)
	}
}
