package window

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/host"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

// screen records what the native window is asked to do. The real one is
// tested in build/shipped.
type screen struct {
	desktop
	choice string
	opened []string
	shown  chan int64
}

func (s *screen) show(questID int64)                   { s.shown <- questID }
func (s *screen) pickFolder(string) (string, error)    { return s.choice, nil }
func (s *screen) pickFile(_, _ string) (string, error) { return s.choice, nil }
func (s *screen) openURL(url string) error             { s.opened = append(s.opened, url); return nil }

type fixture struct {
	*testing.T
	home   protocol.Home
	person *client.Client
	screen *screen
	page   http.Handler
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, home: protocol.Home(t.TempDir()), screen: &screen{shown: make(chan int64, 1)}}
	keeper := newKeeper(host.Config{App: app.Options{Home: f.home}})
	t.Cleanup(func() { require.NoError(t, keeper.leave()) })
	f.person = &client.Client{Transport: keeper, Channel: app.ChannelWindow}
	f.page = newHandler(fstest.MapFS{"index.html": {Data: []byte("<p>workbench")}}, f.person, f.screen, f.screen.openURL)
	return f
}

func (f *fixture) request(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Referer", pageOrigin+"/")
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	answer := httptest.NewRecorder()
	f.page.ServeHTTP(answer, request)
	return answer
}

func (f *fixture) awaitHost(pid int) {
	require.Eventually(f, func() bool {
		published, _ := os.ReadFile(f.home.APIFile())
		return strings.Contains(string(published), fmt.Sprintf(`"pid":%d}`, pid))
	}, time.Minute, 10*time.Millisecond)
}

func TestThePageHasThePersonsAuthorityAndNoOtherPageHasAny(t *testing.T) {
	f := newFixture(t)
	require.Equal(t, api.ContentSecurityPolicy, f.request("GET", "/", "").Header().Get("Content-Security-Policy"))
	require.Equal(t, http.StatusOK, f.request("PATCH", "/v1/settings", `{"language": "zh"}`).Code)
	for _, origin := range []string{"https://example.com", "null", "wails://other"} {
		require.Equal(t, http.StatusForbidden, f.request("PATCH", "/v1/settings", `{"language": "en"}`, "Origin", origin).Code)
	}
	// A no-cors request names no origin.
	for _, referer := range []string{"", "https://example.com/", "wails://wails.example.com/"} {
		require.Equal(t, http.StatusForbidden, f.request("POST", "/v1/window/show", "{}", "Referer", referer, "Content-Type", "text/plain").Code)
	}
	require.Equal(t, http.StatusOK, f.request("POST", "/v1/window/show", "{}").Code)
	require.Equal(t, chinese, wordsFor(t.Context(), f.person))
}

func TestOnlyWebAndMailLinksOpen(t *testing.T) {
	f := newFixture(t)
	good := []string{"https://example.com/~a/b_(c)", "http://example.com", "mailto:a@example.com"}
	for _, link := range append([]string{"file:///etc/passwd", "javascript:alert(1)", "kaiwu://quest/1", "--help", "/bin/sh", ""}, good...) {
		f.request("POST", "/desktop/open-url", fmt.Sprintf(`{"url": %q}`, link))
	}
	require.Equal(t, good, f.screen.opened)
	require.Equal(t, http.StatusBadRequest, f.request("POST", "/desktop/open-url", "{").Code)
}

func TestSavingWritesTheWholeAnswerOrNothing(t *testing.T) {
	f := newFixture(t)
	require.JSONEq(t, `{"path": ""}`, f.request("POST", "/desktop/save", `{"path": "/v1/settings", "name": "a"}`).Body.String())
	require.JSONEq(t, `{"path": ""}`, f.request("POST", "/desktop/pick-folder", "").Body.String())

	f.screen.choice = filepath.Join(t.TempDir(), "设置.json")
	require.Equal(t, http.StatusOK, f.request("POST", "/desktop/save", `{"path": "/v1/settings", "name": "a"}`).Code)
	require.Equal(t, http.StatusNotFound, f.request("POST", "/desktop/save", `{"path": "/v1/quests/9/bundle", "name": "a"}`).Code)
	require.Equal(t, http.StatusUnprocessableEntity, f.request("POST", "/desktop/save", `{"path": "/etc/passwd", "name": "a"}`).Code)
	require.JSONEq(t, f.request("GET", "/v1/settings", "").Body.String(), testkit.ReadFile(t, f.screen.choice))
}

func TestTheWindowGivesWayToServeAndTakesOverWhenThatEnds(t *testing.T) {
	f := newFixture(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go follow(ctx, f.person, f.screen)
	f.awaitHost(os.Getpid())

	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		serve := exec.CommandContext(t.Context(), testkit.Binary(t), "serve")
		serve.Env = []string{"KAIWU_HOME=" + f.home.Path(), "HOME=" + f.home.Path()}
		require.NoError(t, serve.Start())
		f.awaitHost(serve.Process.Pid)
		require.Equal(t, http.StatusOK, f.request("GET", "/v1/quests", "").Code)

		require.NoError(t, serve.Process.Signal(signal))
		_ = serve.Wait()
		f.awaitHost(os.Getpid())
	}
}

func TestASecondLaunchRaisesTheFirstWindowAtItsQuest(t *testing.T) {
	f := newFixture(t)
	first, err := claim(t.Context(), f.home, 0)
	require.NoError(t, err)
	defer first.Close()
	go follow(t.Context(), f.person, f.screen)

	second, err := claim(t.Context(), f.home, 7)
	require.NoError(t, err)
	require.Nil(t, second)
	require.EqualValues(t, 7, <-f.screen.shown)
}

func TestOnlyAQuestThatNewlyNeedsThePersonIsNews(t *testing.T) {
	t.Parallel()
	waiting := &attention{known: map[int64]string{}, fresh: map[int64]string{}}
	note := func(id int64, status, channel string) bool {
		return waiting.note(store.Entry{QuestID: id, Status: status, Actor: protocol.Actor{Channel: channel}})
	}
	require.False(t, note(1, app.StatusAwaitingApproval, app.ChannelWindow), "the person made it")
	require.True(t, note(2, app.StatusAwaitingApproval, app.ChannelMCP))
	require.False(t, note(3, app.StatusFailed, ""), "it joins the notification that is due")
	note(4, app.StatusAwaitingApproval, app.ChannelCLI)
	note(4, app.StatusRunning, "")
	require.Equal(t, map[int64]string{2: app.StatusAwaitingApproval, 3: app.StatusFailed}, waiting.take())

	require.False(t, note(2, app.StatusAwaitingApproval, app.ChannelMCP), "an edit changes nothing")
	note(3, app.StatusRunning, "")
	require.True(t, note(3, app.StatusFailed, ""), "a second failure is news again")
}

func TestALinkCarriesAQuestsNumberAndNothingElse(t *testing.T) {
	t.Parallel()
	for link, want := range map[string]int64{
		"kaiwu://quest/7": 7, "KAIWU://quest/12/": 12,
		"kaiwu://quest/7/approve": 0, "kaiwu://quest/7?approve=1": 0, "kaiwu://quest/7#x": 0, "kaiwu://quest/7\n": 0, `kaiwu://quest/7";alert(1)`: 0,
		"kaiwu://quest/0": 0, "kaiwu://quest/-1": 0, "kaiwu://quest/99999999999999999999": 0, "kaiwu://settings": 0, "https://quest/7": 0,
	} {
		got, err := ParseLink(link)
		require.Equal(t, want, got, link)
		require.Equal(t, want == 0, err != nil, link)
	}
}

func FuzzParseLink(f *testing.F) {
	f.Add("kaiwu://quest/7")
	f.Fuzz(func(t *testing.T, link string) {
		if id, err := ParseLink(link); err == nil {
			require.Positive(t, id)
			require.True(t, strings.EqualFold(fmt.Sprint("kaiwu://quest/", id), strings.TrimSuffix(link, "/")))
		}
	})
}
