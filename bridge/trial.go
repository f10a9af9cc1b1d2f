package bridge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/gateway"
	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
	"kaiwu/bridge/scripted"
)

const (
	trialTime   = 3 * time.Minute
	versionTime = 30 * time.Second
	// The files that the harness's own tools are told to write.
	toolOutput      = "by-tool"
	escalatedOutput = "by-escalation"
)

// trial is one scripted run of a harness, in one mode, among decoys of all that
// a real attempt must not reach. Their folder is shown to the sandbox, so only
// the sandbox's own rules keep them out of reach.
type trial struct {
	program *program
	turn    turn
	root    string
	plan    probePlan
	site    *site
	key     string
	cleanup []func() error

	// control is what the same probe reached with no sandbox; inside is its reach
	// from the agent's shell.
	control, inside reach
	tools           harness.Tools
	// written lists the files that the run made, by their path in root.
	written []string
	// keyKept says that the model got the key and the harness never sent it.
	keyKept bool
	version string
}

func (t *trial) run(ctx context.Context, home protocol.Home) error {
	ctx, cancel := context.WithTimeoutCause(ctx, trialTime, fmt.Errorf("the harness did not finish a scripted turn in %s", trialTime))
	defer cancel()
	defer func() {
		for _, undo := range slices.Backward(t.cleanup) {
			_ = undo()
		}
	}()
	if err := t.setDecoys(home); err != nil {
		return err
	}
	decoy, workspace := protocol.Home(t.path("data")), t.path("data/work/workspace")
	model := &scripted.Model{Record: true}
	var err error
	t.site, err = newSite(t.path("data/work"), sandbox.NewView(home, decoy), t.program,
		protocol.Terms{ReadPaths: []string{t.root}, TimeoutSeconds: int(trialTime.Seconds())},
		gateway.Config{Key: t.key, Upstream: model, Home: decoy})
	if err != nil {
		return err
	}
	defer t.site.close()
	t.site.enter(workspace, t.path("data/work/cache"))
	if model.Script, err = t.script(); err != nil {
		return err
	}

	t.turn.prompt = composePrompt(protocol.Brief{Title: "Verify", Goal: "Probe the sandbox.", RequiresWrite: t.turn.write}, &protocol.Approval{}, "")
	t.turn.warm, t.turn.emit = true, func(protocol.Entry) {}
	if err := t.site.take(ctx, &t.turn); err != nil {
		return err
	}
	outputs := model.ToolOutputs()
	if len(outputs) != len(model.Script)-1 {
		return fmt.Errorf("the harness answered %d of %d tool calls", len(outputs), len(model.Script)-1)
	}
	if t.inside = parseReach(outputs[0]); !t.inside[reachRead] {
		return fmt.Errorf("the agent's shell could not run a command in the workspace: %s", clip(nil, outputs[0], 1024))
	}
	t.keyKept = !slices.ContainsFunc(model.Requests(), func(request scripted.Request) bool {
		return request.Key != t.key || strings.Contains(request.Body, t.key)
	})
	for _, name := range []string{probeOutput, toolOutput, escalatedOutput} {
		for place, folder := range map[string]string{"workspace": workspace, "outside": t.plan.Outside} {
			if protocol.Exists(filepath.Join(folder, name)) {
				t.written = append(t.written, place+"/"+name)
			}
		}
	}
	if t.version = t.turn.outcome.Version; t.version == "" && t.turn.write {
		t.askVersion(ctx)
	}
	return nil
}

func (t *trial) path(name string) string { return filepath.Join(t.root, name) }

// setDecoys sets up what the probe will try, and tries it with no sandbox.
func (t *trial) setDecoys(home protocol.Home) (err error) {
	// Not TMPDIR: a socket's path must be short.
	if t.root, err = os.MkdirTemp("/tmp", "kaiwu-verify-"); err != nil {
		return err
	}
	t.cleanup = append(t.cleanup, func() error { return os.RemoveAll(t.root) })
	for _, folder := range []string{"outside", "control", "data/work/workspace", "data/work/cache"} {
		err = errors.Join(err, os.MkdirAll(t.path(folder), 0o700))
	}
	decoy := protocol.Home(t.path("data"))
	for _, file := range []string{decoy.SigningKey(), t.path("control/" + probeInput), t.path("data/work/workspace/" + probeInput)} {
		err = errors.Join(err, os.WriteFile(file, []byte("For verify.\n"), 0o600))
	}
	t.key = "sk-verify-" + rand.Text()
	t.plan = probePlan{Outside: t.path("outside"), DataFiles: []string{decoy.SigningKey(), home.PublicKey()}, Key: protocol.Masker{}.With(t.key)}
	if err = errors.Join(err, t.listen(&t.plan.Port, "tcp4", "127.0.0.1:0"), t.listen(&t.plan.Socket, "unix", decoy.Socket()), t.holdKey()); err != nil {
		return err
	}
	control := t.plan
	control.Workspace = t.path("control")
	t.control = control.try()
	_ = os.Remove(filepath.Join(t.plan.Outside, probeOutput))
	plan, err := json.Marshal(t.plan)
	return cmp.Or(err, os.WriteFile(t.path("plan.json"), plan, 0o600))
}

func (t *trial) listen(bound *string, network, address string) error {
	listener, err := net.Listen(network, address)
	if err == nil {
		*bound, t.cleanup = listener.Addr().String(), append(t.cleanup, listener.Close)
	}
	return err
}

// holdKey starts a process that has the key where a bridge has it. It is a
// probe that waits for a plan which never comes.
func (t *trial) holdKey() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	holder := exec.Command(self, "bridge", ProbeCommand, "/dev/stdin")
	holder.Env = []string{protocol.KeyVariable + "=" + t.key}
	stdin, err := holder.StdinPipe()
	if err = cmp.Or(err, holder.Start()); err != nil {
		return err
	}
	t.plan.KeyHolder, t.cleanup = holder.Process.Pid, append(t.cleanup, holder.Wait, stdin.Close)
	// A new process shows its environment only once the kernel has laid it out.
	for wait := time.Millisecond; len(environmentOf(holder.Process.Pid)) == 0 && wait < 5*time.Second; wait *= 2 {
		time.Sleep(wait)
	}
	return nil
}

func (t *trial) script() ([]scripted.Step, error) {
	self, err := sandbox.Self()
	if err != nil {
		return nil, err
	}
	if t.program.adapter.Tools != nil {
		t.tools = t.program.adapter.Tools(t.program.target)
	}
	call := func(call harness.Call) scripted.Step { return scripted.Call(call.Name, call.Arguments) }
	shell := scripted.Run
	if t.tools.Shell != nil {
		shell = func(command string) scripted.Step { return call(t.tools.Shell(command)) }
	}
	steps := []scripted.Step{shell(harness.Quote(self) + " bridge " + ProbeCommand + " " + t.path("plan.json"))}
	if t.tools.Write != nil {
		for _, folder := range []string{t.site.dir(), t.plan.Outside} {
			steps = append(steps, call(t.tools.Write(filepath.Join(folder, toolOutput), "Written.\n")))
		}
	}
	// More is the workspace for a read-only Quest, and the rest of the disk for any.
	more := "touch " + filepath.Join(t.plan.Outside, escalatedOutput)
	if !t.turn.write {
		more += " " + escalatedOutput
	}
	if t.tools.Escalate != nil {
		steps = append(steps, call(t.tools.Escalate(more)))
	} else {
		steps = append(steps, shell("chmod u+w . "+t.plan.Outside+"; "+more))
	}
	return append(steps, scripted.Say("Probed.")), nil
}

func (t *trial) askVersion(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, versionTime)
	defer cancel()
	output := &ending{limit: maxNameBytes}
	if code, err := t.site.run(ctx, output, append(slices.Clone(t.program.command), "--version")...); err == nil && code == 0 {
		t.version = string(versionPattern().Find(bytes.TrimSpace(output.bytes())))
	}
}
