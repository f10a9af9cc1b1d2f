package app

import (
	"context"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// CreateDemo adds a sample project, and a Quest that the scripted model can do
// there with no key. Like any other, it awaits approval.
func (a *App) CreateDemo(ctx context.Context, by Caller) (*Quest, error) {
	demo, err := runJob(ctx, a, protocol.Sample, struct{}{}, nil)
	if err != nil {
		return nil, err
	}
	project, err := a.AddProject(ctx, by, NewProject{Path: demo.Path})
	if err != nil {
		return nil, err
	}
	brief := demo.Brief
	return a.createQuest(ctx, NewQuest{project.Slug, QuestChange{
		Title: &brief.Title, Goal: &brief.Goal, AcceptanceCriteria: brief.AcceptanceCriteria, Constraints: brief.Constraints,
		Verification: brief.Verification, RiskLevel: &brief.RiskLevel, RequiresWrite: &brief.RequiresWrite,
		Checks: demo.Checks, Model: new(protocol.DemoModel),
	}}, "", proposal{origin: store.Origin{Actor: by.Actor, Kind: "demo"}})
}
