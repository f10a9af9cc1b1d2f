// Package cmd holds the commands, the window and the service, and all wiring
// between the two planes.
package cmd

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// Version is set from git at build time.
var Version = "dev"

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	root := &cobra.Command{Use: "kaiwu", Version: Version, SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(serveCommand(), serviceCommand(), openAPICommand(), bridgeCommand())
	addWindow(root)
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "kaiwu:", err)
		return 1
	}
	return 0
}
