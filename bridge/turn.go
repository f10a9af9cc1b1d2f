package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
)

// lastWords is how long an adapter may go on reading once its run was stopped.
const lastWords = 2 * time.Second

// turn is one run of the harness.
type turn struct {
	prompt string
	write  bool
	// warm lets the harness write its compile cache.
	warm   bool
	masker protocol.Masker
	emit   func(protocol.Entry)

	// These are known afterwards, whether it went well or not.
	launch  harness.Launch
	outcome harness.Outcome
}

// take runs the harness to the end of its turn. No process of it is left when
// it returns, and nil means that both harness and gateway saw it end well.
func (s *site) take(ctx context.Context, turn *turn) error {
	model, err := sandbox.NewPort(modelPort)
	if err != nil {
		return err
	}
	defer model.Close()
	s.gateway.ServeModel(model)
	spec, state, err := s.harnessSpec(turn, model)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-s.gateway.Exhausted():
			stop(s.gateway.Failure())
		case <-ctx.Done():
		}
	}()

	complaints := &ending{limit: 2048}
	masked := turn.masker.Writer(complaints)
	spec.Output = masked
	process, pipes, err := startWithPipes(ctx, spec)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer pipes.Stdin.Close()
	defer pipes.stdout.Close()
	reading, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	pipes.Wait, pipes.Emit = process.Wait, turn.emit
	pipes.Tail = func(pattern string) io.ReadCloser {
		return &tail{ctx: reading, folder: state, pattern: pattern, ended: process.Ended()}
	}
	turn.outcome, err = follow(ctx, turn.launch, pipes.Process)
	stopped, refused := context.Cause(ctx), s.gateway.Failure()
	stop(nil)
	process.Wait()
	_ = masked.Close()

	_, classified := errors.AsType[*protocol.Failure](err)
	switch {
	case stopped != nil:
		return stopped
	case refused != nil:
		return refused
	case classified || err == nil && turn.outcome.Completed:
		return err
	case err == nil:
		err = fmt.Errorf("%s ended without completing its turn", s.program.target.Harness)
	}
	if said := strings.TrimSpace(string(complaints.bytes())); said != "" {
		err = fmt.Errorf("%w. Its last output:\n%s", err, said)
	}
	return &protocol.Failure{Reason: protocol.ReasonHarnessFailed, Message: err.Error()}
}

// follow lets no adapter outlast its run, whatever the harness feeds it.
func follow(ctx context.Context, launch harness.Launch, process harness.Process) (harness.Outcome, error) {
	var outcome harness.Outcome
	done := make(chan error, 1)
	go func() {
		var err error
		outcome, err = launch.Follow(ctx, process)
		done <- err
	}()
	select {
	case err := <-done:
		return outcome, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return outcome, err
	case <-time.After(lastWords):
		return harness.Outcome{}, ctx.Err()
	}
}

// harnessSpec asks the adapter for its Launch, and writes that one's files.
func (s *site) harnessSpec(turn *turn, model *sandbox.Port) (spec sandbox.Spec, stateOnHost string, err error) {
	temp, tempErr := s.makeTemp()
	config, configErr := s.makeFolder("config", nil)
	state, stateErr := s.makeFolder("state", nil)
	if err := errors.Join(tempErr, configErr, stateErr); err != nil {
		return spec, "", err
	}
	task := harness.Task{
		Target: s.program.target, Command: s.program.command, Prompt: turn.prompt, Write: turn.write,
		Nest: s.program.nests, Env: s.terms.Env, Timeout: timeLimit(s.terms),
		Workspace: s.workspace.Path, Dir: s.dir(), Writable: []string{s.home.Path, temp.Path, s.cache.Path},
		Config: config.Path, State: state.Path, ModelURL: model.URL(), ModelKey: s.gateway.Key(),
	}
	if task.Nest {
		task.Bubblewrap, _ = sandbox.Program()
	}
	if turn.launch, err = s.program.adapter.Launch(task); err != nil {
		return spec, "", err
	}
	_, configErr = s.makeFolder("config", turn.launch.Files)
	_, stateErr = s.makeFolder("state", turn.launch.StateFiles)

	own := map[string]string{}
	fill := strings.NewReplacer("${KAIWU_MODEL_URL}", task.ModelURL, "${KAIWU_MODEL_KEY}", task.ModelKey, "${KAIWU_MODEL}", task.Target.Model)
	for name, value := range task.Target.Env {
		own[name] = fill.Replace(value)
	}
	config.Write = false
	mounts := []sandbox.Mount{config, state}
	if compiled := s.program.compileCache(); s.program.node.Path != "" && os.MkdirAll(compiled, 0o700) == nil {
		mount := sandbox.Mount{Host: compiled, Path: sandbox.Place("compiled", compiled), Write: turn.warm}
		mounts, own["NODE_COMPILE_CACHE"] = append(mounts, mount), mount.Path
	}
	spec = s.spec(turn.launch.Args, temp, turn.write, own, turn.launch.Env)
	if turn.launch.PortFlag != "" {
		if spec.OwnPort, err = sandbox.SparePort(); err != nil {
			return spec, "", err
		}
		spec.Args = append(spec.Args, turn.launch.PortFlag, strconv.Itoa(spec.OwnPort))
	}
	spec.Dir = cmp.Or(turn.launch.Dir, spec.Dir)
	spec.Mounts, spec.Ports = append(spec.Mounts, mounts...), append(spec.Ports, model)
	return spec, state.Host, errors.Join(configErr, stateErr, s.hide(&spec, turn.launch.Hidden))
}

// pipes are the bridge's ends of a harness's standard input and output.
type pipes struct {
	harness.Process
	stdout *os.File
}

func startWithPipes(ctx context.Context, spec sandbox.Spec) (*sandbox.Process, pipes, error) {
	stdinFar, stdin, inErr := os.Pipe()
	stdout, stdoutFar, outErr := os.Pipe()
	defer stdinFar.Close()
	defer stdoutFar.Close()
	var process *sandbox.Process
	err := errors.Join(inErr, outErr)
	if err == nil {
		spec.Stdin, spec.Stdout = stdinFar, stdoutFar
		process, err = sandbox.Start(ctx, spec)
	}
	if err != nil {
		stdin.Close()
		stdout.Close()
	}
	return process, pipes{harness.Process{Stdin: stdin, Stdout: stdout}, stdout}, err
}

// timeLimit is never "none": terms without a limit get a day.
func timeLimit(terms protocol.Terms) time.Duration {
	// Node's timers hold no more than 24 days.
	const day, longest = 24 * 60 * 60, 20 * 24 * 60 * 60
	return time.Duration(min(cmp.Or(max(terms.TimeoutSeconds, 0), day), longest)) * time.Second
}
