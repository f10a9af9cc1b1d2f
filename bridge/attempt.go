package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"kaiwu/bridge/gateway"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/sandbox"
	"kaiwu/bridge/scripted"
	"kaiwu/bridge/workspace"
)

const cancelInterval = 50 * time.Millisecond

var errCancelled = errors.New("the attempt was cancelled")

// attempt is an admitted dispatch on its way to its final event.
type attempt struct {
	*dispatch
	key  string
	lock *os.File
	// stop ends whatever runs, with the cause that the final event will give.
	stop context.CancelCauseFunc

	site      *site
	workspace *workspace.Workspace
	payload   protocol.Payload
	// evidence names the files that may have been written to the dispatch folder.
	evidence []string
}

// run does the work, and returns why it fell short.
func (a *attempt) run(signalled context.Context) error {
	if a.isCancelled() {
		return errCancelled
	}
	defer runtimes.Hold()()
	ctx, stop := context.WithCancelCause(context.WithoutCancel(signalled))
	a.stop = stop
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() { a.watch(ctx, signalled) })

	err := a.prepare(ctx)
	if err == nil {
		defer time.AfterFunc(timeLimit(a.approval.Terms), a.timeOut).Stop()
		err = a.setUp(ctx)
	}
	if err == nil {
		err = a.work(ctx)
	}
	if err == nil {
		err = a.check(ctx)
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (a *attempt) timeOut() {
	limit := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(timeLimit(a.approval.Terms).String())
	message := fmt.Sprintf("the attempt reached its time limit of %s", limit)
	// Some harnesses wait for minutes before they ask a failing model again.
	if failure := a.site.gateway.Failure(); failure != nil {
		message += ", after its last request failed. " + failure.Message
	}
	a.stop(&protocol.Failure{Reason: protocol.ReasonTimeout, Message: message})
}

func (a *attempt) isCancelled() bool {
	return protocol.Exists(filepath.Join(a.dir, protocol.CancelFile))
}

// watch stops the attempt on a cancel or a signal, and reports usage meanwhile.
func (a *attempt) watch(ctx, signalled context.Context) {
	ticker := time.NewTicker(cancelInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-signalled.Done():
		case <-ticker.C:
		}
		switch {
		case a.isCancelled():
			a.stop(errCancelled)
		case signalled.Err() != nil:
			a.stop(&protocol.Failure{Reason: protocol.ReasonInterrupted, Message: "the bridge was told to stop, as happens at logout or shutdown"})
		default:
			a.tick()
		}
	}
}

// prepare makes the workspace while it readies harness and site. Nothing of the
// repository runs before all three are there.
func (a *attempt) prepare(ctx context.Context) error {
	if err := a.send(a.dispatchID+"-started", protocol.EventStarted, protocol.StatusRunning, protocol.Payload{}); err != nil {
		return err
	}
	target := a.approval.Run.Target
	if a.key == "" && target.BaseURL != protocol.DemoURL {
		return &protocol.Failure{Reason: protocol.ReasonKeyMissing, Message: "no key is stored for " + target.Harness}
	}
	a.enter(protocol.PhasePreparing)
	var steps sync.WaitGroup
	var statusErr, cloneErr error
	cloning, abandon := context.WithCancel(ctx)
	defer abandon()
	steps.Go(func() { statusErr = protocol.WriteStatus(a.dir, protocol.StatusRunning) })
	steps.Go(func() {
		var projectID int64
		if a.envelope.Project != nil {
			projectID = a.envelope.Project.ID
		}
		a.workspace, cloneErr = workspace.Open(cloning, a.home, projectID, a.dispatchID, a.approval)
	})
	err := a.makeSite(ctx)
	if err != nil {
		abandon()
	}
	steps.Wait()
	if err = cmp.Or(err, statusErr, cloneErr); err != nil {
		return err
	}
	a.site.enter(a.workspace.Dir, a.workspace.Cache)
	for _, objects := range a.workspace.ReadOnly {
		a.site.view.Lend(objects)
	}
	for _, variable := range a.workspace.CacheEnv(a.site.cache.Path) {
		name, value, _ := strings.Cut(variable, "=")
		a.site.env[name] = value
	}
	return nil
}

func (a *attempt) makeSite(ctx context.Context) error {
	target := a.approval.Run.Target
	program, err := findProgram(ctx, target)
	if err != nil {
		return err
	}
	if a.payload.HarnessVersion, err = program.ensureVerified(ctx, a.home, func() { a.enter(protocol.PhaseVerifying) }); err != nil {
		return err
	}
	a.enter(protocol.PhasePreparing)
	config := gateway.Config{BaseURL: target.BaseURL, Key: a.key, Budget: a.approval.Run.TokenBudget, Home: a.home, OnUsage: a.spend}
	if target.BaseURL == protocol.DemoURL {
		config.Key, config.Upstream = "", scripted.Demo()
	}
	if a.site, err = newSite(a.home.Work(a.dispatchID), sandbox.NewView(a.home), program, a.approval.Terms, config); err != nil {
		return err
	}
	a.hide(a.site.gateway.Key())
	return nil
}

func (a *attempt) setUp(ctx context.Context) error {
	commands := a.approval.Terms.Setup
	if len(commands) == 0 {
		return nil
	}
	a.enter(protocol.PhaseSetup)
	log, err := createLog(a.keep(protocol.SetupLogFile), a.masker)
	if err != nil {
		return err
	}
	for _, command := range commands {
		fmt.Fprintln(log, "$", command)
		var code int
		if code, err = a.site.run(ctx, log, "bash", "-c", command); err == nil && code != 0 {
			err = &protocol.Failure{Reason: protocol.ReasonSetupFailed, Message: fmt.Sprintf("the setup command `%s` exited with code %d", command, code)}
		}
		if err != nil {
			break
		}
	}
	if err = cmp.Or(log.Close(), err); err != nil {
		return err
	}
	return a.workspace.AfterSetup(ctx)
}

// work runs the agent, and takes its result however that ends.
func (a *attempt) work(ctx context.Context) error {
	a.enter(protocol.PhaseWorking)
	file, err := createEvidence(a.keep(protocol.TranscriptFile))
	if err != nil {
		return err
	}
	transcript := &transcript{file: file, masker: a.masker, fail: a.stop}
	var instructions string
	if !a.site.program.adapter.ReadsInstructions {
		instructions = readInstructions(a.workspace.Dir, a.workspace.Subdir)
	}
	turn := &turn{
		prompt: composePrompt(a.envelope.Brief, a.approval, instructions), write: a.envelope.RequiresWrite,
		masker: a.masker, emit: transcript.add,
	}
	err = cmp.Or(a.site.take(ctx, turn), transcript.close())
	if _, nothingRan := errors.AsType[*sandbox.UnavailableError](err); nothingRan {
		return err
	}
	a.payload.Result, a.payload.SessionID = protocol.Text(turn.outcome.Answer), protocol.Text(turn.outcome.SessionID)
	a.payload.Notes = turn.outcome.Notes
	if !turn.launch.Sandboxed {
		a.payload.Notes = append(a.payload.Notes, protocol.Note{
			Code: "single_sandbox", Message: "The harness's own sandbox was off, as it has none that starts inside KAIWU's. KAIWU's sandbox covered it.",
		})
	}
	// The agent's last writes may have been cut short with no one the wiser.
	full := checkDisk(a.home)
	a.keep(protocol.BundleFile)
	a.keep(protocol.PatchFile)
	a.keep(protocol.ChangesFile)
	change, resultErr := a.workspace.Result(context.WithoutCancel(ctx), a.dir, turn.launch.Placeholders)
	if resultErr == nil {
		a.payload.Change = &change
	} else if err != nil {
		a.payload.Notes = append(a.payload.Notes, protocol.Note{Code: "no_partial_result", Message: "The partial diff could not be kept: " + resultErr.Error()})
	}
	return cmp.Or(full, err, resultErr)
}

// check runs every check, since one that fails is evidence and no failure.
func (a *attempt) check(ctx context.Context) error {
	for i, command := range a.approval.Terms.Checks {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		a.enter(protocol.PhaseChecking)
		check := protocol.Check{Command: command, Log: protocol.CheckLogFile(i + 1)}
		log, err := createLog(a.keep(check.Log), a.masker)
		if err != nil {
			return err
		}
		began := time.Now()
		check.ExitCode, err = a.site.run(ctx, log, "bash", "-c", command)
		check.DurationMS = time.Since(began).Milliseconds()
		if err = cmp.Or(err, log.Close()); err != nil {
			return err
		}
		a.payload.Checks = append(a.payload.Checks, check)
	}
	return nil
}

// keep notes a file as evidence, and returns its path.
func (a *attempt) keep(name string) string {
	a.evidence = append(a.evidence, name)
	return filepath.Join(a.dir, name)
}
