package cmd

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/store"
)

// statusesFor offers each verb the Quests that it can act on.
func statusesFor(verb string) []string {
	return map[string][]string{
		"approve":  {app.StatusAwaitingApproval},
		"withdraw": {app.StatusApproved},
		"accept":   {app.StatusAwaitingConfirmation},
		"retry":    {app.StatusAwaitingConfirmation, app.StatusFailed, app.StatusRejected, app.StatusCancelled},
		"reject":   {app.StatusDraft, app.StatusAwaitingApproval, app.StatusAwaitingConfirmation, app.StatusFailed},
		"cancel":   {app.StatusDraft, app.StatusAwaitingApproval, app.StatusApproved, app.StatusQueued, app.StatusRunning, app.StatusFailed},
	}[verb]
}

func completeOperands(operands []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		if len(operands) == 0 || len(args) >= len(operands) && !strings.HasSuffix(command.Use, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeKind(strings.Trim(operands[min(len(args), len(operands)-1)], "[]."))(command, args, word)
	}
}

// completeFlags completes each flag as the operand of the same kind, such as "project": "PROJECT".
func completeFlags(command *cobra.Command, kinds map[string]string) {
	for name, kind := range kinds {
		_ = command.RegisterFlagCompletionFunc(name, completeKind(kind))
	}
}

func completeWords(command *cobra.Command, flag string, words ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func completeKind(kind string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		switch kind {
		case "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case "PATH":
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		s, err := newSession(command)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return candidates(s, kind, command.Name()), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func candidates(s *session, kind, verb string) (words []string) {
	// Pressing Tab makes no data folder.
	if _, err := os.Stat(s.options.Home.Database()); err != nil {
		for _, preset := range s.options.Presets {
			if kind == "HARNESS" {
				words = append(words, preset.Harness)
			}
		}
		return words
	}
	switch kind {
	case "ID", "ANY_ID":
		query := map[string]any{"sort": "updated", "limit": 200}
		if kind == "ID" {
			query["status"] = strings.Join(statusesFor(verb), ",")
		}
		return describeEach(s, withQuery("/v1/quests", query), func(q store.Summary) (any, string) { return q.ID, q.Title })
	case "PROJECT":
		return describeEach(s, "/v1/projects", func(p store.Project) (any, string) { return p.Slug, p.Path })
	case "HARNESS":
		return describeEach(s, "/v1/harnesses", func(h app.Harness) (any, string) { return h.Name, h.Label })
	case "TOKEN":
		return describeEach(s, "/v1/tokens", func(t store.Token) (any, string) { return t.Name, t.Scope })
	}
	return nil
}

func describeEach[T any](s *session, path string, describe func(T) (any, string)) (words []string) {
	list, _ := get[api.List[T]](s, path)
	for _, item := range list.Items {
		word, description := describe(item)
		words = append(words, cobra.CompletionWithDesc(fmt.Sprint(word), console.Flat(description)))
	}
	return words
}
