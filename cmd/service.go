package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/host"
	"kaiwu/cmd/loginshell"
	"kaiwu/cmd/service"
)

const (
	servicePatience = 2 * time.Minute
	servicePause    = 20 * time.Millisecond
)

func serviceCommand() *cobra.Command {
	var addr string
	install := serviceVerb("install", "Run KAIWU in the background, from now on and after each login",
		func(ctx context.Context, manager service.Manager, options app.Options) error {
			return installService(ctx, manager, options, addr)
		})
	install.Flags().StringVar(&addr, "addr", "", "a loopback `ADDRESS:PORT` (default: the port of last time)")
	return noun("service", "Manage the background service", install,
		serviceVerb("status", "Show whether the service runs", func(context.Context, service.Manager, app.Options) error { return nil }),
		serviceVerb("uninstall", "Remove the service; data and running attempts are kept",
			func(ctx context.Context, manager service.Manager, _ app.Options) error { return manager.Uninstall(ctx) }))
}

// serviceVerb does something to the service, then prints its status.
func serviceVerb(name, short string, act func(context.Context, service.Manager, app.Options) error) *cobra.Command {
	return verb(name, short, func(s *session, _ []string) error {
		ctx, cancel := context.WithTimeout(s.ctx, servicePatience)
		defer cancel()
		manager, err := service.ForThisSystem()
		if err != nil {
			return err
		}
		if err := act(ctx, manager, s.options); err != nil {
			return err
		}
		return showing(s, describeService)(manager.Status(ctx))
	})
}

func describeService(out *console.Printer, status service.Status) {
	if !status.Installed {
		out.Say("The service is not installed.")
		return
	}
	out.Field("Service", console.Text(status.State))
	if status.PID != 0 {
		out.Field("Process", console.Text(status.PID))
	}
	out.Field("Files", console.Text(strings.Join(status.Files, ", ")))
	out.Field("Logs", console.Text(status.Logs))
}

func installService(ctx context.Context, manager service.Manager, options app.Options, addr string) (err error) {
	config := service.Config{Program: options.Executable, Home: options.Home, Addr: addr}
	if addr != "" {
		err = host.CheckAddr(addr)
	}
	// A service that is there stays, unless it can be replaced.
	_, unreachable := manager.Status(ctx)
	if err := errors.Join(err, config.Check(), unreachable); err != nil {
		return err
	}
	if err := manager.Uninstall(ctx); err != nil {
		return err
	}
	// While this holds the data folder, no window can take the sockets.
	held, err := holdDataFolder(ctx, options)
	if err != nil {
		return err
	}
	if config.Addr, err = host.FreeAddr(options.Home, addr); err == nil {
		err = manager.Install(ctx, config)
	}
	if err = errors.Join(err, held.Close()); err == nil {
		err = awaitService(ctx, manager, options)
	}
	if err != nil {
		// A socket with no service behind it would make every command wait.
		return errors.Join(fmt.Errorf("the service was not installed: %w", err), manager.Uninstall(context.WithoutCancel(ctx)))
	}
	return nil
}

func holdDataFolder(ctx context.Context, options app.Options) (*app.App, error) {
	other := client.Client{Transport: host.Attached(options.Home)}
	for ; ; time.Sleep(servicePause) {
		held, err := app.Open(options)
		if !errors.Is(err, app.ErrInUse) || ctx.Err() != nil {
			return held, err
		}
		if refusal, refused := errors.AsType[*api.ProblemDetails](other.Post(ctx, "/v1/handover", nil, nil)); refused {
			return nil, refusal
		}
	}
}

// awaitService waits for its first answer. Under systemd, asking is what starts it.
func awaitService(ctx context.Context, manager service.Manager, options app.Options) error {
	for ; ; time.Sleep(servicePause) {
		silent := answers(ctx, options)
		status, err := manager.Status(ctx)
		switch {
		case err != nil:
			return err
		case silent == nil && status.State == "running":
			return nil
		case status.State == "failed" || ctx.Err() != nil:
			return fmt.Errorf("it does not start; see %s", status.Logs)
		}
	}
}

// answers makes a request that needs the socket, the API and the store.
func answers(ctx context.Context, options app.Options) error {
	self := client.Client{Transport: host.Attached(options.Home)}
	return self.Get(ctx, "/v1/quests?limit=1", nil)
}

// serveAsService is `kaiwu serve` under systemd or launchd.
func serveAsService(ctx context.Context, config host.Config) (err error) {
	service.LogToJournal()
	if config.TCP, config.Socket, err = service.Listeners(); err != nil {
		return err
	}
	config.App.ShellEnvironment = loginshell.Start()
	if os.Getenv("NOTIFY_SOCKET") != "" {
		config.App.WrapBridge = service.Scopes()
	}
	running, err := startInForeground(ctx, config)
	if err != nil {
		return err
	}
	service.Report(ctx, running.URL, func(ctx context.Context) error { return answers(ctx, config.App) })
	return running.Close()
}
