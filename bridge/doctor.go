package bridge

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/sandbox"
)

func survey(ctx context.Context, targets []protocol.Target, _ func(protocol.Progress)) ([]protocol.Runtime, error) {
	states := make([]protocol.Runtime, len(targets))
	var looking sync.WaitGroup
	for i, target := range targets {
		looking.Go(func() {
			if program, err := findProgram(ctx, target); err == nil {
				states[i] = program.currentState()
			} else if runtime, found := runtimes.Locate(target.Harness); found && len(target.Command) == 0 {
				states[i] = protocol.Runtime{Installed: true, Version: runtime.Version, Path: runtime.Program}
			}
		})
	}
	looking.Wait()
	return states, nil
}

func doctor(ctx context.Context, targets []protocol.Target, _ func(protocol.Progress)) ([]protocol.Finding, error) {
	home, err := protocol.FindHome()
	if err != nil {
		return nil, err
	}
	findings := []protocol.Finding{checkGit(ctx), checkNode(ctx), sandboxFinding(trySandbox(ctx, home, "bash", "-c", "true"))}
	for _, target := range targets {
		if target.Driver != protocol.DriverJSONL {
			findings = append(findings, checkHarness(ctx, target))
		}
	}
	return findings, ctx.Err()
}

func checkGit(ctx context.Context) protocol.Finding {
	finding := protocol.Finding{Code: "git", Title: "Git 2.38 or later"}
	var output []byte
	guard := hostpath.New()
	program, err := guard.Find("git")
	if err == nil {
		git := exec.CommandContext(ctx, program, "--version")
		git.Env = append(protocol.HostEnvironment(), guard.Variable())
		output, err = git.Output()
	}
	var major, minor int
	_, _ = fmt.Sscanf(string(output), "git version %d.%d", &major, &minor)
	if finding.OK, finding.Detail = major > 2 || major == 2 && minor >= 38, strings.TrimSpace(string(output)); err != nil {
		finding.Detail = err.Error()
	}
	if !finding.OK {
		finding.Remedy = "Install a newer git: `sudo apt install git` (on Ubuntu 22.04, after `sudo add-apt-repository ppa:git-core/ppa`) or `brew install git`."
	}
	return finding
}

func checkNode(ctx context.Context) protocol.Finding {
	finding := protocol.Finding{Code: "node", Title: "Node for the harnesses"}
	node, err := runtimes.FindNode(ctx)
	if finding.OK, finding.Detail = err == nil, node.Version+" at "+node.Path; err != nil {
		finding.Detail = err.Error()
	}
	if problem, ok := errors.AsType[*protocol.Problem](err); ok {
		finding.Remedy = problem.Remedy
	}
	return finding
}

// trySandbox runs a command in a real sandbox.
func trySandbox(ctx context.Context, home protocol.Home, args ...string) error {
	view, output := sandbox.NewView(home), &ending{limit: maxNameBytes}
	env := []string{"PATH=" + view.ShowToolchains("")["PATH"]}
	process, err := sandbox.Start(ctx, sandbox.Spec{Args: args, Dir: "/", Env: env, View: view, Output: output})
	if err == nil && process.Wait() != 0 {
		return fmt.Errorf("%s does not run in it: %s", args[0], output.bytes())
	}
	return err
}

func checkHarness(ctx context.Context, target protocol.Target) protocol.Finding {
	finding := protocol.Finding{Code: "harness:" + target.Harness, Title: "The harness " + target.Harness, Optional: target.Harness != adapters()[0].Driver}
	program, err := findProgram(ctx, target)
	if err != nil {
		if failure, ok := errors.AsType[*protocol.Failure](err); ok {
			finding.Remedy = failure.Remedy
		}
		finding.Detail = err.Error()
		return finding
	}
	switch state := program.currentState(); {
	case state.Verification == nil:
		finding.OK, finding.Detail = true, strings.TrimSpace(state.Version+" is installed, and will be verified before its first use")
	case state.Verification.Passed:
		finding.OK, finding.Detail = true, strings.TrimSpace(state.Version+" is installed and verified")
	default:
		fault := firstFault(state.Verification.Findings)
		finding.Detail = fmt.Sprintf("it failed verification at %q: %s", fault.Title, fault.Detail)
		finding.Remedy = fault.Remedy + " Then run `kaiwu harness verify " + target.Harness + "`."
	}
	return finding
}
