package protocol

// Reason says why an attempt failed.
type Reason string

// The reasons, which are the same for every harness.
const (
	ReasonNotApproved        Reason = "not_approved"
	ReasonSandboxUnavailable Reason = "sandbox_unavailable"
	ReasonHarnessUnverified  Reason = "harness_unverified"
	ReasonKeyMissing         Reason = "key_missing"
	ReasonAuth               Reason = "auth"
	ReasonQuota              Reason = "quota"
	ReasonModelError         Reason = "model_error"
	ReasonSetupFailed        Reason = "setup_failed"
	ReasonTimeout            Reason = "timeout"
	ReasonBudget             Reason = "budget"
	ReasonHarnessFailed      Reason = "harness_failed"
	ReasonInterrupted        Reason = "interrupted"
)

// Failure says what happened to an attempt and what to do about it.
type Failure struct {
	Reason  Reason `json:"reason" enum:"not_approved,sandbox_unavailable,harness_unverified,key_missing,auth,quota,model_error,setup_failed,timeout,budget,harness_failed,interrupted"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

func (f *Failure) Error() string { return f.Message }

// Remedy is the usual way out of a failure on the named harness. It is empty
// for a reason that KAIWU does not know.
func (r Reason) Remedy(harness string) string {
	return map[Reason]string{
		ReasonNotApproved:        "Only a dispatch that KAIWU wrote can run, and only once. Retry the Quest to make a new one.",
		ReasonSandboxUnavailable: "Run `kaiwu doctor`, fix what it names, and retry.",
		ReasonHarnessUnverified:  "Run `kaiwu harness install " + harness + "` and `kaiwu harness verify " + harness + "`, then retry.",
		ReasonKeyMissing:         "Run `kaiwu key set " + harness + "`, then retry.",
		ReasonAuth:               "Store a working key with `kaiwu key set " + harness + "`, then retry.",
		ReasonQuota:              "Add credit at the model's provider, or wait for its limit to reset, then retry.",
		ReasonModelError:         "Check the harness's base URL and model, and the provider's status, then retry.",
		ReasonSetupFailed:        "Read the setup output, correct the project's setup commands or hosts, then retry.",
		ReasonTimeout:            "Raise the Quest's time limit or narrow its goal, then retry.",
		ReasonBudget:             "Raise the Quest's token budget or narrow its goal, then retry.",
		ReasonHarnessFailed:      "Read the attempt's log, then retry, on another harness if it fails again.",
		ReasonInterrupted:        "Retry the Quest. Your repository was not touched.",
	}[r]
}
