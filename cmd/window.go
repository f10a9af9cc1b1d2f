package cmd

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kaiwu/cmd/host"
	"kaiwu/cmd/loginshell"
	"kaiwu/cmd/window"
	"kaiwu/frontend"
)

// addWindow makes `kaiwu` with no command, or with a link, open the window.
func addWindow(root *cobra.Command) {
	root.RunE = openWindow
	root.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 || (len(args) == 1 && strings.Contains(args[0], ":")) {
			return nil
		}
		command.SuggestionsMinimumDistance = 2
		if near := command.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return fmt.Errorf("unknown command %q", args[0])
	}
}

func openWindow(command *cobra.Command, args []string) (err error) {
	var questID int64
	if len(args) > 0 {
		if questID, err = window.ParseLink(args[0]); err != nil {
			return err
		}
	}
	if err := window.Check(); err != nil {
		return err
	}
	options, err := appOptions()
	if err != nil {
		return err
	}
	return window.Run(command.Context(), options.Home, questID, func() host.Config {
		// A terminal's environment is the user's already, and may hold more.
		if !term.IsTerminal(int(os.Stderr.Fd())) {
			options.ShellEnvironment = loginshell.Start()
		}
		return host.Config{App: options, Assets: frontend.Assets()}
	})
}
