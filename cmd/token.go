package cmd

import (
	"net/http"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

func tokenCommand() *cobra.Command {
	return noun("token", "Let scripts and editors use the API",
		tokenCreateCommand(),
		verb("list", "List the tokens", listTokens),
		verb("revoke TOKEN", "End a token, by its name", func(s *session, args []string) error {
			return s.done(s.act(http.MethodDelete, apiPath("/v1/tokens/%s", args[0]), nil), "Revoked ", args[0], ".")
		}),
	)
}

func tokenCreateCommand() *cobra.Command {
	var scope string
	command := verb("create NAME", "Create a token, which is shown once", func(s *session, args []string) error {
		may, known := map[app.Scope]string{
			app.ScopeRead:    "read every Quest and result",
			app.ScopePropose: "read everything, and propose Quests",
			app.ScopeOperate: "approve, accept and change everything, in your name",
		}[app.Scope(scope)]
		if !known {
			return wrongUsage("--scope must be read, propose or operate.")
		}
		if err := s.confirm("No token was created.", "Create the token ", args[0], ", whose holder may ", may, "?"); err != nil {
			return err
		}
		return showing(s, func(p *console.Printer, token *app.NewToken) {
			p.Say(token.Secret)
			s.hint("It is shown only this once.")
		})(send[app.NewToken](s, http.MethodPost, "/v1/tokens", api.TokenRequest{Name: args[0], Scope: app.Scope(scope)}))
	})
	command.Flags().StringVar(&scope, "scope", "", "its `SCOPE`: read, propose or operate")
	completeWords(command, "scope", "read", "propose", "operate")
	return command
}

func listTokens(s *session, _ []string) error {
	return showing(s, func(p *console.Printer, list *api.List[store.Token]) {
		if len(list.Items) == 0 {
			s.hint("No tokens. Create one with `kaiwu token create NAME --scope read`.")
			return
		}
		table := console.NewTable("NAME", "SCOPE", "OWNER", "CREATED", "EXPIRES")
		for _, token := range list.Items {
			table.Add(token.Name, token.Scope, token.Owner, view.Moment(token.CreatedAt), view.Moment(token.ExpiresAt))
		}
		p.Table(table)
	})(get[api.List[store.Token]](s, "/v1/tokens"))
}
