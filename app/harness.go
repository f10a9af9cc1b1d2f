package app

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const driverACP = "acp"

// A harness's name is part of file names, also where case is not told apart.
var harnessNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// Harness is a harness with its state on this machine.
type Harness struct {
	Name          string            `json:"name"`
	Label         string            `json:"label"`
	Driver        string            `json:"driver"`
	Preset        bool              `json:"preset"`
	PinnedVersion string            `json:"pinned_version,omitempty"`
	Model         string            `json:"model,omitempty"`
	BaseURL       string            `json:"base_url,omitempty"`
	Wire          string            `json:"wire,omitempty"`
	Command       []string          `json:"command,omitempty"`
	Env           map[string]string `json:"env,omitempty"`
	Inbox         string            `json:"inbox"`
	Outbox        string            `json:"outbox"`
	Runtime       *protocol.Runtime `json:"runtime,omitzero" doc:"Absent for an outside bridge, as is key."`
	Key           *KeyState         `json:"key,omitzero"`
	RejectedLines int               `json:"rejected_lines"`
	SyncError     string            `json:"sync_error,omitempty"`
}

// HarnessChange holds the fields to set. An empty one restores a preset's own.
type HarnessChange struct {
	BaseURL *string           `json:"base_url,omitzero"`
	Model   *string           `json:"model,omitzero"`
	Command []string          `json:"command,omitzero" doc:"Your own install, or the command of an ACP agent."`
	Wire    *string           `json:"wire,omitzero" enum:"chat,responses,anthropic,gemini" doc:"For an added ACP agent."`
	Env     map[string]string `json:"env,omitzero" doc:"For an added ACP agent. Values may hold ${KAIWU_MODEL_URL}, ${KAIWU_MODEL_KEY} and ${KAIWU_MODEL}."`
	Inbox   *string           `json:"inbox,omitzero" doc:"For an outside bridge."`
	Outbox  *string           `json:"outbox,omitzero" doc:"For an outside bridge."`
}

// NewHarness is an outside bridge or an ACP agent to add.
type NewHarness struct {
	Name   string `json:"name"`
	Driver string `json:"driver" enum:"jsonl,acp"`
	HarnessChange
}

// Harnesses lists the presets, then the added harnesses.
func (a *App) Harnesses(ctx context.Context) ([]*Harness, error) {
	return a.describeHarnesses(ctx, a.catalog.Load().harnesses)
}

// Harness returns one harness.
func (a *App) Harness(ctx context.Context, name string) (*Harness, error) {
	h, err := a.catalog.Load().harness(name)
	if err != nil {
		return nil, err
	}
	views, err := a.describeHarnesses(ctx, []*harness{h})
	if err != nil {
		return nil, err
	}
	return views[0], nil
}

func (a *App) describeHarnesses(ctx context.Context, harnesses []*harness) ([]*Harness, error) {
	var views, sandboxed []*Harness
	var targets []protocol.Target
	var keys sync.WaitGroup
	defer keys.Wait()
	for _, h := range harnesses {
		rejected, err := a.db.CountRejected(h.Harness)
		if err != nil {
			return nil, err
		}
		view := &Harness{
			Name: h.Harness, Label: h.Label, Driver: h.Driver, Preset: h.preset, PinnedVersion: h.Version, Model: h.Model,
			BaseURL: h.BaseURL, Wire: h.Wire, Command: h.Command, Env: h.Env, Inbox: h.inbox, Outbox: a.outbox(h.Target),
			RejectedLines: rejected, SyncError: a.inboxReader(h.Harness).lastError(),
		}
		if views = append(views, view); !h.outside() {
			sandboxed, targets = append(sandboxed, view), append(targets, h.Target)
			keys.Go(func() { _, state := a.findKey(h); view.Key = &state })
		}
	}
	if len(targets) == 0 {
		return views, nil
	}
	runtimes, err := runJob(ctx, a, protocol.Survey, targets, nil)
	for i := range runtimes {
		sandboxed[i].Runtime = &runtimes[i]
	}
	return views, err
}

func (a *App) outbox(target protocol.Target) string {
	return cmp.Or(target.Outbox, a.Home.Outbox(target.Harness))
}

// AddHarness adds an outside bridge or an ACP agent.
func (a *App) AddHarness(ctx context.Context, by Caller, request NewHarness) (*Harness, error) {
	if err := checkName("name", request.Name); err != nil {
		return nil, err
	}
	if !harnessNamePattern.MatchString(request.Name) || request.Name == system.Name {
		return nil, invalid("name: %q must be lower-case ASCII, and not %q.", request.Name, system.Name)
	}
	return a.changeHarness(ctx, by, "harness.added", request.Name, request.HarnessChange, func(c *catalog) (store.Harness, error) {
		if _, err := c.harness(request.Name); err == nil {
			return store.Harness{}, refuse(Conflict, "exists", "A harness named %q exists.", request.Name).fix("Choose another name.")
		}
		return store.Harness{Target: protocol.Target{Harness: request.Name, Driver: request.Driver}}, nil
	})
}

// ChangeHarness voids each approval that has not started and that the change affects.
func (a *App) ChangeHarness(ctx context.Context, by Caller, name string, change HarnessChange) (*Harness, error) {
	return a.changeHarness(ctx, by, "harness.changed", name, change, func(c *catalog) (store.Harness, error) {
		h, err := c.harness(name)
		if err != nil {
			return store.Harness{}, err
		}
		return h.stored, nil
	})
}

func (a *App) changeHarness(ctx context.Context, by Caller, what, name string, change HarnessChange, find func(*catalog) (store.Harness, error)) (*Harness, error) {
	err := a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		h, err := find(c)
		if err != nil {
			return err
		}
		assign(&h.BaseURL, change.BaseURL)
		assign(&h.Model, change.Model)
		assignList(&h.Command, change.Command)
		assign(&h.Wire, change.Wire)
		assign(&h.Inbox, change.Inbox)
		assign(&h.Outbox, change.Outbox)
		if change.Env != nil {
			h.Env = change.Env
		}
		if h.Driver == protocol.DriverJSONL {
			err = a.checkOutside(c, &h)
		} else {
			err = checkSandboxed(&h)
		}
		if err := firstError(checkWord("model", h.Model), err); err != nil {
			return err
		}
		if err := tx.SaveHarness(h); err != nil {
			return err
		}
		return a.record(tx, store.Entry{Type: what, Title: name, Harness: name, Actor: by.Actor}, h)
	})
	if err != nil {
		return nil, err
	}
	a.watchInboxes()
	return a.Harness(ctx, name)
}

func checkSandboxed(h *store.Harness) error {
	h.BaseURL = strings.TrimRight(strings.TrimSpace(h.BaseURL), "/")
	base, err := url.Parse(h.BaseURL)
	switch {
	case h.BaseURL != "" && (err != nil || !slices.Contains([]string{"http", "https"}, base.Scheme) || base.Host == ""):
		return invalid("base_url: it must be a URL such as https://api.deepseek.com.")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return invalid("base_url: it must hold no password, query or fragment.").fix("Store the key with `kaiwu key set %s`.", h.Harness)
	case h.Inbox != "" || h.Outbox != "":
		return invalid("inbox and outbox are only for the jsonl driver.")
	case h.Driver != driverACP && (h.Wire != "" || len(h.Env) > 0):
		return invalid("wire and env are only for an ACP agent that you added.")
	case h.Driver == driverACP && (len(h.Command) == 0 || h.Wire == "" || h.BaseURL == "" || h.Model == ""):
		return invalid("An ACP agent needs command, wire, base_url and model.")
	case len(h.Command) > 0 && (h.Command[0] == "" || strings.Contains(h.Command[0], "/") && !filepath.IsAbs(h.Command[0])):
		return invalid("command: %q must be an absolute path, or a name on the PATH.", h.Command[0])
	}
	// Only a copy is cleaned: an empty argument, or a space around one, means something.
	return firstError(checkVariables("env", h.Env), cleanList("command", new(h.Command), nil))
}

// ownParts of the data folder are no place for an outside bridge's files.
var ownParts = append([]string{"kaiwu.db", "work", "cache", protocol.ScratchFolder}, recordParts...)

func (a *App) checkOutside(c *catalog, h *store.Harness) error {
	if h.BaseURL != "" || h.Wire != "" || len(h.Command) > 0 || len(h.Env) > 0 {
		return invalid("An outside bridge takes inbox, outbox and model, and chooses the rest itself.")
	}
	if h.Inbox == "" || h.Outbox == "" || filepath.Clean(h.Inbox) == filepath.Clean(h.Outbox) {
		return invalid("An outside bridge needs a file as its inbox, and a folder as its outbox.")
	}
	home := protocol.Home(resolved(a.Home.Path()))
	for field, path := range map[string]*string{"inbox": &h.Inbox, "outbox": &h.Outbox} {
		clean, err := absolute(*path)
		if err != nil {
			return invalid("%s: %q %s.", field, *path, err)
		}
		*path = clean
		target := resolved(clean)
		isOwn := func(part string) bool { return protocol.Within(target, home.Path(part)) }
		if slices.ContainsFunc(ownParts, isOwn) || protocol.Within(home.Path(), target) {
			return invalid("%s: %s overlaps the folders of KAIWU's own bridge.", field, clean)
		}
	}
	if info, err := os.Stat(h.Inbox); err == nil && !info.Mode().IsRegular() {
		return invalid("inbox: %s is not a file.", h.Inbox)
	}
	for _, other := range c.harnesses {
		if other.Harness != h.Harness && resolved(other.inbox) == resolved(h.Inbox) {
			return invalid("inbox: %s is already the Inbox of %s.", h.Inbox, other.Harness)
		}
		// An envelope names no harness, so either bridge would run the other's Quests.
		if other.Harness != h.Harness && other.Outbox != "" && resolved(other.Outbox) == resolved(h.Outbox) {
			return invalid("outbox: %s is already the Outbox of %s.", h.Outbox, other.Harness)
		}
	}
	if err := firstError(os.MkdirAll(h.Outbox, 0o700), os.MkdirAll(filepath.Dir(h.Inbox), 0o700)); err != nil {
		return invalid("The folders cannot be made: %s.", err)
	}
	return nil
}

// RemoveHarness forgets an added harness. Its history stays.
func (a *App) RemoveHarness(by Caller, name string) error {
	return a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		h, err := c.harness(name)
		if err != nil {
			return err
		}
		if h.preset {
			return invalid("%s is built in, and cannot be removed.", name)
		}
		if err := checkHarnessUnused(tx.Reader, c, name); err != nil {
			return err
		}
		if err := tx.DeleteHarness(name); err != nil {
			return err
		}
		return a.record(tx, store.Entry{Type: "harness.removed", Title: name, Harness: name, Actor: by.Actor}, nil)
	})
}

func checkHarnessUnused(r store.Reader, c *catalog, name string) error {
	for _, project := range c.projects {
		if project.Harness == name && !project.Removed {
			return refuse(Conflict, "in_use", "%s is the harness of the project %q.", name, project.Slug).fix("Give the project another harness first.")
		}
	}
	return eachQuest(r, store.QuestFilter{Statuses: []string{StatusQueued, StatusRunning}}, func(q *store.Quest) error {
		if slices.ContainsFunc(q.Attempts, func(at *store.Attempt) bool { return at.Harness == name && at.Active() }) {
			return refuse(Conflict, "in_use", "Quest %d is under way on %s.", q.ID, name).fix("Wait for it, or cancel it.")
		}
		return nil
	})
}
