// Package cmd holds the commands, the window and the service, and all wiring
// between the two planes.
package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Version is set from git at build time.
var Version = "dev"

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	root := rootCommand()
	root.SetArgs(args)
	var started bool
	holdToUsage(root, &started)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if !started {
		err = wrongUsage("%s.", strings.TrimRight(err.Error(), ".\n"))
	}
	// After a bad flag, those behind it have not been parsed.
	asJSON, _ := root.PersistentFlags().GetBool("json")
	return reportFailure(command, err, asJSON || !started && slices.Contains(args, "--json"))
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "kaiwu", Version: Version, SilenceUsage: true, SilenceErrors: true,
		Long: "KAIWU is a workbench where you approve work for coding agents, and keep the evidence.\nNew here? Run `kaiwu demo`.",
	}
	root.PersistentFlags().Bool("json", false, "print JSON, also for an error")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Start:", demoCommand(), doctorCommand(), openCommand())
	section("Work:", questCommand(), planCommand())
	section("Set up:", projectCommand(), harnessCommand(), keyCommand(), tokenCommand(), settingsCommand())
	section("The record:", timelineCommand(), usageCommand(), diskCommand(), auditCommand(), backupCommand(), restoreCommand())
	section("For other programs:", serveCommand(), serviceCommand(), mcpCommand(), openAPICommand(), validateCommand(), bridgeCommand())
	addWindow(root)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		if _, rest, err := root.Find(topic); err != nil || len(rest) > 0 {
			return fmt.Errorf("%q is no command", strings.Join(topic, " "))
		}
		return nil
	}
	return root
}

// holdToUsage makes an unknown or missing subcommand an error, and notes when a
// command starts: whatever fails before that is wrong usage.
func holdToUsage(command *cobra.Command, started *bool) {
	for _, child := range command.Commands() {
		holdToUsage(child, started)
	}
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	} else if command.HasSubCommands() && command.Run == nil {
		command.Args, command.RunE = cobra.ArbitraryArgs, needSubcommand
	}
}

func needSubcommand(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownCommand(command, args[0])
	}
	command.PrintErrln(command.UsageString())
	return fmt.Errorf("`%s` needs a command", command.CommandPath())
}

func unknownCommand(parent *cobra.Command, name string) error {
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("`%s` has no command %q; the nearest is %s", parent.CommandPath(), name, strings.Join(near, " or "))
	}
	return fmt.Errorf("`%s` has no command %q", parent.CommandPath(), name)
}

// noun is a command that only holds others.
func noun(name, short string, verbs ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short}
	command.AddCommand(verbs...)
	return command
}

// verb is a client of the API. Its use line, such as "show ID [PATH]...",
// also says how many arguments it takes, and how to complete them.
func verb(use, short string, run func(*session, []string) error) *cobra.Command {
	operands := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: completeOperands(operands),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < len(operands) && operands[len(args)][0] != '[' {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(operands[len(args)], "..."))
			} else if len(args) > len(operands) && !strings.HasSuffix(use, "...") {
				// The extra one is not repeated, since it may be a key.
				return fmt.Errorf("there are too many arguments for `%s`", use)
			} else if slices.Contains(args, "") {
				return fmt.Errorf("an argument of `%s` is empty", use)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			s, err := newSession(command)
			if err != nil {
				return err
			}
			defer s.note.Settle()
			if err := run(s, args); err != nil {
				return err
			}
			return s.out.Err()
		},
	}
}
