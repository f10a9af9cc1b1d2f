// Package bridge is the execution plane: it runs one approved dispatch in the
// sandbox and reports it to the Inbox, and does the control plane's host jobs.
// It trusts no folder, and nothing that has come out of a sandbox.
package bridge

import (
	"kaiwu/bridge/harness"
	"kaiwu/bridge/harness/acp"
	"kaiwu/bridge/harness/claude"
	"kaiwu/bridge/harness/codex"
	"kaiwu/bridge/harness/dsh"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/workspace"
)

// adapters has one line for each driver. The first is the default.
func adapters() []harness.Adapter {
	return []harness.Adapter{
		dsh.Adapter(),
		codex.Adapter(),
		claude.Adapter(),
		acp.Adapter(),
	}
}

// Presets lists the harnesses that KAIWU can install, the default first.
func Presets() []protocol.Preset {
	var presets []protocol.Preset
	for _, adapter := range adapters() {
		for _, preset := range adapter.Presets {
			preset.Version = runtimes.Version(preset.Harness)
			presets = append(presets, preset)
		}
	}
	return presets
}

// Jobs lists the work that runs as `kaiwu bridge NAME`.
func Jobs() []protocol.Handler {
	return append(workspace.Jobs(),
		protocol.Install.Handle(runtimes.Install),
		protocol.VerifyHarness.Handle(verifyJob),
		protocol.Survey.Handle(survey),
		protocol.Doctor.Handle(doctor),
	)
}

// adapterFor returns a target's adapter and, if it has one, its preset.
func adapterFor(target protocol.Target) (adapter harness.Adapter, preset protocol.Preset, found bool) {
	for _, adapter := range adapters() {
		if adapter.Driver != target.Driver {
			continue
		}
		for _, candidate := range adapter.Presets {
			if candidate.Harness == target.Harness || candidate.Harness == target.Driver && preset.Harness == "" {
				preset = candidate
			}
		}
		return adapter, preset, true
	}
	return adapter, preset, false
}
