package mcp

import "fmt"

// The tools' arguments. Their tags are all that a model reads of them.

type questID struct {
	ID int64 `json:"id" jsonschema:"The Quest's id."`
}

func (q questID) path() string { return fmt.Sprint("/v1/quests/", q.ID) }

type questFilter struct {
	Project string `json:"project,omitempty" jsonschema:"A project's slug."`
	Path    string `json:"path,omitempty" jsonschema:"The absolute path of any file in a project."`
	Status  string `json:"status,omitempty" jsonschema:"One or more, with commas between, of draft, awaiting_approval, approved, queued, running, awaiting_result_confirmation, completed, rejected, failed and cancelled."`
	Search  string `json:"search,omitempty" jsonschema:"Words of the title, goal, criteria or constraints."`
	Cursor  string `json:"cursor,omitempty" jsonschema:"The next_cursor of the page before."`
}

type details struct {
	Constraints  []string `json:"constraints,omitzero" jsonschema:"Rules that the agent must keep to."`
	Verification []string `json:"verification,omitzero" jsonschema:"Prose on how the agent should check its work."`
	Checks       []string `json:"checks,omitzero" jsonschema:"Shell commands that KAIWU runs on the result, which exit 0 when it is right. The default is the project's."`
	RiskLevel    string   `json:"risk_level,omitzero" jsonschema:"low, medium or high."`
	Harness      string   `json:"harness,omitzero" jsonschema:"The coding agent. The default is the project's."`
	DependsOn    []int64  `json:"depends_on,omitzero" jsonschema:"The ids of Quests that must be accepted first."`
	Priority     *int     `json:"priority,omitzero" jsonschema:"From 0, the most urgent, to 3."`
	Draft        *bool    `json:"draft,omitzero" jsonschema:"True keeps it in the backlog, and does not ask for approval yet."`
}

type proposal struct {
	Project            string   `json:"project" jsonschema:"A slug from list_projects."`
	Title              string   `json:"title" jsonschema:"One line."`
	Goal               string   `json:"goal" jsonschema:"What to do and why. The agent that does it sees nothing of your conversation."`
	AcceptanceCriteria []string `json:"acceptance_criteria" jsonschema:"What must be true for the person to accept the result."`
	RequiresWrite      bool     `json:"requires_write" jsonschema:"True if files must change, false to only read and answer."`
	details
	IdempotencyKey string `json:"idempotency_key,omitempty" jsonschema:"Any ASCII text. The same call with the same key makes no second Quest."`
}

type change struct {
	Title              string   `json:"title,omitzero"`
	Goal               string   `json:"goal,omitzero"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitzero"`
	RequiresWrite      *bool    `json:"requires_write,omitzero"`
	details
}

type edit struct {
	questID
	change
}

type evidencePage struct {
	questID
	Attempt int   `json:"attempt,omitempty" jsonschema:"The attempt's number. The default is the latest."`
	Offset  int64 `json:"offset,omitempty" jsonschema:"Where to go on, after an answer that was cut short."`
}

type diffPart struct {
	evidencePage
	File string `json:"file,omitempty" jsonschema:"Only this file, by its path in the repository."`
}

type checkPart struct {
	evidencePage
	Check int `json:"check" jsonschema:"The check's place in the attempt's checks, from 1."`
}
