package protocol

// DriverJSONL is the driver of a harness that an outside bridge serves.
const DriverJSONL = "jsonl"

// DetachedHead is the branch of a repository that has none checked out.
const DetachedHead = "HEAD"

// Terms are all that decides what an attempt may do, beside its Brief.
type Terms struct {
	Repository     Repository        `json:"repository"`
	Targets        []Target          `json:"targets" doc:"One attempt runs for each."`
	Setup          []string          `json:"setup" doc:"Commands that run before the agent."`
	Checks         []string          `json:"checks" doc:"Commands that the bridge runs after the agent."`
	Copy           []string          `json:"copy" doc:"Ignored files that are copied in, and never enter the result."`
	Network        []string          `json:"network" doc:"Hosts that the sandbox may reach."`
	ReadPaths      []string          `json:"read_paths" doc:"More paths of the host that the sandbox may read."`
	Env            map[string]string `json:"env" doc:"Plain variables that are set in the sandbox."`
	TimeoutSeconds int               `json:"timeout_seconds"`
	TokenBudget    int64             `json:"token_budget" doc:"For each target, shared by its repair rounds."`
	DependsOn      []int64           `json:"depends_on"`
}

// Repository says where an attempt's files come from.
type Repository struct {
	Root        string    `json:"root" doc:"The top of the work tree."`
	Subdir      string    `json:"subdir,omitempty" doc:"The project's folder inside it."`
	Branch      string    `json:"branch" doc:"HEAD when no branch is checked out."`
	Uncommitted *Snapshot `json:"uncommitted,omitempty"`
}

// Snapshot is uncommitted work, frozen so that an approval can cover it.
type Snapshot struct {
	Layer
	Files     []string `json:"files" doc:"The first 200 of its paths."`
	FileCount int      `json:"file_count"`
}

// Layer is a change kept in a git bundle: a result or a Snapshot.
type Layer struct {
	Bundle   string `json:"bundle" doc:"A path relative to the data folder, which may move."`
	SHA256   string `json:"sha256"`
	BaseTree string `json:"base_tree"`
	Tree     string `json:"tree"`
}

// Target is a harness with its model, resolved.
type Target struct {
	Harness string   `json:"harness"`
	Driver  string   `json:"driver" doc:"The adapter, or jsonl for an outside bridge that KAIWU's sandbox does not cover."`
	Model   string   `json:"model,omitempty"`
	BaseURL string   `json:"base_url,omitempty"`
	Wire    string   `json:"wire,omitempty" doc:"The model API's format."`
	Command []string `json:"command,omitempty" doc:"The user's own install, in place of the pinned one."`
	// Env may hold ${KAIWU_MODEL_URL}, ${KAIWU_MODEL_KEY} and ${KAIWU_MODEL}.
	Env    map[string]string `json:"env,omitempty" doc:"Variables that point a user-added agent at the gateway."`
	Outbox string            `json:"outbox,omitempty" doc:"Where an outside bridge gets the Quest."`
}

// The wire formats that the gateway and the scripted model speak.
const (
	WireChat      = "chat"
	WireResponses = "responses"
	WireAnthropic = "anthropic"
	WireGemini    = "gemini"
)

// Preset is a harness that KAIWU can install, with its default settings.
type Preset struct {
	Target
	Label   string
	Version string
	// KeyVariables are the harness's usual variables, for hosts with no keyring.
	KeyVariables []string
}

// A Target with DemoModel has DemoURL, which the bridge answers itself with
// the scripted model. It needs no key.
const (
	DemoModel = "scripted-demo"
	DemoURL   = "scripted:demo"
)

// SubscriptionTokenPrefix starts the token of `claude setup-token`, and also the
// gateway's stand-in for one, which a harness must present as such a token.
const SubscriptionTokenPrefix = "sk-ant-oat"
