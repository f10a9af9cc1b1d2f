package cmd

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"kaiwu/bridge"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
	"kaiwu/cmd/descriptors"
)

func bridgeCommand() *cobra.Command {
	command := &cobra.Command{Use: "bridge", Short: "The execution plane, which KAIWU starts by itself"}
	command.AddCommand(&cobra.Command{
		Use: "run DIR", Short: "Run one approved dispatch of the Outbox, or say why it is refused", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return untilSignalled(command, func(ctx context.Context) error { return bridge.Run(ctx, args[0]) })
		},
	}, &cobra.Command{
		Use: sandbox.SupervisorCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return sandbox.Supervise() },
	}, &cobra.Command{
		Use: bridge.ProbeCommand + " PLAN", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return bridge.Probe(args[0], command.OutOrStdout()) },
	})
	for _, job := range bridge.Jobs() {
		command.AddCommand(&cobra.Command{
			Use: job.Name, Hidden: true, Args: cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error {
				return untilSignalled(command, func(ctx context.Context) error {
					return job.Serve(ctx, command.InOrStdin(), command.OutOrStdout())
				})
			},
		})
	}
	return command
}

// untilSignalled lets work end cleanly on a signal. The work holds none of its
// starter's open files but the dispatch's lock, so no sandbox can get one.
func untilSignalled(command *cobra.Command, work func(context.Context) error) error {
	lock, _ := strconv.Atoi(os.Getenv(protocol.LockVariable))
	descriptors.CloseInherited(lock)
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	return work(ctx)
}
