package cmd

import (
	"cmp"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
	"kaiwu/cmd/input"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

func projectCommand() *cobra.Command {
	return noun("project", "Add git repositories, and say how they are set up and checked",
		projectAddCommand(),
		verb("list", "List the projects", listProjects),
		verb("show [PROJECT]", "Show a project's terms", onProject(func(s *session, slug string) error {
			return showing(s, view.Project)(get[store.Project](s, apiPath("/v1/projects/%s", slug)))
		})),
		projectSetCommand(),
		verb("clear-cache [PROJECT]", "Free a project's dependency cache", onProject(func(s *session, slug string) error {
			return s.done(s.act(http.MethodDelete, apiPath("/v1/projects/%s/cache", slug), nil), "Cleared the cache of ", slug, ".")
		})),
		verb("remove PROJECT", "Remove a project; its repository and its history stay", onProject(removeProject)),
	)
}

func onProject(run func(s *session, slug string) error) func(*session, []string) error {
	return func(s *session, args []string) error {
		slug, err := s.project(strings.Join(args, ""))
		if err != nil {
			return err
		}
		return run(s, slug)
	}
}

// project returns the named project or, with no name, the one that holds the current folder.
func (s *session) project(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	found, err := get[api.List[store.Project]](s, apiPath("/v1/projects?path=%s", here))
	if err != nil {
		return "", err
	} else if len(found.Items) == 0 {
		return "", refusal("no_project", "No project holds "+here+".", "Add it with `kaiwu project add .`, or name one of `kaiwu project list`.")
	}
	return found.Items[0].Slug, nil
}

func projectFlag(command *cobra.Command, slug *string, usage string) {
	command.Flags().StringVarP(slug, "project", "p", "", usage)
	completeFlags(command, map[string]string{"project": "PROJECT"})
}

const projectHere = "the project's `SLUG` (default: the one that holds the current folder)"

func projectChangeFlags(command *cobra.Command, change *app.ProjectChange) {
	optionalFlag(command, &change.Name, asText, "name", "the `NAME` to show")
	optionalFlag(command, &change.Branch, asText, "branch", "the `BRANCH` of new Quests (default: the one checked out)")
	optionalFlag(command, &change.Harness, asText, "harness", "the `HARNESS` of new Quests")
	listFlag(command, &change.Setup, asText, "setup", "a `COMMAND` that runs in the sandbox before the agent")
	listFlag(command, &change.Checks, asText, "check", "a `COMMAND` that checks a result")
	listFlag(command, &change.Network, asText, "network", "a `HOST` that the sandbox may reach")
	listFlag(command, &change.Copy, asText, "copy", "an ignored `FILE` to copy in, such as .env")
	listFlag(command, &change.ReadPaths, asPath, "read-path", "a `PATH` of this machine that the sandbox may read")
	envFlag(command, &change.Env, "a variable for the sandbox")
	optionalFlag(command, &change.TimeoutSeconds, asSeconds, "timeout", "an attempt's time limit, a `DURATION` such as 20m")
	optionalFlag(command, &change.TokenBudget, input.ParseCount, "token-budget", "an attempt's limit of `TOKENS`, such as 500k")
	optionalFlag(command, &change.StandingDailyTokens, input.ParseCount, "standing-daily-tokens",
		"approve read-only, low-risk Quests in advance, up to these `TOKENS` a day; 0 ends that")
	completeFlags(command, map[string]string{"harness": "HARNESS"})
}

func projectAddCommand() *cobra.Command {
	var request app.NewProject
	var suggested *bool
	command := verb("add PATH", "Add a git repository, or a folder in one", func(s *session, args []string) (err error) {
		if request.Path, err = asPath(args[0]); err != nil {
			return err
		}
		if err := s.requireOperate(); err != nil {
			return err
		}
		if suggested == nil || *suggested {
			if err := offerSuggestion(s, &request, suggested != nil); err != nil {
				return err
			}
		}
		if err := confirmStanding(s, request.ProjectChange); err != nil {
			return err
		}
		return showing(s, func(p *console.Printer, project *store.Project) {
			view.Project(p, project)
			s.hint("Next: kaiwu quest create --project %s", project.Slug)
		})(send[store.Project](s, http.MethodPost, "/v1/projects", request))
	})
	command.Flags().StringVar(&request.Slug, "slug", "", "the `SLUG` that names it in commands (default: from its folder)")
	switchFlag(command, &suggested, "suggested", "take the setup, checks, hosts and variables that its lockfiles suggest, without asking; =false takes none")
	projectChangeFlags(command, &request.ProjectChange)
	return command
}

// offerSuggestion fills in what no flag gave, if the person agrees.
func offerSuggestion(s *session, request *app.NewProject, agreed bool) error {
	found, err := send[protocol.Inspection](s, http.MethodPost, "/v1/projects/inspect", api.Folder{Path: request.Path})
	if err != nil || found.Suggestion == nil {
		return err
	}
	for _, note := range found.Notes {
		view.Warn(s.note.Printer, note.Message)
	}
	merged, fills := *found.Suggestion, false
	for field, given := range map[*[]string][]string{&merged.Setup: request.Setup, &merged.Checks: request.Checks, &merged.Network: request.Network} {
		if given != nil {
			*field = given
		} else if len(*field) > 0 {
			fills = true
		}
	}
	if request.Env != nil {
		merged.Env = request.Env
	}
	if sources := strings.Join(merged.Sources, ", "); !fills {
		return nil
	} else if !agreed && !s.attended() {
		s.hint("Setup, checks and hosts can be suggested from %s. They are taken only with --suggested.", sources)
		return nil
	} else if !agreed {
		s.note.Say("From ", sources, ", KAIWU suggests:")
		view.Suggestion(s.note.Printer, &merged)
		if agreed, err = s.note.Confirm(s.ctx, "Use these?"); !agreed {
			return err
		}
	}
	request.Setup, request.Checks, request.Network, request.Env = merged.Setup, merged.Checks, merged.Network, merged.Env
	return nil
}

// confirmStanding asks first, since a standing approval is an approval.
func confirmStanding(s *session, change app.ProjectChange) error {
	if daily := change.StandingDailyTokens; daily != nil && *daily > 0 {
		return s.confirm("Nothing was changed.", "Let read-only, low-risk Quests run in your name without asking, up to ", view.Count(*daily, "token"), " a day?")
	}
	return nil
}

func projectSetCommand() *cobra.Command {
	var change app.ProjectChange
	command := verb("set [PROJECT]", "Change a project's terms", onProject(func(s *session, slug string) error {
		if err := confirmStanding(s, change); err != nil {
			return err
		}
		return showing(s, view.Project)(send[store.Project](s, http.MethodPatch, apiPath("/v1/projects/%s", slug), change))
	}))
	command.Long = command.Short + ". A list that you give replaces the old one, and an empty value clears it."
	command.Example = `  kaiwu project set --setup "npm ci" --check "npm test" --network registry.npmjs.org` + "\n" + `  kaiwu project set shop --network ""`
	projectChangeFlags(command, &change)
	return needingFlags(command)
}

func listProjects(s *session, _ []string) error {
	return showing(s, func(p *console.Printer, list *api.List[store.Project]) {
		if len(list.Items) == 0 {
			s.hint("No projects yet. Add one with `kaiwu project add PATH`.")
			return
		}
		table := console.NewTable("SLUG", "HARNESS", "BRANCH", "PATH")
		for _, project := range list.Items {
			table.Add(project.Slug, project.Harness, cmp.Or(project.Branch, "checked out"), project.Path)
		}
		p.Table(table)
	})(get[api.List[store.Project]](s, "/v1/projects"))
}

func removeProject(s *session, slug string) error {
	path := apiPath("/v1/projects/%s", slug)
	if _, err := get[store.Project](s, path); err != nil {
		return err
	}
	if err := s.confirm("Nothing was removed.", "Remove ", slug, ", and cancel its open Quests?"); err != nil {
		return err
	}
	return s.done(s.act(http.MethodDelete, path, nil), "Removed ", slug, ". Its repository was not touched.")
}
