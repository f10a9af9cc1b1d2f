package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/descriptors"
	"kaiwu/cmd/host"
	"kaiwu/frontend"
)

// appOptions joins the two planes: the control plane learns the bridge's
// presets, and the binary that runs it.
func appOptions() (app.Options, error) {
	home, err := protocol.FindHome()
	if err != nil {
		return app.Options{}, err
	}
	executable, err := os.Executable()
	return app.Options{Home: home, Version: Version, Presets: bridge.Presets(), Executable: executable}, err
}

func serveCommand() *cobra.Command {
	config := host.Config{Assets: frontend.Assets()}
	var asService bool
	command := &cobra.Command{
		Use: "serve", Short: "Serve the API and the workbench, with no window", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.App, err = appOptions(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if asService {
				return serveAsService(ctx, config)
			}
			if config.Background {
				descriptors.CloseInherited()
				return serveInBackground(ctx, config)
			}
			return serve(ctx, command, config)
		},
	}
	command.Flags().StringVar(&config.Addr, "addr", "", "a loopback `ADDRESS:PORT`; port 0 picks one (default: the port of last time)")
	command.Flags().BoolVar(&config.Background, "background", false, "exit when idle")
	command.Flags().BoolVar(&asService, "service", false, "run under systemd or launchd")
	_ = command.Flags().MarkHidden("background")
	_ = command.Flags().MarkHidden("service")
	return command
}

func serve(ctx context.Context, command *cobra.Command, config host.Config) error {
	if config.Addr != "" {
		if err := host.CheckAddr(config.Addr); err != nil {
			return err
		}
	}
	running, err := startInForeground(ctx, config)
	if err != nil {
		return err
	}
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		line, _ := json.Marshal(map[string]any{"url": running.URL, "pid": os.Getpid()})
		fmt.Fprintf(command.OutOrStdout(), "%s\n", line)
	} else {
		fmt.Fprintf(command.OutOrStdout(), "KAIWU is serving at %s. Run `kaiwu open` to sign a browser in.\n", running.URL)
	}
	<-ctx.Done()
	return running.Close()
}

// startInForeground takes the data folder, also from a host that runs only in the background.
func startInForeground(ctx context.Context, config host.Config) (*host.Host, error) {
	other := client.Client{Transport: host.Attached(config.App.Home)}
	for {
		running, err := host.Start(ctx, config)
		if !errors.Is(err, host.ErrRunning) || ctx.Err() != nil {
			return running, err
		}
		// Any error but a refusal means that it is leaving already.
		if refusal, refused := errors.AsType[*api.ProblemDetails](other.Post(ctx, "/v1/handover", nil, nil)); refused {
			return nil, refusal
		}
	}
}

func serveInBackground(ctx context.Context, config host.Config) error {
	// Its starter's data folder may be gone already, and must not come back.
	if _, err := os.Stat(config.App.Home.Database()); err != nil {
		return err
	}
	running, err := host.Start(ctx, config)
	if errors.Is(err, host.ErrRunning) {
		return nil
	} else if err != nil {
		return err
	}
	return running.ServeWhileNeeded(ctx)
}

func openAPICommand() *cobra.Command {
	return &cobra.Command{
		Use: "openapi", Short: "Print the API's OpenAPI description", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			description, err := api.OpenAPI()
			fmt.Fprintf(command.OutOrStdout(), "%s\n", description)
			return err
		},
	}
}
