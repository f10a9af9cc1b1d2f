package app

import (
	"context"
	"errors"
	"fmt"

	"kaiwu/bridge/protocol"
)

// JobProgress is a step of an install or a verify, on the event stream.
type JobProgress struct {
	Harness string `json:"harness"`
	Job     string `json:"job" enum:"install,verify"`
	protocol.Progress
}

// InstallHarness installs a preset's pinned version. With node, it may first
// download the official Node.
func (a *App) InstallHarness(ctx context.Context, name string, node bool) (protocol.Runtime, error) {
	h, err := a.catalog.Load().harness(name)
	if err != nil {
		return protocol.Runtime{}, err
	}
	if !h.preset {
		return protocol.Runtime{}, invalid("%s is not built in, so you install it yourself.", name)
	}
	return runJob(ctx, a, protocol.Install, protocol.InstallRequest{Harness: name, Node: node}, a.reportProgress(name, protocol.Install.Name))
}

// VerifyHarness proves the sandbox around a harness, with a scripted model.
func (a *App) VerifyHarness(ctx context.Context, name string) (protocol.Runtime, error) {
	h, err := a.catalog.Load().harness(name)
	if err != nil {
		return protocol.Runtime{}, err
	}
	if h.outside() {
		return protocol.Runtime{}, invalid("%s is served by an outside bridge, which KAIWU's sandbox does not cover.", name)
	}
	return runJob(ctx, a, protocol.VerifyHarness, h.Target, a.reportProgress(name, protocol.VerifyHarness.Name))
}

func (a *App) reportProgress(name, job string) func(protocol.Progress) {
	return func(step protocol.Progress) { a.feed.notify(Notice{NoticeProgress, JobProgress{name, job, step}}) }
}

// Diagnosis is what `kaiwu doctor` found.
type Diagnosis struct {
	OK    bool               `json:"ok" doc:"Nothing failed that would stop an attempt."`
	Items []protocol.Finding `json:"items"`
}

// Doctor checks every prerequisite, and says how to mend each that fails.
func (a *App) Doctor(ctx context.Context) (Diagnosis, error) {
	var targets []protocol.Target
	c := a.catalog.Load()
	for _, h := range c.harnesses {
		if !h.outside() {
			targets = append(targets, h.Target)
		}
	}
	findings, err := runJob(ctx, a, protocol.Doctor, targets, nil)
	if err != nil {
		return Diagnosis{}, err
	}
	first := c.harnesses[0]
	_, keyringErr := readKeyring(first.Harness)
	key := protocol.Finding{Code: "key", Title: "A key for " + first.Harness, Optional: true}
	if _, state := a.findKey(first); state.Problem == nil {
		key.OK, key.Detail = true, "From the "+state.Source
	} else {
		key.Detail, key.Remedy = "None is stored. The demo needs none.", fmt.Sprintf("Run `kaiwu key set %s`.", first.Harness)
	}
	findings = append(findings, optionalFinding("keyring", "The OS keyring", keyringErr), key)
	for _, project := range a.Projects() {
		_, err := a.inspect(ctx, protocol.InspectRequest{Path: project.Path, Branch: project.Branch})
		findings = append(findings, optionalFinding("project", "The project "+project.Slug, err))
	}
	for _, h := range c.harnesses {
		if fault := a.inboxReader(h.Harness).lastError(); fault != "" {
			findings = append(findings, optionalFinding("inbox", "The Inbox of "+h.Harness, errors.New(fault)))
		}
	}
	diagnosis := Diagnosis{OK: true, Items: findings}
	for _, finding := range findings {
		diagnosis.OK = diagnosis.OK && (finding.OK || finding.Optional)
	}
	return diagnosis, nil
}

func optionalFinding(code, title string, err error) protocol.Finding {
	finding := protocol.Finding{Code: code, Title: title, OK: err == nil, Optional: true}
	if known, ok := errors.AsType[*Error](err); ok {
		finding.Detail, finding.Remedy = known.Message, known.Remedy
	} else if err != nil {
		finding.Detail = err.Error()
	}
	return finding
}
