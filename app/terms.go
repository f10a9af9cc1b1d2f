package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// covered is all that a digest covers.
type covered struct {
	QuestID int64 `json:"quest_id"`
	protocol.Brief
	protocol.Terms
}

// resolve returns the terms on which the Quest would run now, and their digest.
func (c *catalog) resolve(q *store.Quest) (protocol.Terms, string, error) {
	project, err := c.project(q.Project)
	if err != nil {
		return protocol.Terms{}, "", err
	}
	terms := protocol.Terms{
		Repository: repositoryOf(project, q),
		Setup:      project.Setup, Checks: q.Checks, Copy: project.Copy, ReadPaths: project.ReadPaths, Env: project.Env,
		Network:        slices.Compact(slices.Sorted(slices.Values(slices.Concat(project.Network, q.Network)))),
		TimeoutSeconds: cmp.Or(q.TimeoutSeconds, project.TimeoutSeconds),
		TokenBudget:    cmp.Or(q.TokenBudget, project.TokenBudget),
		DependsOn:      q.DependsOn,
	}
	for _, choice := range choices(&q.Spec) {
		// A Quest whose harness was removed can still be read, though not approved.
		target := protocol.Target{Harness: choice.Harness}
		if h, err := c.harness(choice.Harness); err == nil {
			target = h.Target
		}
		if target.Model = cmp.Or(choice.Model, target.Model); target.Model == protocol.DemoModel {
			target.BaseURL = protocol.DemoURL
		}
		terms.Targets = append(terms.Targets, target)
	}
	encoded, err := store.Encode(covered{q.ID, q.Brief, terms})
	return terms, protocol.Hash(encoded), err
}

func repositoryOf(project *store.Project, q *store.Quest) protocol.Repository {
	return protocol.Repository{Root: project.Root, Subdir: project.Subdir, Branch: q.Branch, Uncommitted: q.Uncommitted}
}

// changedFields names the JSON members in which two values differ.
func changedFields[T any](before, after T) ([]string, error) {
	var members [2]map[string]jsontext.Value
	for i, value := range []T{before, after} {
		encoded, err := store.Encode(value)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(encoded, &members[i]); err != nil {
			return nil, err
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(members[0])), maps.Keys(members[1]))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return bytes.Equal(members[0][name], members[1][name]) }), nil
}

// changedSince names the terms that differ from the Quest's last approval.
func changedSince(q *store.Quest, terms protocol.Terms) ([]string, error) {
	if len(q.Approvals) == 0 {
		return nil, nil
	}
	last := q.Approvals[len(q.Approvals)-1]
	return changedFields(covered{q.ID, last.Brief, last.Terms}, covered{q.ID, q.Brief, terms})
}

// Card is what a person reads before approving.
type Card struct {
	QuestID    int64                `json:"quest_id"`
	Digest     string               `json:"digest"`
	Brief      protocol.Brief       `json:"brief"`
	Terms      protocol.Terms       `json:"terms"`
	Previous   *store.Approval      `json:"previous,omitzero" doc:"The last approval."`
	Changed    []string             `json:"changed" doc:"The members of brief and terms that differ from it."`
	Repository *protocol.Inspection `json:"repository,omitzero"`
	Problem    *protocol.Problem    `json:"problem,omitzero" doc:"Why it cannot be approved now."`
	Warnings   []Warning            `json:"warnings"`
}

// Warning is something that a person should know before approving.
type Warning struct {
	Code    string `json:"code" enum:"outside_bridge,uncommitted_left_out,not_installed,key_missing"`
	Message string `json:"message"`
	Harness string `json:"harness,omitempty"`
}

// Card describes an approval of the Quest, or of a retry with this amendment.
func (a *App) Card(ctx context.Context, id int64, amendment Amendment) (*Card, error) {
	q, err := loadQuest(a.db.Reader, id)
	if err != nil {
		return nil, err
	}
	c := a.catalog.Load()
	card := &Card{QuestID: id, Brief: q.Brief}
	amendment.applyTo(&q.Spec)
	fault := c.cleanSpec(&q.Spec)
	if card.Terms, card.Digest, err = c.resolve(q); err != nil {
		return nil, err
	}
	if card.Changed, err = changedSince(q, card.Terms); err != nil {
		return nil, err
	}
	if len(q.Approvals) > 0 {
		card.Previous = q.Approvals[len(q.Approvals)-1]
	}
	found, err := a.inspectRepository(ctx, card.Terms.Repository, true)
	if err == nil {
		card.Repository = &found
	}
	_, removed := c.liveProject(q.Project)
	if fault = firstError(removed, fault, err); fault != nil {
		card.Problem = &Explain(fault).Problem
	}
	card.Warnings, err = a.warnings(ctx, c, card)
	return card, err
}

func (a *App) inspectRepository(ctx context.Context, repository protocol.Repository, uncommitted bool) (protocol.Inspection, error) {
	found, err := a.inspect(ctx, protocol.InspectRequest{
		Path: filepath.Join(repository.Root, repository.Subdir), Branch: repository.Branch, Uncommitted: uncommitted,
	})
	if err == nil && found.Root != repository.Root {
		err = refuse(Conflict, "repository_moved", "%s is no longer the top of its own repository.", repository.Root).fix("Remove the project and add it again.")
	}
	if refused, ok := errors.AsType[*Error](err); ok {
		if refused.Kind = Conflict; refused.Code == "not_a_repository" {
			refused.Remedy = "Put the repository back, or remove the project and add it from its new place."
		}
	}
	return found, err
}

func (a *App) warnings(ctx context.Context, c *catalog, card *Card) ([]Warning, error) {
	var warnings []Warning
	if found := card.Repository; found != nil && found.UncommittedCount > 0 && card.Terms.Repository.Uncommitted == nil {
		message := fmt.Sprintf("Uncommitted work in %d file(s) will be left out.", found.UncommittedCount)
		warnings = append(warnings, Warning{Code: "uncommitted_left_out", Message: message})
	}
	used := slices.DeleteFunc(slices.Clone(c.harnesses), func(h *harness) bool {
		return !slices.ContainsFunc(card.Terms.Targets, func(t protocol.Target) bool { return t.Harness == h.Harness })
	})
	states, err := a.describeHarnesses(ctx, used)
	for _, h := range states {
		needsKey := slices.ContainsFunc(card.Terms.Targets, func(t protocol.Target) bool { return t.Harness == h.Name && t.BaseURL != protocol.DemoURL })
		if h.Driver == protocol.DriverJSONL {
			message := h.Name + " is an outside bridge. KAIWU's sandbox, limits and checks do not cover it, and its result is self-reported."
			warnings = append(warnings, Warning{"outside_bridge", message, h.Name})
		}
		if h.Runtime != nil && !h.Runtime.Installed {
			warnings = append(warnings, Warning{"not_installed", fmt.Sprintf("%s is not installed. Run `kaiwu harness install %[1]s`.", h.Name), h.Name})
		}
		if h.Key != nil && h.Key.Problem != nil && needsKey {
			warnings = append(warnings, Warning{"key_missing", h.Key.Problem.Message + " " + h.Key.Problem.Remedy, h.Name})
		}
	}
	return warnings, err
}
