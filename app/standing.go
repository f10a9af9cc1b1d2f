package app

import (
	"cmp"
	"slices"
	"time"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const channelStanding = "standing"

// today returns the start of the local day, by which a daily budget counts.
func (a *App) today() time.Time {
	year, month, day := a.Now().Date()
	return time.Date(year, month, day, 0, 0, 0, 0, a.Now().Location())
}

// withinStanding reports that a Quest asks for nothing beyond its project's own terms.
func (c *catalog) withinStanding(project *store.Project, q *store.Quest) bool {
	h, err := c.harness(q.Harness)
	ownChecks := slices.ContainsFunc(q.Checks, func(check string) bool { return !slices.Contains(project.Checks, check) })
	// A Quest that a person has already decided on stays theirs to decide, and an agent's answer starts nothing.
	return q.Status == StatusAwaitingApproval && len(q.Approvals) == 0 && q.Origin.PlanID == 0 && !q.RequiresWrite && q.RiskLevel == "low" &&
		// Nothing keeps an outside bridge from writing.
		err == nil && !h.outside() && q.Choice == store.Choice{Harness: project.Harness} && len(q.Compare) == 0 &&
		!ownChecks && len(q.Network) == 0 && q.Uncommitted == nil &&
		q.TimeoutSeconds <= project.TimeoutSeconds && q.TokenBudget <= project.TokenBudget &&
		// Setup runs the branch's code with the project's hosts and files, and fills its cache.
		(q.Branch == knownBranch(project) || q.Branch == protocol.DetachedHead && project.Branch == "")
}

// applyStanding approves the Quest in the name of the person who set the
// project's standing approval, if that covers it and today's budget has room.
func (a *App) applyStanding(tx *store.Tx, q *store.Quest) error {
	c := a.catalog.Load()
	project, err := c.liveProject(q.Project)
	if err != nil || project.Standing == nil || !c.withinStanding(project, q) {
		return err
	}
	spent, err := a.standingSpent(tx.Reader, project.ID)
	if err != nil {
		return err
	}
	tokens := standingShare(project, q, project.Standing.DailyTokens-spent)
	if tokens == 0 {
		return nil
	}
	approval, err := c.approvalFor(q, store.Grant{StandingTokens: tokens, Schedule: store.Schedule{ExpiresAt: a.today().AddDate(0, 0, 1).UTC()}})
	if err != nil {
		return err
	}
	return a.grant(tx, q, protocol.Actor{Name: project.Standing.GrantedBy.Name, Channel: channelStanding}, approval)
}

// standingShare is what a Quest gets of the tokens that are left today, or 0.
// One with no budget of its own makes do with less than the project's, but not
// with a remnant, on which it would only spend and then fail.
func standingShare(project *store.Project, q *store.Quest, left int64) int64 {
	least := cmp.Or(q.TokenBudget, min(project.TokenBudget, (project.Standing.DailyTokens+3)/4))
	if left < least {
		return 0
	}
	return min(left, cmp.Or(q.TokenBudget, project.TokenBudget))
}

// standingSpent counts what today's standing approvals have used, and in full
// what the unfinished ones may still use.
func (a *App) standingSpent(r store.Reader, projectID int64) (spent int64, err error) {
	ids, err := r.StandingSince(projectID, a.today())
	if err != nil {
		return 0, err
	}
	err = visitQuests(r, ids, func(q *store.Quest) error {
		approval := q.Approvals[0]
		switch attempts := attemptsOf(q, approval); {
		case len(attempts) > 0 && !attempts[0].Active():
			spent += attempts[0].Usage.TotalTokens
		case len(attempts) > 0 || approval.Ended == "":
			spent += approval.StandingTokens
		}
		return nil
	})
	return spent, err
}

// retryStanding offers the budget that finished attempts left unused to the
// Quests that were proposed today, under the rule, and found no room.
func (a *App) retryStanding() error {
	c := a.catalog.Load()
	for _, project := range c.projects {
		if project.Standing == nil {
			continue
		}
		since := a.today()
		if project.Standing.GrantedAt.After(since) {
			since = project.Standing.GrantedAt
		}
		filter := store.QuestFilter{ProjectID: project.ID, Statuses: []string{StatusAwaitingApproval}, RiskLevel: "low", UpdatedSince: since}
		if spent, err := a.standingSpent(a.db.Reader, project.ID); err != nil {
			return err
		} else if spent >= project.Standing.DailyTokens {
			continue
		}
		err := eachQuest(a.db.Reader, filter, func(q *store.Quest) error {
			if !c.withinStanding(project, q) {
				return nil
			}
			return a.changeQuest(q.ID, a.applyStanding)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
