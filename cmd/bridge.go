package cmd

import "github.com/spf13/cobra"

func bridgeCommand() *cobra.Command {
	return &cobra.Command{Use: "bridge", Short: "The execution plane, which KAIWU starts by itself"}
}
