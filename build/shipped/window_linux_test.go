//go:build shipped

package shipped

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

// The very file that was packaged, at a path where its harness stays verified.
var desktop = filepath.Join(testkit.Root(), "build", "bin", "kaiwu")

func TestAQuestIsApprovedAndAcceptedInTheRealWindow(t *testing.T) {
	t.Parallel()
	s := newScreen(t)
	s.Serve()
	var quest, other app.Quest
	s.Must("POST", "/v1/demo", nil, &quest)
	s.Must("POST", "/v1/quests", rig.Draft("Later", rig.Fields{"project": quest.Project, "draft": true}), &other)
	s.Must("PATCH", "/v1/settings", rig.Fields{"language": "zh"}, nil)
	s.Stop()

	quit := s.launch(desktop, fmt.Sprint("kaiwu://quest/", quest.ID))
	require.Equal(t, app.StatusAwaitingApproval, s.Quest(quest.ID).Status, "a link only shows")
	s.confirmUntil(func() bool { return s.Quest(quest.ID).Approval != nil })
	// Only the click on the notification can lead back from here.
	run(t, s.Env, desktop, fmt.Sprint("kaiwu://quest/", other.ID))
	s.Await(quest.ID, app.StatusAwaitingConfirmation)

	s.awaitNotification(fmt.Sprintf("%s: 任务 %d 已有结果，等待你的验收。", quest.Title, quest.ID))
	s.confirmUntil(func() bool {
		require.NoError(t, s.bus.Emit(notificationPath, notificationService+".ActionInvoked", uint32(1), "default"))
		return s.Quest(quest.ID).Status == app.StatusCompleted
	})

	accepted := s.Quest(quest.ID)
	require.Equal(t, app.ChannelWindow, accepted.Attempts[0].Approval.Channel)
	require.NotEmpty(t, accepted.Attempts[0].SessionID)
	require.Equal(t, testkit.Git(t, only(t, s.Home.Samples(), "*", "*"), "rev-parse", "HEAD"), accepted.Decision.Delivery.Commit)
	quit()
	require.NoFileExists(t, s.Home.APIFile())
}

func TestTheSystemsDialogsPickARepositoryAndSaveEvidence(t *testing.T) {
	t.Parallel()
	s := newScreen(t)
	quit := s.launch(desktop)

	s.answerDialog("Add project", "Choose a git repository", s.Repo)
	var projects struct {
		Items []store.Project `json:"items"`
	}
	s.confirmUntil(func() bool {
		s.Must("GET", "/v1/projects", nil, &projects)
		return len(projects.Items) == 1
	})
	require.Equal(t, s.Repo, projects.Items[0].Path)

	quest := s.Create("Later", rig.Fields{"project": projects.Items[0].Slug})
	run(t, s.Env, desktop, fmt.Sprint("kaiwu://quest/", quest.ID))
	bundle := filepath.Join(s.user, "my evidence.zip")
	s.answerDialog("Export the evidence", "Save", bundle)
	s.Eventually("the saved file", func() bool {
		_, err := os.Stat(bundle)
		return err == nil
	})
	run(t, s.Env, desktop, "audit", "verify", bundle)
	quit()
}

func TestWorkGoesOnAfterTheWindowClosesWithTheLoginShellsTools(t *testing.T) {
	t.Parallel()
	s := newScreen(t)
	testkit.WriteFiles(t, s.user, map[string]string{"tools/bin/my-tool": "#!/bin/sh\necho found\n"})
	require.NoError(t, os.Chmod(filepath.Join(s.user, "tools/bin/my-tool"), 0o755))
	quit := s.launch(desktop)
	s.SetUp()
	s.Must("PATCH", "/v1/settings", rig.Fields{"max_parallel": 1}, nil)
	running := s.Approve(s.Create("!run sleep 3").ID)
	waiting := s.Approve(s.Create("!say Done", rig.Fields{"checks": []string{"my-tool"}}).ID)
	s.Await(running.ID, app.StatusRunning)

	quit()

	// These requests start nothing: only a process that the window left can answer.
	s.Eventually("the second Quest's result", func() bool {
		return s.Call("GET", rig.QuestPath(waiting.ID, ""), nil, waiting) == nil && len(waiting.Attempts) == 1 && !waiting.Attempts[0].Active()
	})
	require.Equal(t, app.StatusAwaitingConfirmation, s.Quest(running.ID).Status)
	require.Equal(t, "found\n", s.Text(rig.QuestPath(waiting.ID, "/attempts/1/logs/"+waiting.Attempts[0].Checks[0].Log)))
}

func TestTheInstalledLauncherEntryOpensOneWindow(t *testing.T) {
	t.Parallel()
	s := newScreen(t)
	prefix := filepath.Join(s.user, "开物 (new)")
	install := installer(t)
	run(t, append(s.Env, "PREFIX="+prefix), install)
	t.Cleanup(func() { run(t, append(s.Env, "PREFIX="+prefix), install, "--uninstall") })

	s.launch("gio", "launch", filepath.Join(prefix, "share/applications/kaiwu.desktop"))
	var hosted struct {
		PID int `json:"pid"`
	}
	require.NoError(t, json.Unmarshal([]byte(testkit.ReadFile(t, s.Home.APIFile())), &hosted))
	defer syscall.Kill(hosted.PID, syscall.SIGTERM) //nolint:errcheck // The Rig waits for it to end.

	run(t, s.Env, filepath.Join(prefix, "bin/kaiwu"))
	require.Len(t, s.windows(), 1)
}

func TestWithNoUsableDisplayItSaysWhatToRunInstead(t *testing.T) {
	t.Parallel()
	for _, display := range []string{"", "not a display"} {
		window := exec.Command(desktop)
		window.Env = append(rig.New(t).Env, "DISPLAY="+display, "SHELL=/bin/false")
		output, err := window.CombinedOutput()
		require.EqualError(t, err, "exit status 1", "%s", output)
		require.Contains(t, string(output), "kaiwu serve")
	}
}
