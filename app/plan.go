package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const maxPlanQuests = 50

const planFormat = `End your answer with one JSON object of this form:
{"quests": [{"key": "a-short-name", "title": "…", "goal": "…", "acceptance_criteria": ["…"], "constraints": ["…"], "checks": ["a shell command that exits 0 when the work is right"], "risk_level": "low", "requires_write": true, "depends_on": ["the key of a Quest that must come first"]}]}
risk_level is low, medium or high. Write the text in the language of the goal.`

// NewPlan asks an agent to break a goal into Quests.
type NewPlan struct {
	Project string  `json:"project"`
	Goal    string  `json:"goal"`
	Harness *string `json:"harness,omitzero"`
	Model   *string `json:"model,omitzero"`
}

// CreatePlan makes the read-only Quest whose answer will be a plan.
func (a *App) CreatePlan(ctx context.Context, by Caller, request NewPlan, idempotencyKey string) (*Quest, error) {
	goal := strings.TrimSpace(request.Goal)
	if goal == "" {
		return nil, invalid("goal: it is missing or empty.")
	}
	firstLine, _, _ := strings.Cut(strings.ReplaceAll(goal, "\r", "\n"), "\n")
	return a.createQuest(ctx, NewQuest{request.Project, QuestChange{
		Title: new(shorten("Plan: "+firstLine, 120)),
		Goal:  new("Study the repository, and plan the work for the goal below as a list of Quests. Do none of that work.\n\n" + goal),
		AcceptanceCriteria: []string{
			"Each Quest is one change that can be reviewed alone, with a goal that needs no other context",
			"Each Quest has acceptance criteria, checks, a risk level and its prerequisites",
		},
		Constraints: []string{planFormat}, RequiresWrite: new(false), Harness: request.Harness, Model: request.Model,
	}}, idempotencyKey, proposal{origin: store.Origin{Actor: by.Actor, Kind: "created"}, plan: &store.Plan{}})
}

// plannedQuest is all that a plan may say of a Quest. It cannot choose a
// harness, hosts or limits, and what it does say still needs a person's approval.
type plannedQuest struct {
	Key                protocol.Text   `json:"key"`
	ID                 protocol.Text   `json:"id"`
	Title              string          `json:"title"`
	Goal               string          `json:"goal"`
	AcceptanceCriteria Prose           `json:"acceptance_criteria"`
	Constraints        Prose           `json:"constraints"`
	Checks             Prose           `json:"checks"`
	RiskLevel          string          `json:"risk_level"`
	RequiresWrite      *bool           `json:"requires_write"`
	DependsOn          []protocol.Text `json:"depends_on"`
	// Models reach for these words too, and passing over them would lose the order or the risk.
	Prerequisites []protocol.Text `json:"prerequisites"`
	Dependencies  []protocol.Text `json:"dependencies"`
	Risk          protocol.Text   `json:"risk"`
}

var planStart = regexp.MustCompile(`(?i)[{,]\s*"quests"\s*:`)

// parsePlan finds the last plan in an answer, in or out of a code fence, and
// returns its Quests with each after its prerequisites.
func parsePlan(answer string) ([]plannedQuest, error) {
	starts := planStart.FindAllStringIndex(answer, -1)
	if starts == nil {
		return nil, errors.New(`the answer holds no JSON object with "quests"`)
	}
	var quests []plannedQuest
	decoder := jsontext.NewDecoder(strings.NewReader(answer[starts[len(starts)-1][1]:]))
	if err := json.UnmarshalDecode(decoder, &quests, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf("its list of quests cannot be read: %w", protocol.ExplainJSON(err))
	}
	if len(quests) == 0 || len(quests) > maxPlanQuests {
		return nil, fmt.Errorf("it has %d Quests, and a plan has from 1 to %d", len(quests), maxPlanQuests)
	}
	keys := map[protocol.Text]bool{}
	for i := range quests {
		planned := &quests[i]
		if planned.DependsOn == nil {
			planned.DependsOn = slices.Concat(planned.Prerequisites, planned.Dependencies)
		}
		planned.RiskLevel = strings.ToLower(strings.TrimSpace(cmp.Or(planned.RiskLevel, string(planned.Risk))))
		planned.Key = cmp.Or(planned.Key, planned.ID, protocol.Text(fmt.Sprint(i+1)))
		if keys[planned.Key] {
			return nil, fmt.Errorf("two Quests have the key %.80q", planned.Key)
		}
		keys[planned.Key] = true
	}
	return inOrder(quests, keys)
}

func inOrder(rest []plannedQuest, keys map[protocol.Text]bool) ([]plannedQuest, error) {
	for _, planned := range rest {
		if i := slices.IndexFunc(planned.DependsOn, func(key protocol.Text) bool { return !keys[key] }); i >= 0 {
			return nil, fmt.Errorf("%.80q depends on %.80q, which is not in the plan", planned.Key, planned.DependsOn[i])
		}
	}
	var ordered []plannedQuest
	for len(rest) > 0 {
		i := slices.IndexFunc(rest, func(planned plannedQuest) bool {
			return !slices.ContainsFunc(planned.DependsOn, func(key protocol.Text) bool { return keys[key] })
		})
		if i < 0 {
			return nil, fmt.Errorf("the prerequisites of %.80q make a cycle", rest[0].Key)
		}
		delete(keys, rest[i].Key)
		ordered = append(ordered, rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
	return ordered, nil
}

// harvestPlan turns a planning Quest's new answer into unapproved proposals.
func (a *App) harvestPlan(tx *store.Tx, q *store.Quest) error {
	if q.Plan == nil || q.Decision != nil {
		return nil
	}
	for _, attempt := range attemptsOf(q, currentApproval(q)) {
		if attempt.Status != protocol.StatusCompleted || attempt.Number <= q.Plan.Attempt {
			continue
		}
		q.Plan = &store.Plan{Attempt: attempt.Number}
		planned, proposals, fault := a.readPlan(q, attempt)
		if fault != nil {
			q.Plan.Error = "The answer is no plan: " + strings.TrimSuffix(fault.Error(), ".") + "."
		} else if err := a.cancelEarlierProposals(tx, q); err != nil {
			return err
		}
		ids := map[protocol.Text]int64{}
		for i, p := range proposals {
			for _, key := range planned[i].DependsOn {
				p.spec.DependsOn = append(p.spec.DependsOn, ids[key])
			}
			proposed, _, err := a.propose(tx, p)
			if err != nil {
				return err
			}
			ids[planned[i].Key], q.Plan.Quests = proposed.ID, append(q.Plan.Quests, proposed.ID)
		}
		if err := a.commit(tx, q, system, "plan.read", attempt.Number, q.Plan); err != nil {
			return err
		}
	}
	return nil
}

// cancelEarlierProposals keeps the plan that a retry replaces from being approved
// along with the new one. What a person has approved of it stays.
func (a *App) cancelEarlierProposals(tx *store.Tx, plan *store.Quest) error {
	filter := store.QuestFilter{PlanID: plan.ID, Statuses: []string{StatusDraft, StatusAwaitingApproval}}
	return eachQuest(tx.Reader, filter, func(q *store.Quest) error {
		if len(q.Approvals) > 0 || q.CreatedAt.After(currentApproval(plan).ApprovedAt) {
			return nil
		}
		return a.decide(tx, q, store.Decision{Status: StatusCancelled, By: system, Reason: fmt.Sprintf("Quest %d made a new plan.", plan.ID)})
	})
}

// Replaced reports a proposal that was cancelled because its plan was made anew.
func (q *Quest) Replaced() bool {
	return q.Origin.PlanID != 0 && q.Decision != nil && q.Decision.By == system && len(q.Attempts) == 0
}

// readPlan checks a whole plan before any of it is stored.
func (a *App) readPlan(q *store.Quest, attempt *store.Attempt) ([]plannedQuest, []proposal, error) {
	c := a.catalog.Load()
	project, removed := c.liveProject(q.Project)
	planned, err := parsePlan(attempt.Result)
	if err := firstError(removed, err); err != nil {
		return nil, nil, err
	}
	origin := store.Origin{Actor: protocol.Actor{Name: attempt.Harness, Channel: "bridge"}, Kind: "plan", PlanID: q.ID}
	proposals := make([]proposal, len(planned))
	for i, p := range planned {
		spec, err := newSpec(project, QuestChange{
			Title: &p.Title, Goal: &p.Goal, AcceptanceCriteria: p.AcceptanceCriteria, Constraints: p.Constraints, Checks: p.Checks,
			RiskLevel: &p.RiskLevel, RequiresWrite: cmp.Or(p.RequiresWrite, new(true)), Branch: &q.Branch, Harness: &attempt.Harness,
		})
		err = firstError(err, c.cleanSpec(&spec))
		// The answer's own JSON can spell a key in escapes that masking did not see.
		encoded, encodeErr := store.Encode(spec)
		if err := firstError(err, encodeErr, a.refuseSecrets(encoded)); err != nil {
			return nil, nil, fmt.Errorf("in %.80q, %w", p.Key, err)
		}
		proposals[i] = proposal{project: project, spec: spec, origin: origin}
	}
	return planned, proposals, nil
}
