package bridge_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"kaiwu/bridge"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

const (
	realKey  = "sk-real-0123456789abcdef"
	patience = 2 * time.Minute
)

var install = sync.OnceValue(func() error {
	_, err := runtimes.Install(context.Background(), protocol.InstallRequest{Harness: "dsh"}, func(protocol.Progress) {})
	return err
})

// quest is one dispatch, which a test adjusts before it is signed and run.
type quest struct {
	t        testing.TB
	home     protocol.Home
	signer   ed25519.PrivateKey
	model    *scripted.Model
	envelope protocol.Envelope
	approval protocol.Approval
	terms    *protocol.Terms
	// env is the bridge's, and wrapper is a command line that starts it.
	env, wrapper []string
	output       bytes.Buffer
	signed       bool
}

func newQuest(t testing.TB, script ...scripted.Step) *quest {
	t.Helper()
	require.NoError(t, install())
	public, signer, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	q := &quest{t: t, home: protocol.Home(t.TempDir()), signer: signer, model: scripted.New(append(script, scripted.Say("Done."))...)}
	server := httptest.NewServer(q.model)
	t.Cleanup(server.Close)
	target := bridge.Presets()[0].Target
	target.BaseURL = server.URL
	id, now := uuid.NewString(), protocol.Time{Time: time.Now()}
	q.envelope = protocol.Envelope{
		Schema: protocol.QuestSchema, ID: id, QuestID: 1, Attempt: 1, CreatedAt: now,
		Brief:    protocol.Brief{Title: "A Quest", Goal: "Do it.", AcceptanceCriteria: []string{"It is done."}, RiskLevel: "low", RequiresWrite: true},
		Project:  &protocol.EnvelopeProject{ID: 1, Name: "Sample", Slug: "sample"},
		Approval: protocol.EnvelopeApproval{Status: "approved", ApprovedAt: now},
	}
	q.approval = protocol.Approval{Schema: protocol.ApprovalSchema, DispatchID: id, Run: protocol.Run{Target: target}}
	q.terms = &q.approval.Terms
	q.terms.Repository = protocol.Repository{Root: testkit.Repository(t, map[string]string{"README.md": "Hello.\n"}), Branch: "main"}
	q.env = append(protocol.HostEnvironment(), protocol.KeyVariable+"="+realKey, protocol.PublicKeyVariable+"="+protocol.FormatPublicKey(public))
	return q
}

func (q *quest) dir() string {
	return filepath.Join(q.home.Outbox(q.approval.Run.Target.Harness), q.envelope.ID)
}

func (q *quest) commit(files map[string]string) { testkit.Commit(q.t, q.terms.Repository.Root, files) }

// sign writes the dispatch folder, once.
func (q *quest) sign() {
	if q.signed {
		return
	}
	envelope, err := json.Marshal(q.envelope)
	require.NoError(q.t, err)
	q.approval.QuestSHA256, q.approval.Run.BaseCommit = protocol.Hash(envelope), testkit.Git(q.t, q.terms.Repository.Root, "rev-parse", "HEAD")
	approval, err := protocol.Sign(q.approval, q.signer)
	require.NoError(q.t, err)
	testkit.WriteFiles(q.t, q.dir(), map[string]string{protocol.QuestFile: string(envelope), protocol.ApprovalFile: string(approval)})
	q.signed = true
}

func (q *quest) command(args ...string) *exec.Cmd {
	line := append(append(q.wrapper, testkit.Binary(q.t), "bridge"), args...)
	command := exec.CommandContext(q.t.Context(), line[0], line[1:]...)
	command.Env = append(q.env, "KAIWU_HOME="+string(q.home))
	q.output.Reset()
	command.Stdout, command.Stderr = &q.output, &q.output
	return command
}

func (q *quest) start() *exec.Cmd {
	q.sign()
	command := q.command("run", q.dir())
	require.NoError(q.t, command.Start())
	return command
}

// run runs the bridge to its end, and returns its last event.
func (q *quest) run() *protocol.Event { return q.end(q.start()) }

func (q *quest) end(command *exec.Cmd) *protocol.Event {
	q.t.Helper()
	err := command.Wait()
	events := q.events()
	require.NotEmpty(q.t, events, q.output.String())
	last := events[len(events)-1]
	require.Equal(q.t, last.Type == protocol.EventCompleted, err == nil, "the exit code follows the outcome: %s", &q.output)
	return last
}

func (q *quest) complete() protocol.Payload {
	q.t.Helper()
	event := q.run()
	require.Equal(q.t, protocol.EventCompleted, event.Type, "%s", &q.output)
	return event.Payload
}

func (q *quest) requireFailure(event *protocol.Event, reason protocol.Reason, message string) {
	q.t.Helper()
	require.Equal(q.t, protocol.EventFailed, event.Type)
	require.Equal(q.t, reason, event.Payload.Reason, event.Payload.Error)
	require.Contains(q.t, string(event.Payload.Error), message)
	require.NotEmpty(q.t, event.Payload.Remedy)
}

func (q *quest) events() []*protocol.Event {
	text, _ := os.ReadFile(q.home.Inbox(q.approval.Run.Target.Harness))
	var events []*protocol.Event
	for line := range bytes.Lines(text) {
		event, err := protocol.ParseEvent(line)
		require.NoError(q.t, err)
		events = append(events, event)
	}
	return events
}

func (q *quest) evidence(name string) string { return testkit.ReadFile(q.t, q.dir(), name) }

// said is all that the agent's tools answered.
func (q *quest) said() string { return strings.Join(q.model.ToolOutputs(), "\n") }

func runJob[In, Out any](q *quest, job protocol.Job[In, Out], in In) (Out, error) {
	request, err := json.Marshal(in)
	require.NoError(q.t, err)
	command := q.command(job.Name)
	command.Stdin = bytes.NewReader(request)
	require.NoError(q.t, command.Run(), "%s", &q.output)
	return job.Read(&q.output, nil)
}

// sleeper is a command that outlives its shell, and that running finds by its mark.
func sleeper() (command, mark string) {
	mark = "mark-" + uuid.NewString()
	return testkit.Detached + fmt.Sprintf(" bash -c 'trap \"\" TERM; sleep 600; : %s' >/dev/null 2>&1 &", mark), mark
}

func running(t testing.TB, mark string) bool {
	list, err := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
	require.NoError(t, err)
	return bytes.Contains(list, []byte(mark))
}

// wrapHarness makes the target the user's own install: a script that runs
// prelude, and then the real DSH.
func (q *quest) wrapHarness(prelude string) string {
	runtime, _ := runtimes.Locate("dsh")
	node, err := runtimes.FindNode(q.t.Context())
	require.NoError(q.t, err)
	script := filepath.Join(q.t.TempDir(), "own-dsh")
	writeProgram(q.t, script, prelude+"\nexec '"+node.Path+"' '"+runtime.Program+"' \"$@\"")
	q.approval.Run.Target.Command = []string{script}
	return script
}

func writeProgram(t testing.TB, path, body string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
}

// everywhere runs a command as setup, in the agent's shell and as a check, and
// returns the attempt and the three outputs.
func (q *quest) everywhere(command string) (protocol.Payload, []string) {
	q.commit(map[string]string{"look.sh": "exec 2>&1\n" + command + "\ntrue\n"})
	q.model.Script = []scripted.Step{scripted.Run("bash look.sh"), scripted.Say("Done.")}
	q.terms.Setup, q.terms.Checks = []string{"bash look.sh"}, []string{"bash look.sh"}
	result := q.complete()
	return result, []string{strings.TrimPrefix(q.evidence(protocol.SetupLogFile), "$ bash look.sh\n"), q.said(), q.evidence(protocol.CheckLogFile(1))}
}

func (q *quest) requireEverywhere(command, output string) protocol.Payload {
	q.t.Helper()
	result, outputs := q.everywhere(command)
	require.Equal(q.t, []string{output, output, output}, outputs)
	return result
}
