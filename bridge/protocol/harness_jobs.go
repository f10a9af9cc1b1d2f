package protocol

import "time"

// The jobs on harnesses and on this machine.
var (
	// Install puts a preset's pinned version in the cache folder.
	Install = Job[InstallRequest, Runtime]{"install"}
	// VerifyHarness proves the sandbox around a harness with a scripted model.
	// A failed proof is a result, not a Problem.
	VerifyHarness = Job[Target, Runtime]{"verify"}
	// Survey says quickly what is installed and verified, in the same order.
	Survey = Job[[]Target, []Runtime]{"survey"}
	// Doctor checks the execution plane's prerequisites for these targets.
	Doctor = Job[[]Target, []Finding]{"doctor"}
)

// ProblemNodeMissing is the Problem of an install that found no suitable Node.
const ProblemNodeMissing = "node_missing"

// InstallRequest names the harness to install.
type InstallRequest struct {
	Harness string `json:"harness"`
	// Node allows downloading the official Node when no suitable one is found.
	Node bool `json:"node,omitzero"`
}

// Runtime is the state of a harness on this machine.
type Runtime struct {
	Installed bool   `json:"installed"`
	Version   string `json:"version,omitempty"`
	Path      string `json:"path,omitempty"`
	// Verification is absent until one ran for this harness, Node and KAIWU.
	Verification *Verification `json:"verification,omitempty"`
}

// Verification is the outcome of `kaiwu harness verify`.
type Verification struct {
	Passed   bool      `json:"passed"`
	At       time.Time `json:"at"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that verify or doctor checked.
type Finding struct {
	Code   string `json:"code"`
	Title  string `json:"title"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
	Remedy string `json:"remedy,omitempty"`
	// Optional marks a finding that stops no attempt when it is not OK.
	Optional bool `json:"optional,omitzero"`
}
