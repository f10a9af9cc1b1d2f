package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/sandbox"
)

// program is a target's harness as it is installed on this machine.
type program struct {
	target  protocol.Target
	adapter harness.Adapter
	preset  protocol.Preset
	// runtime has only a Program for the user's own install.
	runtime runtimes.Runtime
	node    runtimes.Node
	command []string
	cache   string
	// nests is what verify found: a sandbox can start inside KAIWU's.
	nests bool
}

// findProgram's error is a *protocol.Failure unless the machine is at fault.
func findProgram(ctx context.Context, target protocol.Target) (*program, error) {
	adapter, preset, found := adapterFor(target)
	if !found {
		return nil, unverified("Choose a harness that `kaiwu harness list` shows.", "this KAIWU has no adapter for the driver %q", target.Driver)
	}
	target.Wire, target.Model = cmp.Or(target.Wire, preset.Wire), cmp.Or(target.Model, preset.Model)
	p := &program{target: target, adapter: adapter, preset: preset}
	var err error
	if p.cache, err = protocol.CacheDir(); err != nil {
		return nil, err
	}
	var start string
	if len(target.Command) == 0 {
		if p.runtime, found = runtimes.Locate(preset.Harness); !found {
			return nil, unverified("Run `kaiwu harness install "+target.Harness+"`.", "%s is not installed", target.Harness)
		}
	} else if start, err = findCommand(target.Command[0]); err != nil || !filepath.IsAbs(start) {
		return nil, unverified("Install it, or give its full path with `kaiwu harness set "+target.Harness+"`.",
			"%s's command %q is not a program on this machine", target.Harness, target.Command[0])
	} else if p.runtime.Program, err = filepath.EvalSymlinks(start); err != nil {
		return nil, err
	}
	if p.runtime.NeedsNode() {
		p.node, err = runtimes.FindNode(ctx)
		if problem, ok := errors.AsType[*protocol.Problem](err); ok {
			return nil, unverified(problem.Remedy, "%s", problem.Message)
		} else if err != nil {
			return nil, err
		}
	}
	if p.command = p.runtime.Command(p.node); start != "" {
		if !p.runtime.NeedsNode() {
			// A program may go by the name of its link, as a virtual environment's Python does.
			p.command = []string{start}
		}
		p.command = append(p.command, target.Command[1:]...)
	}
	return p, nil
}

// findCommand takes a path as the user gave it, even into a project: the
// approval names it, and a harness runs only in the sandbox.
func findCommand(name string) (string, error) {
	if strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	return hostpath.New().Find(name)
}

func unverified(remedy, format string, args ...any) error {
	return &protocol.Failure{Reason: protocol.ReasonHarnessUnverified, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

// show lets a sandbox read what the harness needs in order to start.
func (p *program) show(view *sandbox.View) {
	if p.runtime.Dir != "" {
		view.Lend(p.runtime.Dir)
	} else {
		// The user's command may wrap a pinned harness.
		view.Show(filepath.Join(p.cache, "runtimes"))
		view.Show(filepath.Join(p.cache, "node"))
		view.ShowCommand(p.command)
	}
	if p.node.Path != "" {
		view.ShowProgram(p.node.Path)
		view.Lend(p.node.Path)
	}
	if bubblewrap, err := sandbox.Program(); err == nil {
		view.ShowProgram(bubblewrap)
	}
}

// identity changes when the harness or its Node does. It stats the entry points
// and the folders that an npm install rewrites: reading all would take seconds.
func (p *program) identity() string {
	paths := append([]string{p.runtime.Program}, p.command...)
	for _, path := range p.command {
		real, _ := filepath.EvalSymlinks(path)
		if top, _, found := strings.Cut(real, "/node_modules/"); found {
			paths = append(paths, top+"/node_modules", top+"/node_modules/.package-lock.json")
		}
	}
	return protocol.Hash(fmt.Appendf(nil, "%q %q %d", p.command, stamps(paths...), os.Geteuid()))
}

// compileCache is where Node keeps the harness's compiled code. Only verify,
// whose model is scripted, may write it.
func (p *program) compileCache() string { return filepath.Join(p.cache, "compiled", p.identity()[:16]) }

func stamps(paths ...string) []string {
	var stamps []string
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			stamps = append(stamps, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino))
		}
	}
	return stamps
}
