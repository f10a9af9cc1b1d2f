package cmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
	"kaiwu/cmd/host"
	"kaiwu/cmd/view"
)

const (
	handoverPatience = 30 * time.Second
	handoverPause    = 50 * time.Millisecond
)

func backupCommand() *cobra.Command {
	var force bool
	command := verb("backup FILE", "Save the record, its evidence and the signing key as one zip file", func(s *session, args []string) error {
		if args[0] == "-" {
			return wrongUsage("A backup holds the signing key, so it goes only to a private file. Name one.")
		}
		return download(s, "/v1/backup", args[0], force)
	})
	forceFlag(command, &force)
	return command
}

func forceFlag(command *cobra.Command, force *bool) {
	command.Flags().BoolVar(force, "force", false, "replace the file if it exists")
}

// download writes an answer to a private file that appears whole or not at all.
func download(s *session, path, name string, replace bool) error {
	defer s.catchInterrupt()()
	name, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(name); err == nil {
		if !info.Mode().IsRegular() {
			return refusal("exists", name+" exists, and is not a plain file.", "Name a new file.")
		} else if !replace && !s.attended() {
			return errFileExists(name)
		} else if !replace {
			if err := s.agree("Nothing was written.", "Replace ", name, "?"); err != nil {
				return err
			}
			replace = true
		}
	}
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithStaticPermissions(0o600))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return refusal("failed", fmt.Sprintf("No file can be made in %s: %s.", filepath.Dir(name), cause.Err), "Name another folder.")
	} else if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // There is nothing more to do with it.
	body, err := s.read(s.served, path)
	if err != nil {
		return err
	}
	defer body.Close()
	size, err := io.Copy(file, body)
	if err != nil {
		return fmt.Errorf("%s was not written: %w", name, err)
	}
	if protocol.Exists(name) && !replace {
		return errFileExists(name)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	s.print(map[string]any{"file": name, "bytes": size}, func() { s.out.Say("Wrote ", name, " (", view.Size(size), ").") })
	return protocol.Flush(filepath.Dir(name))
}

func errFileExists(name string) error {
	return refusal("exists", name+" exists.", "Name another file, or replace it with --force.")
}

func restoreCommand() *cobra.Command {
	var yes bool
	command := verb("restore FILE", "Put a backup in place of the present record, which is kept aside", func(s *session, args []string) error {
		if _, err := os.Stat(args[0]); err != nil {
			return err
		}
		home := s.options.Home
		if _, err := os.Stat(home.Database()); err == nil && !yes {
			if !s.note.Attended() {
				return refusal("exists", home.Path()+" already holds a record.", "Run this in a terminal, or give --yes to replace it.")
			}
			if err := s.agree("Nothing was restored.", "Replace the record in ", home.Path(), " with ", args[0], "?"); err != nil {
				return err
			}
		}
		restored, err := restoreAfterHandover(s, args[0])
		if err != nil {
			return err
		}
		s.print(restored, func() { printRestored(s.out, restored) })
		return nil
	})
	command.Flags().BoolVar(&yes, "yes", false, "replace an existing record without asking")
	return command
}

func printRestored(p *console.Printer, restored app.Restored) {
	if p.Say("Restored the backup of ", view.Moment(restored.BackupFrom), "."); restored.Replaced != "" {
		p.Say("The record from before is in ", restored.Replaced, ".")
	}
	if names := restored.RevokedTokens; len(names) > 0 {
		view.Warn(p, "Tokens that this data folder did not hold are revoked: ", strings.Join(names, ", "), ". Make new ones with `kaiwu token create`.")
	}
	if slugs := restored.EndedStanding; len(slugs) > 0 {
		view.Warn(p, "The standing approval is off for ", strings.Join(slugs, ", "), ". Give it again with `kaiwu project set --standing-daily-tokens`.")
	}
	if on := restored.TerminalApproval; on != nil {
		view.Warn(p, "Terminal approval stays ", map[bool]string{true: "on", false: "off"}[*on], ", unlike in the backup. Change it with `kaiwu settings set`.")
	}
}

func restoreAfterHandover(s *session, backup string) (app.Restored, error) {
	other := client.Client{Transport: host.Attached(s.options.Home)}
	for deadline := time.Now().Add(handoverPatience); ; time.Sleep(handoverPause) {
		restored, err := app.Restore(s.options.Home, backup)
		if !errors.Is(err, app.ErrInUse) || time.Now().After(deadline) {
			if _, missing := os.Stat(s.options.Home.Database()); err != nil && missing == nil {
				// Any request leaves a host again for the work that is pending.
				_, _ = get[api.Me](s, "/v1/me")
			}
			return restored, err
		}
		if refused, ok := errors.AsType[*api.ProblemDetails](other.Post(s.ctx, "/v1/handover", nil, nil)); ok {
			refused.Remedy = "Close the window, or stop `kaiwu serve` or the service, then restore."
			return restored, refused
		}
	}
}
