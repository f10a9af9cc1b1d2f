package api_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

func TestOfTwoSavesOfTheSameNotesOneIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	token := r.Token(app.ScopeOperate)
	review := rig.QuestPath(r.AddOutside("outside").Dispatch().ID, "/attempts/1/review")
	etag := send(t, r, token, "GET "+review, "").header.Get("ETag")

	var saves [2]answer
	var both sync.WaitGroup
	for i := range saves {
		both.Go(func() {
			saves[i] = send(t, r, token, "PUT "+review, fmt.Sprintf(`{"note":"view %d"}`, i), "If-Match", etag)
		})
	}
	both.Wait()

	require.ElementsMatch(t, []int{204, 412}, []int{saves[0].status, saves[1].status})
	stored := send(t, r, token, "GET "+review, "")
	for i, save := range saves {
		if save.status == 204 {
			require.Contains(t, stored.body, fmt.Sprint("view ", i))
			require.Equal(t, stored.header.Get("ETag"), save.header.Get("ETag"))
		}
	}
	require.Equal(t, 204, send(t, r, token, "PUT "+review, `{"note":"a script"}`).status)
	require.Contains(t, send(t, r, token, "GET "+review, "").body, "a script")
}

func TestAChangedFileIsReadFromTheResultAlone(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	token := r.Token(app.ScopeRead)
	const page, odd = "<html><script>alert(1)</script>\r\n\xff\n", ":(glob)深/*.txt"
	atLimit := strings.Repeat("1234567\n", protocol.MaxFileTextBytes/8)
	testkit.Commit(t, r.Repo, map[string]string{
		"a/page.html": page, "a/untouched.txt": "private\n", odd: "odd\n", "gone.txt": "gone\n", "logo.png": "\x00PNG",
		"full.txt": atLimit[2:], "huge.txt": atLimit, "key.txt": rig.Key + "\n",
	})
	quest := r.Complete("!run for f in a/page.html :*/*.txt full.txt huge.txt key.txt; do echo x >> \"$f\"; done; " +
		"rm gone.txt; mv logo.png moved.png; ln -s a/untouched.txt link; touch empty\n!say Done.")
	read := func(path string) answer {
		return send(t, r, token, "GET "+rig.QuestPath(quest.ID, "/attempts/1/file?path="+url.QueryEscape(path)), "")
	}

	testkit.Commit(t, r.Repo, map[string]string{"a/page.html": "the checkout moved on\n"})
	shown := read("a/page.html")
	require.Equal(t, page+"x\n", shown.body)
	require.Equal(t, "text/plain; charset=utf-8", shown.header.Get("Content-Type"))
	require.Equal(t, "nosniff", shown.header.Get("X-Content-Type-Options"))

	require.NoError(t, os.RemoveAll(r.Repo))
	for path, text := range map[string]string{
		"a/page.html": page + "x\n", odd: "odd\nx\n", "full.txt": atLimit[2:] + "x\n", "link": "a/untouched.txt", "empty": "",
	} {
		got := read(path)
		require.Equal(t, 200, got.status, path)
		require.Equal(t, text, got.body, path)
	}
	masked := read("key.txt")
	require.Equal(t, 200, masked.status)
	require.NotContains(t, masked.body, rig.Key)
	for _, c := range []struct {
		path   string
		status int
		cause  string
	}{
		{"a/untouched.txt", 404, "did not change"},
		{"a", 404, "did not change"},
		{"a/../a/page.html", 404, "did not change"},
		{"gone.txt", 404, "deleted"},
		{"moved.png", 422, "not a text file"},
		{"huge.txt", 422, "2 MiB"},
		{"", 422, "path"},
	} {
		got := read(c.path)
		require.Equal(t, c.status, got.status, c.path)
		require.Contains(t, got.body, c.cause)
	}
	left, err := os.ReadDir(r.Home.Path(protocol.ScratchFolder))
	require.NoError(t, err)
	require.Empty(t, left)

	require.NoError(t, os.Remove(filepath.Join(r.Home.Outbox("dsh"), quest.Attempts[0].DispatchID, protocol.BundleFile)))
	require.Contains(t, read("a/page.html").body, "evidence_changed")
	require.Contains(t, r.Text(rig.QuestPath(quest.ID, "/attempts/1/diff?path=full.txt")), "+x")
}

func TestAChangedFileOfASHA256RepositoryIsRead(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	repository := t.TempDir()
	testkit.Git(t, repository, "init", "--object-format=sha256", "--initial-branch=main")
	testkit.Git(t, repository, "config", "user.name", "Test")
	testkit.Git(t, repository, "config", "user.email", "test@example.test")
	testkit.Commit(t, repository, map[string]string{"a.txt": "a\n"})
	r.Must("POST", "/v1/projects", rig.Fields{"path": repository, "slug": "long"}, nil)

	quest := r.Complete("!run echo b >> a.txt\n!say Done.", rig.Fields{"project": "long"})

	require.Equal(t, "a\nb\n", r.Text(rig.QuestPath(quest.ID, "/attempts/1/file?path=a.txt")))
}
