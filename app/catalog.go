package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// catalog holds the few things that nearly every request needs. It is never
// changed, only replaced while the writer's turn is still held, so a
// transaction always sees the one that matches the database.
type catalog struct {
	settings  store.Settings
	projects  []*store.Project
	harnesses []*harness
	tokens    map[string]store.Token // By hash.
}

// harness is a preset or an added harness, with the user's changes applied.
type harness struct {
	protocol.Preset
	inbox  string
	preset bool
	stored store.Harness
}

func (a *App) loadCatalog(r store.Reader) (*catalog, error) {
	c := &catalog{tokens: map[string]store.Token{}}
	var err error
	if c.settings, err = r.Settings(defaultSettings()); err != nil {
		return nil, err
	}
	if c.projects, err = r.Projects(); err != nil {
		return nil, err
	}
	tokens, err := r.Tokens()
	if err != nil {
		return nil, err
	}
	for _, token := range tokens {
		c.tokens[token.Hash] = token
	}
	stored, err := r.Harnesses()
	c.harnesses = a.mergeHarnesses(stored)
	return c, err
}

func (a *App) mergeHarnesses(stored []store.Harness) []*harness {
	var all []*harness
	for _, preset := range a.Presets {
		own := store.Harness{Target: protocol.Target{Harness: preset.Harness}}
		all = append(all, &harness{Preset: preset, inbox: a.Home.Inbox(preset.Harness), preset: true, stored: own})
	}
	for _, own := range stored {
		i := slices.IndexFunc(all, func(h *harness) bool { return h.Harness == own.Harness })
		if own.Driver == "" {
			if i >= 0 {
				h := all[i]
				h.stored, h.Command = own, own.Command
				h.Model, h.BaseURL = cmp.Or(own.Model, h.Model), cmp.Or(own.BaseURL, h.BaseURL)
			}
			continue
		}
		added := &harness{Preset: protocol.Preset{Target: own.Target, Label: own.Harness}, stored: own}
		added.inbox = cmp.Or(own.Inbox, a.Home.Inbox(own.Harness))
		// A later KAIWU may bring a preset with a name that the user already took.
		if i >= 0 {
			all = slices.Delete(all, i, i+1)
		}
		all = append(all, added)
	}
	return all
}

// changeCatalog runs a transaction that changes projects, harnesses, tokens or
// settings. In it, the approvals that the change no longer matches are voided.
func (a *App) changeCatalog(change func(*store.Tx, *catalog) error) error {
	err := a.db.Write(func(tx *store.Tx) error {
		if err := change(tx, a.catalog.Load()); err != nil {
			return err
		}
		changed, err := a.loadCatalog(tx.Reader)
		if err != nil {
			return err
		}
		tx.AfterCommit(func() { a.catalog.Store(changed) })
		return a.voidOutdated(tx, changed)
	})
	if err == nil {
		a.reschedule()
	}
	return err
}

// project also finds a removed project, whose Quests stay readable.
func (c *catalog) project(slug string) (*store.Project, error) {
	for _, project := range c.projects {
		if project.Slug == slug {
			return project, nil
		}
	}
	return nil, refuse(NotFound, "not_found", "No project has the slug %q.", slug).
		fix("See `kaiwu project list`, or add one with `kaiwu project add PATH`.")
}

func (c *catalog) liveProject(slug string) (*store.Project, error) {
	project, err := c.project(slug)
	if err == nil && project.Removed {
		return nil, refuse(NotFound, "not_found", "The project %q was removed.", slug).fix("Add %s again to bring it back.", project.Path)
	}
	return project, err
}

func (c *catalog) harness(name string) (*harness, error) {
	var names []string
	for _, h := range c.harnesses {
		if h.Harness == name {
			return h, nil
		}
		names = append(names, h.Harness)
	}
	return nil, refuse(NotFound, "not_found", "No harness is named %q.", name).fix("Choose one of %s.", strings.Join(names, ", "))
}

func (c *catalog) hasToken(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.tokens)), func(t store.Token) bool { return t.Name == name })
}

func (h *harness) outside() bool { return h.Driver == protocol.DriverJSONL }
