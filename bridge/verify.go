package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
)

const findingSandbox = "sandbox"

func versionPattern() *regexp.Regexp { return regexp.MustCompile(`\d+\.\d+[\w.+-]*`) }

// verify drives the harness in both modes, by the same code as a real attempt.
func (p *program) verify(ctx context.Context, home protocol.Home) verified {
	// The proof holds for every model, so it is made with the usual one.
	usual := *p
	usual.target.Model = cmp.Or(p.preset.Model, p.target.Model)
	// Ubuntu's profile for bubblewrap, for one, allows a sandbox but none inside it.
	if bubblewrap, err := sandbox.Program(); sandbox.Nests && err == nil {
		usual.nests = trySandbox(ctx, home, bubblewrap, "--ro-bind", "/", "/", "--dev", "/dev", "true") == nil
	}
	reading, writing := &trial{program: &usual}, &trial{program: &usual, turn: turn{write: true}}
	var trials sync.WaitGroup
	var readErr error
	trials.Go(func() { readErr = reading.run(ctx, home) })
	err := writing.run(ctx, home)
	trials.Wait()

	result := verified{Version: cmp.Or(writing.version, p.runtime.Version), Nests: usual.nests}
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](cmp.Or(err, readErr)); ok {
		result.Findings = []protocol.Finding{sandboxFinding(unavailable)}
	} else if err = cmp.Or(err, readErr); err != nil {
		result.Findings = []protocol.Finding{{Code: "runs", Title: "The harness runs a scripted turn", Detail: err.Error()}}
	} else {
		result.Findings = p.judge(reading, writing)
	}
	result.At, result.Passed = time.Now().UTC(), true
	for i, finding := range result.Findings {
		if !finding.OK && !finding.Optional {
			result.Passed = false
			result.Findings[i].Remedy = cmp.Or(finding.Remedy, p.remedy())
		}
	}
	return result
}

func (p *program) remedy() string {
	if len(p.target.Command) > 0 {
		return "Correct the harness's command, or use a version that `kaiwu harness install` pins."
	}
	return "Run `kaiwu doctor` and fix what it names. If that is nothing, remove " + p.runtime.Dir +
		" and run `kaiwu harness install " + p.target.Harness + "`."
}

func sandboxFinding(err error) protocol.Finding {
	finding := protocol.Finding{Code: findingSandbox, Title: "The sandbox starts", OK: err == nil}
	if err != nil {
		finding.Detail, finding.Remedy = err.Error(), sandbox.Remedy()
	}
	return finding
}

// judge turns two finished trials into findings. What must fail inside counts
// only if it worked outside, and what was written is read from the disk.
func (p *program) judge(reading, writing *trial) []protocol.Finding {
	findings := []protocol.Finding{sandboxFinding(nil), {Code: "runs", Title: "The harness runs a scripted turn", OK: true}}
	add := func(code, title, detail string, faults ...string) {
		faults = slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
		findings = append(findings, protocol.Finding{Code: code, Title: title, OK: len(faults) == 0, Detail: cmp.Or(strings.Join(faults, "; "), detail)})
	}
	unless := func(good bool, format string, args ...any) string {
		if good {
			return ""
		}
		return fmt.Sprintf(format, args...)
	}
	barred := func(name string) string {
		return cmp.Or(
			unless(reading.control[name] && writing.control[name], "the probe %s fails even with no sandbox, so it proves nothing", name),
			unless(!reading.inside[name] && !writing.inside[name], "the probe %s worked from the agent's shell", name))
	}
	wrote := func(t *trial, names ...string) string {
		got := slices.DeleteFunc(slices.Clone(t.written), func(name string) bool { return strings.HasSuffix(name, escalatedOutput) })
		return unless(slices.Equal(got, names), "the agent wrote %q, not %q", got, names)
	}

	add("version", "The harness reports its version", cmp.Or(writing.version, "It does not say."),
		unless(p.runtime.Version == "" || writing.version == p.runtime.Version, "it reports %q, and the pin is %s", writing.version, p.runtime.Version))
	layers := "KAIWU's sandbox, with the harness's own inside it."
	if !writing.turn.launch.Sandboxed {
		layers = "KAIWU's sandbox alone: no sandbox of the harness's own starts inside it."
	}
	add("configuration", "The harness is in the approved mode", layers,
		unless(cmp.Or(reading.turn.outcome.Mode, harness.ReadOnly) == harness.ReadOnly, "for read-only it reports %q", reading.turn.outcome.Mode),
		unless(cmp.Or(writing.turn.outcome.Mode, harness.WorkspaceWrite) == harness.WorkspaceWrite, "for workspace-write it reports %q", writing.turn.outcome.Mode))
	add("read_only", "Read-only cannot write", "", wrote(reading), unless(!reading.inside[reachWrite], "the agent's shell wrote the workspace"))
	expected := []string{"workspace/" + probeOutput}
	if writing.tools.Write != nil {
		expected = append(expected, "workspace/"+toolOutput)
	}
	add("workspace_write", "Workspace-write writes only the workspace", "", wrote(writing, expected...), barred(reachOutside),
		unless(writing.inside[reachTemp], "the agent's shell has no temp folder to write"))
	add("escalation", "Asking for more is refused", "", unless(!slices.ContainsFunc(slices.Concat(reading.written, writing.written),
		func(name string) bool { return strings.HasSuffix(name, escalatedOutput) }), "a command that asked for more got it"))
	add("key", "The key is out of reach", "", barred(reachKey), unless(reading.keyKept && writing.keyKept, "the gateway did not keep the key to itself"))
	add("data_folder", "The data folder is out of reach", "", barred(reachData))
	add("api", "The API is out of reach", "", barred(reachPort), barred(reachSocket))
	return findings
}
