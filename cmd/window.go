package cmd

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kaiwu/app"
	"kaiwu/cmd/descriptors"
	"kaiwu/cmd/host"
	"kaiwu/cmd/loginshell"
	"kaiwu/cmd/window"
	"kaiwu/frontend"
)

// addWindow makes `kaiwu` with no command, or with a link, open the window.
func addWindow(root *cobra.Command) {
	root.Use, root.RunE = "kaiwu [kaiwu://quest/ID]", openWindow
	root.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 || (len(args) == 1 && strings.Contains(args[0], ":")) {
			return nil
		}
		return unknownCommand(command, args[0])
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
	return window.Run(command.Context(), options.Home, questID, linkOpener(options), func() host.Config {
		// A terminal's environment is the user's already, and may hold more.
		if !term.IsTerminal(int(os.Stderr.Fd())) {
			options.ShellEnvironment = loginshell.Start()
		}
		return host.Config{App: options, Assets: frontend.Assets()}
	})
}

// linkOpener does not use Wails, which silently drops a link with a bracket or a tilde.
func linkOpener(options app.Options) func(url string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	return func(url string) error {
		descriptors.Withhold()
		if err := launchDetached(&session{options: options}, opener, url); err != nil {
			return fmt.Errorf("%s did not open the link: %w", opener, err)
		}
		return nil
	}
}
