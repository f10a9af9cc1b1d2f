package app

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const defaultPriority = 2

var riskLevels = []string{"low", "medium", "high"}

// Prose is a list of texts, for which a single text can stand.
type Prose []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (p *Prose) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(decoder, (*[]string)(p))
	}
	*p = make(Prose, 1)
	return json.UnmarshalDecode(decoder, &(*p)[0])
}

// QuestChange holds the fields of a Quest to set. Absent ones stay.
type QuestChange struct {
	Title              *string        `json:"title,omitzero"`
	Goal               *string        `json:"goal,omitzero"`
	AcceptanceCriteria Prose          `json:"acceptance_criteria,omitzero"`
	Constraints        Prose          `json:"constraints,omitzero"`
	Verification       Prose          `json:"verification,omitzero" doc:"Prose for the agent."`
	Checks             []string       `json:"checks,omitzero" doc:"Commands that the bridge runs. A new write Quest with none takes the project's."`
	RiskLevel          *string        `json:"risk_level,omitzero" enum:"low,medium,high"`
	RequiresWrite      *bool          `json:"requires_write,omitzero"`
	Harness            *string        `json:"harness,omitzero"`
	Model              *string        `json:"model,omitzero"`
	Compare            []store.Choice `json:"compare,omitzero" doc:"More harnesses or models that run side by side."`
	Branch             *string        `json:"branch,omitzero"`
	IncludeUncommitted *bool          `json:"include_uncommitted,omitzero" doc:"True freezes the uncommitted work as it is now."`
	Network            []string       `json:"network,omitzero" doc:"Hosts beyond the project's."`
	DependsOn          []int64        `json:"depends_on,omitzero"`
	TimeoutSeconds     *int           `json:"timeout_seconds,omitzero"`
	TokenBudget        *int64         `json:"token_budget,omitzero"`
	Priority           *int           `json:"priority,omitzero" minimum:"0" maximum:"3"`
	Draft              *bool          `json:"draft,omitzero"`
}

func (c QuestChange) applyTo(s *store.Spec) {
	assign(&s.Title, c.Title)
	assign(&s.Goal, c.Goal)
	assignList(&s.AcceptanceCriteria, c.AcceptanceCriteria)
	assignList(&s.Constraints, c.Constraints)
	assignList(&s.Verification, c.Verification)
	assignList(&s.Checks, c.Checks)
	assign(&s.RiskLevel, c.RiskLevel)
	assign(&s.RequiresWrite, c.RequiresWrite)
	// A model belongs to its harness, and does not follow the Quest to another.
	if c.Harness != nil && *c.Harness != s.Harness {
		s.Choice = store.Choice{Harness: *c.Harness}
	}
	assign(&s.Model, c.Model)
	assignList(&s.Compare, c.Compare)
	assign(&s.Branch, c.Branch)
	assignList(&s.Network, c.Network)
	assignList(&s.DependsOn, c.DependsOn)
	assign(&s.TimeoutSeconds, c.TimeoutSeconds)
	assign(&s.TokenBudget, c.TokenBudget)
	assign(&s.Priority, c.Priority)
	assign(&s.Draft, c.Draft)
}

// newSpec fills in what a request leaves out.
func newSpec(project *store.Project, request QuestChange) (store.Spec, error) {
	spec := store.Spec{Choice: store.Choice{Harness: project.Harness}, Priority: defaultPriority}
	request.applyTo(&spec)
	spec.Harness = cmp.Or(spec.Harness, project.Harness)
	if spec.RequiresWrite {
		spec.RiskLevel = cmp.Or(spec.RiskLevel, "medium")
		if request.Checks == nil {
			spec.Checks = project.Checks
		}
	}
	spec.RiskLevel = cmp.Or(spec.RiskLevel, "low")
	switch {
	case spec.Draft:
	case request.RequiresWrite == nil:
		return spec, invalid("requires_write: it is missing. Say true if the agent may change files, and false if it may only read.")
	case request.AcceptanceCriteria == nil:
		return spec, invalid("acceptance_criteria: it is missing. List what must be true for you to accept the result.")
	}
	return spec, nil
}

// cleanSpec checks all of a Spec that needs no other Quest.
func (c *catalog) cleanSpec(s *store.Spec) error {
	s.DependsOn = slices.Compact(slices.Sorted(slices.Values(s.DependsOn)))
	err := firstError(
		cleanLine("title", &s.Title, protocol.MaxTitleRunes), cleanText("goal", &s.Goal, maxTextBytes),
		cleanList("acceptance_criteria", &s.AcceptanceCriteria, nil), cleanList("constraints", &s.Constraints, nil),
		cleanList("verification", &s.Verification, nil), cleanList("checks", &s.Checks, nil),
		cleanList("network", &s.Network, tidyHost), checkWord("branch", s.Branch), checkLimits(s.TimeoutSeconds, s.TokenBudget),
	)
	switch {
	case err != nil:
		return err
	case s.Title == "":
		return invalid("title: it is missing or empty.")
	case s.Goal == "" && !s.Draft:
		return invalid("goal: it is missing or empty.")
	case !slices.Contains(riskLevels, s.RiskLevel):
		return invalid("risk_level: %.40q is not low, medium or high.", s.RiskLevel)
	case len(s.Compare) >= maxTargets:
		return invalid("compare: a Quest runs on at most %d harnesses or models at once.", maxTargets)
	case len(s.DependsOn) > maxListItems:
		return invalid("depends_on: the limit is %d Quests.", maxListItems)
	}
	for _, choice := range choices(s) {
		if err := c.checkChoice(choice); err != nil {
			return err
		}
	}
	return nil
}

func choices(s *store.Spec) []store.Choice { return append([]store.Choice{s.Choice}, s.Compare...) }

func (c *catalog) checkChoice(choice store.Choice) error {
	if _, err := c.harness(choice.Harness); err != nil {
		return asInvalid("harness", err)
	}
	return checkWord("model", choice.Model)
}

// asInvalid turns "not found" into the fault of the field that named the thing.
func asInvalid(field string, err error) error {
	if missing, ok := errors.AsType[*Error](err); ok && missing.Kind == NotFound {
		return invalid("%s: %s", field, missing.Message).fix("%s", missing.Remedy)
	}
	return err
}
