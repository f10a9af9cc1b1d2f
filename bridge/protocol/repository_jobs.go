package protocol

// The jobs on the user's repository. None runs its hooks or any of its code.
var (
	// Inspect describes a repository, or answers with why it cannot be used.
	Inspect = Job[InspectRequest, Inspection]{"inspect"}
	// Freeze stores the uncommitted work in Home.Snapshots. With none, its
	// FileCount is 0 and there is no bundle.
	Freeze = Job[Repository, Snapshot]{"freeze"}
	// Prepare makes a project's spare clone, for its next attempt to take.
	Prepare = Job[PrepareRequest, struct{}]{"prepare"}
	// Deliver brings a result into the repository, wholly or not at all. Asked
	// again after a crash, it completes the work or finds it done, so the same
	// request never makes two commits.
	Deliver = Job[DeliverRequest, Delivery]{"deliver"}
	// Sample makes a new repository for the demo, in a folder of Home.Samples.
	Sample = Job[struct{}, Demo]{"sample"}
	// Discard removes one folder of Home.Work or Home.ProjectCache.
	Discard = Job[DiscardRequest, struct{}]{"discard"}
)

// InspectRequest says what to look at. The optional parts cost more time.
type InspectRequest struct {
	Path string `json:"path"`
	// Branch is the one checked out when empty.
	Branch      string `json:"branch,omitempty"`
	Uncommitted bool   `json:"uncommitted,omitzero"`
	Suggest     bool   `json:"suggest,omitzero"`
}

// Inspection describes a usable repository. Its paths have no symbolic links.
type Inspection struct {
	Root             string      `json:"root"`
	Subdir           string      `json:"subdir"`
	GitDir           string      `json:"git_dir" doc:"The folder with this work tree's HEAD."`
	Branch           string      `json:"branch"`
	Commit           string      `json:"commit"`
	Uncommitted      []string    `json:"uncommitted" doc:"The first 200 paths with uncommitted work."`
	UncommittedCount int         `json:"uncommitted_count"`
	Notes            []Note      `json:"notes"`
	Suggestion       *Suggestion `json:"suggestion,omitempty"`
}

// Suggestion is what a project's lockfiles imply, for a person to confirm.
type Suggestion struct {
	Sources []string `json:"sources" doc:"The files that it was read from."`
	Setup   []string `json:"setup"`
	Checks  []string `json:"checks"`
	Network []string `json:"network"`
	// Env points the tools at the mirrors that the user has configured.
	Env map[string]string `json:"env"`
}

// PrepareRequest names the project whose next attempt should start warm.
type PrepareRequest struct {
	ProjectID  int64      `json:"project_id"`
	Repository Repository `json:"repository"`
}

// The ways to deliver a result.
const (
	DeliverMerge  = "merge"
	DeliverBranch = "branch"
)

// DeliverRequest is an accepted result and where it goes.
type DeliverRequest struct {
	Repository Repository `json:"repository"`
	Deliver    string     `json:"deliver"`
	// BaseCommit and Stack are the attempt's, for delivery as a branch.
	BaseCommit string  `json:"base_commit"`
	Stack      []Layer `json:"stack,omitempty"`
	Result     Layer   `json:"result"`
	// Title, Approver and the numbers make the commit's subject and trailers.
	Title      string `json:"title"`
	QuestID    int64  `json:"quest_id"`
	Attempt    int    `json:"attempt"`
	DispatchID string `json:"dispatch_id"`
	Approver   string `json:"approver"`
}

// Delivery is where a result went.
type Delivery struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// DiscardRequest names a folder by its id, so that no path can be smuggled in.
type DiscardRequest struct {
	DispatchID string `json:"dispatch_id,omitempty"`
	ProjectID  int64  `json:"project_id,omitzero"`
}

// Demo is a sample repository and the Quest that DemoModel can do in it.
type Demo struct {
	Path   string   `json:"path"`
	Brief  Brief    `json:"brief"`
	Checks []string `json:"checks"`
}
