package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const (
	defaultTimeoutSeconds = 30 * 60
	defaultTokenBudget    = 5_000_000
)

// ProjectChange holds the fields of a project to set. Absent ones stay.
type ProjectChange struct {
	Name                *string           `json:"name,omitzero"`
	Branch              *string           `json:"branch,omitzero" doc:"Empty follows the branch that is checked out."`
	Harness             *string           `json:"harness,omitzero"`
	Setup               []string          `json:"setup,omitzero"`
	Checks              []string          `json:"checks,omitzero"`
	Copy                []string          `json:"copy,omitzero"`
	Network             []string          `json:"network,omitzero"`
	ReadPaths           []string          `json:"read_paths,omitzero"`
	Env                 map[string]string `json:"env,omitzero"`
	TimeoutSeconds      *int              `json:"timeout_seconds,omitzero"`
	TokenBudget         *int64            `json:"token_budget,omitzero"`
	StandingDailyTokens *int64            `json:"standing_daily_tokens,omitzero" minimum:"0" doc:"Approves read-only, low-risk Quests in advance, up to this many tokens a day. 0 ends that."`
}

// NewProject is a repository to add.
type NewProject struct {
	Path string `json:"path"`
	Slug string `json:"slug,omitempty"`
	ProjectChange
}

// Projects lists the projects, oldest first.
func (a *App) Projects() []*store.Project {
	return slices.DeleteFunc(slices.Clone(a.catalog.Load().projects), func(p *store.Project) bool { return p.Removed })
}

// Project returns one project.
func (a *App) Project(slug string) (*store.Project, error) { return a.catalog.Load().liveProject(slug) }

// InspectRepository describes a folder, and suggests its setup and checks.
func (a *App) InspectRepository(ctx context.Context, path string) (protocol.Inspection, error) {
	return a.inspect(ctx, protocol.InspectRequest{Path: path, Uncommitted: true, Suggest: true})
}

func (a *App) inspect(ctx context.Context, request protocol.InspectRequest) (protocol.Inspection, error) {
	path, err := absolute(request.Path)
	if err != nil {
		return protocol.Inspection{}, invalid("path: %q %s.", request.Path, err)
	}
	request.Path = path
	found, err := runJob(ctx, a, protocol.Inspect, request, nil)
	return found, refusal(Invalid, err)
}

// AddProject adds a repository. One that was removed comes back with its history.
func (a *App) AddProject(ctx context.Context, by Caller, request NewProject) (*store.Project, error) {
	var branch string
	assign(&branch, request.Branch)
	found, err := a.inspect(ctx, protocol.InspectRequest{Path: request.Path, Branch: branch})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(found.Root, found.Subdir)
	project := &store.Project{
		Slug: request.Slug, Name: filepath.Base(path), Path: path, Root: found.Root, Subdir: found.Subdir, GitDir: found.GitDir,
		Harness: a.Presets[0].Harness, CreatedAt: a.now(),
	}
	return project, a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		if err := c.placeProject(project); err != nil {
			return err
		}
		return a.saveProject(tx, c, by, "project.added", project, request.ProjectChange)
	})
}

var notSlug = regexp.MustCompile(`[^\pL\pN]+`)

// placeProject gives a new project its slug, or the place of its removed self.
func (c *catalog) placeProject(project *store.Project) error {
	for _, other := range c.projects {
		if other.Path == project.Path && !other.Removed {
			return refuse(Conflict, "exists", "%s is already the project %q.", project.Path, other.Slug)
		}
	}
	for _, other := range c.projects {
		if other.Path == project.Path && cmp.Or(project.Slug, other.Slug) == other.Slug {
			project.ID, project.Slug = other.ID, other.Slug
			return nil
		}
	}
	taken := func() bool { _, err := c.project(project.Slug); return err == nil }
	if project.Slug == "" {
		stem := cmp.Or(strings.Trim(notSlug.ReplaceAllString(shorten(strings.ToLower(project.Name), 50), "-"), "-"), "project")
		project.Slug = stem
		for n := 2; taken(); n++ {
			project.Slug = fmt.Sprintf("%s-%d", stem, n)
		}
	} else if taken() {
		return refuse(Conflict, "exists", "The slug %q belongs to another project, present or removed.", project.Slug).fix("Choose another slug.")
	}
	return checkName("slug", project.Slug)
}

// ChangeProject voids each approval that has not started and that the change affects.
func (a *App) ChangeProject(by Caller, slug string, change ProjectChange) (*store.Project, error) {
	var project store.Project
	return &project, a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		stored, err := c.liveProject(slug)
		if err != nil {
			return err
		}
		project = *stored
		return a.saveProject(tx, c, by, "project.changed", &project, change)
	})
}

func (a *App) saveProject(tx *store.Tx, c *catalog, by Caller, what string, p *store.Project, change ProjectChange) error {
	assign(&p.Name, change.Name)
	assign(&p.Branch, change.Branch)
	assign(&p.Harness, change.Harness)
	assignList(&p.Setup, change.Setup)
	assignList(&p.Checks, change.Checks)
	assignList(&p.Copy, change.Copy)
	assignList(&p.Network, change.Network)
	assign(&p.TimeoutSeconds, change.TimeoutSeconds)
	assign(&p.TokenBudget, change.TokenBudget)
	if change.Env != nil {
		p.Env = change.Env
	}
	if daily := change.StandingDailyTokens; daily != nil {
		if p.Standing = nil; *daily > 0 {
			p.Standing = &store.Standing{DailyTokens: *daily, GrantedBy: by.Actor, GrantedAt: a.now()}
		}
	}
	err := firstError(
		cleanLine("name", &p.Name, protocol.MaxTitleRunes), checkWord("branch", p.Branch), c.checkChoice(store.Choice{Harness: p.Harness}),
		cleanList("setup", &p.Setup, nil), cleanList("checks", &p.Checks, nil), cleanList("copy", &p.Copy, tidyLocalPath),
		cleanList("network", &p.Network, tidyHost), checkVariables("env", p.Env), checkLimits(p.TimeoutSeconds, p.TokenBudget),
	)
	if err == nil && change.ReadPaths != nil {
		p.ReadPaths = change.ReadPaths
		err = cleanList("read_paths", &p.ReadPaths, a.tidyReadPath)
	}
	if err != nil {
		return err
	}
	p.Name = cmp.Or(p.Name, p.Slug)
	p.TimeoutSeconds, p.TokenBudget = cmp.Or(p.TimeoutSeconds, defaultTimeoutSeconds), cmp.Or(p.TokenBudget, defaultTokenBudget)
	return a.recordProject(tx, by.Actor, what, p)
}

func (a *App) recordProject(tx *store.Tx, by protocol.Actor, what string, p *store.Project) error {
	if err := tx.SaveProject(p); err != nil {
		return err
	}
	return a.record(tx, store.Entry{Type: what, Title: p.Name, Project: p.Slug, Actor: by}, p)
}

func (a *App) tidyReadPath(path string) (string, error) {
	path, err := absolute(path)
	if err != nil {
		return "", err
	}
	userHome, _ := os.UserHomeDir()
	switch target := resolved(path); {
	case !protocol.Exists(target):
		return "", errors.New("does not exist")
	case protocol.Within(target, resolved(a.Home.Path())):
		return "", errors.New("is in KAIWU's data folder, which no sandbox may see")
	case protocol.Within(resolved(userHome), target):
		return "", errors.New("holds your whole home folder; name the folders that the project needs")
	}
	return path, nil
}

// RemoveProject cancels a project's open Quests and frees its cache. Its
// history stays, and its repository is not touched.
func (a *App) RemoveProject(ctx context.Context, by Caller, slug string) error {
	var project store.Project
	err := a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		stored, err := c.liveProject(slug)
		if err != nil {
			return err
		}
		project = *stored
		project.Removed, project.Standing = true, nil
		if err := a.cancelOpenQuests(tx, by, project.ID); err != nil {
			return err
		}
		if err := tx.SaveProject(&project); err != nil {
			return err
		}
		return a.record(tx, store.Entry{Type: "project.removed", Title: project.Name, Project: slug, Actor: by.Actor}, nil)
	})
	if err == nil {
		a.warn("freeing a project's cache", a.discard(ctx, protocol.DiscardRequest{ProjectID: project.ID}))
	}
	return err
}

// ClearCache frees a project's dependency cache and its spare clone.
func (a *App) ClearCache(ctx context.Context, slug string) error {
	project, err := a.Project(slug)
	if err != nil {
		return err
	}
	busy, err := a.db.QuestIDs(store.QuestFilter{ProjectID: project.ID, Statuses: []string{StatusQueued, StatusRunning}})
	if err != nil {
		return err
	} else if len(busy) > 0 {
		return errProjectBusy(busy[0])
	}
	return a.discard(ctx, protocol.DiscardRequest{ProjectID: project.ID})
}

func errProjectBusy(questID int64) error {
	return refuse(Conflict, "wrong_state", "Quest %d of this project is under way.", questID).fix("Wait for it, or cancel it.")
}

func (a *App) discard(ctx context.Context, request protocol.DiscardRequest) error {
	_, err := runJob(ctx, a, protocol.Discard, request, nil)
	return err
}

// ProjectOf returns the innermost project that holds a file, or nil.
func (a *App) ProjectOf(file string) (innermost *store.Project, err error) {
	path, err := absolute(file)
	if err != nil {
		return nil, invalid("path: %q %s.", file, err)
	}
	path = resolved(path)
	for _, project := range a.Projects() {
		if protocol.Within(path, project.Path) && (innermost == nil || len(project.Path) > len(innermost.Path)) {
			innermost = project
		}
	}
	return innermost, nil
}

// branchFor returns the branch that a new Quest of the project takes.
func (a *App) branchFor(ctx context.Context, project *store.Project) (string, error) {
	if branch := knownBranch(project); branch != "" {
		return branch, nil
	}
	found, err := a.inspect(ctx, protocol.InspectRequest{Path: project.Path})
	return found.Branch, err
}

// knownBranch is the project's branch, or empty if only git can tell.
func knownBranch(project *store.Project) string {
	if project.Branch != "" {
		return project.Branch
	}
	// HEAD is a line of text, and reading it spares each new Quest a process.
	head, _ := os.ReadFile(filepath.Join(project.GitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); ok && branch != ".invalid" {
		return branch
	}
	return ""
}
