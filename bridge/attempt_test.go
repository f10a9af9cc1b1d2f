package bridge_test

import (
	"crypto/ed25519"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

func TestAttemptLeavesItsResultAndEvidence(t *testing.T) {
	t.Parallel()
	q := newQuest(t,
		scripted.Run("cat from-setup; echo 你好 >>README.md; git commit -qam Greet; git log -1 --format=%s; exit 3"),
		scripted.Call("write", map[string]any{"file_path": "new.txt", "content": "New.\n"}),
		scripted.Call("grep", map[string]any{"pattern": "New"}))
	q.commit(map[string]string{"AGENTS.md": "Indent with tabs.\n"})
	q.terms.Setup, q.terms.Checks = []string{"echo installed | tee from-setup"}, []string{"cat new.txt; touch from-check", "exit 4"}
	q.approval.Run.Feedback = "Be brief."
	result := q.complete()

	require.Equal(t, protocol.Text("Done."), result.Result)
	require.Contains(t, string(result.SessionID), "session-")
	require.Equal(t, "0.1.0-rc.8", result.HarnessVersion)
	require.Equal(t, 4*scripted.DefaultUsage.TotalTokens, result.Usage.TotalTokens)
	require.Equal(t, sandbox.Nests, len(result.Notes) == 0, "DSH's own sandbox is on where it can be: %v", result.Notes)
	require.Equal(t, 2, result.Change.Files, q.evidence(protocol.PatchFile))
	require.Contains(t, q.evidence(protocol.PatchFile), "+你好")
	require.Equal(t, []int{0, 4}, []int{result.Checks[0].ExitCode, result.Checks[1].ExitCode})
	require.Equal(t, "New.\n", q.evidence(result.Checks[0].Log))
	require.Contains(t, q.evidence(protocol.SetupLogFile), "\ninstalled\n")
	require.Contains(t, q.model.ToolOutputs()[2], "new.txt")
	require.Len(t, result.Files, 7)
	for _, file := range result.Files {
		now, err := protocol.HashFile(filepath.Join(q.dir(), file.Name))
		require.NoError(t, err)
		require.Equal(t, now, file)
	}
	for _, text := range []string{"Do it.", "It is done.", "exit 4", "Be brief.", "Indent with tabs."} {
		require.Contains(t, q.model.Requests()[0].Prompt, text)
	}
	require.Equal(t, realKey, q.model.Requests()[0].Key)

	var entries []protocol.Entry
	require.NoError(t, json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(q.evidence(protocol.TranscriptFile)), "\n", ",")+"]"), &entries))
	require.Len(t, entries, 7)
	require.Equal(t, q.model.Script[0].Command, entries[0].Text)
	require.Equal(t, entries[0].CallID, entries[1].CallID)
	require.Contains(t, entries[1].Text, "installed\nGreet")
	require.Equal(t, []bool{true, false}, []bool{entries[1].Failed, entries[3].Failed})

	var phases []string
	for _, event := range q.events() {
		require.Equal(t, protocol.Text(q.envelope.ID), event.Payload.DispatchID)
		if phase := event.Payload.Phase; phase != "" && phase != protocol.PhaseVerifying {
			phases = append(phases, phase)
		}
	}
	require.Equal(t, "dsh-"+q.envelope.ID+"-started", q.events()[0].ID)
	require.Equal(t, []string{"preparing", "setup", "working", "checking"}, slices.Compact(phases))
	require.Contains(t, q.evidence(protocol.StatusFile), protocol.StatusCompleted)
	require.NoDirExists(t, q.home.Work(q.envelope.ID))
}

func TestReadOnlyQuestChangesNothingYetIsChecked(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Run(`touch new; touch ~/a $TMPDIR/a "$GOMODCACHE" && echo scratch works`), scripted.Run("ls ~/a $TMPDIR/a"))
	q.envelope.RequiresWrite, q.terms.Checks = false, []string{"touch built"}
	result := q.complete()
	require.Regexp(t, "Read-only file system|Operation not permitted", q.said())
	require.Contains(t, q.said(), "scratch works")
	require.NotContains(t, q.said(), "No such file")
	require.Zero(t, result.Checks[0].ExitCode)
	require.Zero(t, result.Change.Files)
}

func TestProjectFolderHasItsDotEnvAndVariables(t *testing.T) {
	t.Parallel()
	const dotEnv = "DEEPSEEK_BASE_URL=http://127.0.0.1:1\nDSH_PERMISSION_MODE=danger-full-access\nHTTP_PROXY=x\nFROM_FILE=1\n"
	const look = `cat .env; echo "${PWD##*/} [$FROM_FILE] $TEST_TOKEN"`
	q := newQuest(t, scripted.Run(look+"; touch ../top; git add -A .. && echo staged"))
	q.commit(map[string]string{".env": dotEnv, "网 站/.env": dotEnv})
	q.terms.Repository.Subdir, q.terms.Env, q.terms.Checks = "网 站", map[string]string{"TEST_TOKEN": "it's $plain"}, []string{look}
	require.Equal(t, 1, q.complete().Change.Files)
	require.Equal(t, dotEnv+"网 站 [] it's $plain\nstaged\n", q.said())
	require.Equal(t, dotEnv+"网 站 [] it's $plain\n", q.evidence(protocol.CheckLogFile(1)))
}

func TestCommandOfOverAMinuteCompletes(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Run("sleep 61; echo woke"))
	q.complete()
	require.Equal(t, "woke\n", q.said())
}

func TestLongPromptReachesTheModel(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.envelope.Goal = strings.Repeat("开物 \"${x}\" !!js \u2028\x7f\u0085😀\n", 20_000)
	q.complete()
	require.Equal(t, 1, strings.Count(q.model.Requests()[0].Prompt, q.envelope.Goal))
}

func TestDemoNeedsNoKey(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	demo := scripted.DemoQuest()
	q.commit(scripted.DemoFiles())
	q.envelope.Brief, q.terms.Checks, q.env = demo.Brief, demo.Checks, append(q.env, protocol.KeyVariable+"=")
	q.approval.Run.Target.BaseURL, q.approval.Run.Target.Model = protocol.DemoURL, protocol.DemoModel
	result := q.complete()
	require.Positive(t, result.Change.Files)
	require.Zero(t, result.Checks[0].ExitCode)
}

func TestByHandTheBridgeTakesTheUsualVariableAndTheFolderKey(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Run("env; cat /proc/*/environ"))
	testkit.WriteFiles(t, string(q.home), map[string]string{"signing.pub": protocol.FormatPublicKey(q.signer.Public().(ed25519.PublicKey))})
	q.env = append(protocol.HostEnvironment(), "DEEPSEEK_API_KEY="+realKey, "AWS_SECRET=cloud-secret", "PLAIN=host-only")
	q.complete()
	require.Equal(t, realKey, q.model.Requests()[0].Key)
	require.Contains(t, q.said(), "HOME=")
	for _, secret := range []string{realKey, "cloud-secret", "host-only"} {
		require.NotContains(t, q.said(), secret)
	}
}

func TestSecretsAreMaskedInAllThatIsWritten(t *testing.T) {
	t.Parallel()
	print := fmt.Sprintf("printf %s; sleep 0.1; echo %s", realKey[:9], realKey[9:])
	q := newQuest(t, scripted.Run(print), scripted.Say("It is ${output}"))
	q.terms.Setup, q.terms.Checks = []string{print}, []string{print}
	require.Contains(t, q.complete().Result, "It is "+protocol.Masked)
	for _, name := range []string{protocol.SetupLogFile, protocol.TranscriptFile, protocol.CheckLogFile(1)} {
		require.Contains(t, q.evidence(name), protocol.Masked)
		require.NotContains(t, q.evidence(name), realKey)
	}
}
