package cmd

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

func settingsCommand() *cobra.Command {
	show := func(s *session, _ []string) error {
		return showing(s, view.Settings)(get[store.Settings](s, "/v1/settings"))
	}
	command := verb("settings", "Show or change the settings", show)
	command.AddCommand(verb("show", "Show the settings", show), settingsSetCommand())
	return command
}

func settingsSetCommand() *cobra.Command {
	var change app.SettingsChange
	var prices []priceChange
	command := verb("set", "Change settings", func(s *session, _ []string) error {
		if len(prices) > 0 {
			settings, err := get[store.Settings](s, "/v1/settings")
			if err != nil {
				return err
			}
			change.Prices = append([]store.Price{}, settings.Prices...)
			for _, price := range prices {
				change.Prices = slices.DeleteFunc(change.Prices, func(old store.Price) bool { return old.Model == price.Model })
				if !price.remove {
					change.Prices = append(change.Prices, price.Price)
				}
			}
		}
		if on := change.TerminalApproval; on != nil && !*on {
			if err := s.confirm("Nothing was changed.", "Only the window, a browser or an operate token can turn it on again. Turn terminal approval off?"); err != nil {
				return err
			}
		}
		return showing(s, view.Settings)(send[store.Settings](s, http.MethodPatch, "/v1/settings", change))
	})
	optionalFlag(command, &change.MaxParallel, asInt, "max-parallel", "run at most `N` attempts at once")
	switchFlag(command, &change.TerminalApproval, "terminal-approval", "let a terminal decide; =false leaves that to the window and to tokens")
	optionalFlag(command, &change.Path, asText, "path", "the `PATH` for git, Node and toolchains; empty lets KAIWU find it")
	optionalFlag(command, &change.Language, asText, "language", "the workbench's `LANGUAGE`: system, en or zh")
	optionalFlag(command, &change.Theme, asText, "theme", "the workbench's `THEME`: system, light or dark")
	optionalFlag(command, &change.Currency, asText, "currency", "the `CODE` of the prices' currency, such as CNY")
	listFlag(command, &prices, asPrice, "price", "`MODEL=INPUT,CACHED,OUTPUT` for a million tokens; MODEL= removes it")
	return needingFlags(command)
}

type priceChange struct {
	store.Price
	remove bool
}

func asPrice(text string) (price priceChange, err error) {
	model, numbers, found := strings.Cut(text, "=")
	price.Model, price.remove = model, found && numbers == ""
	if _, err := fmt.Sscanf(numbers+"\n", "%g,%g,%g\n", &price.Input, &price.CachedInput, &price.Output); err != nil && !price.remove {
		return price, errors.New("it must be like deepseek-v4-flash=0.14,0.0028,0.28")
	}
	return price, nil
}

func usageCommand() *cobra.Command {
	return verb("usage", "Show tokens and cost by project", func(s *session, _ []string) error {
		return showing(s, view.Usage)(get[app.UsageReport](s, "/v1/usage"))
	})
}

func diskCommand() *cobra.Command {
	return verb("disk", "Show what takes space in the data folder", func(s *session, _ []string) error {
		return showing(s, func(p *console.Printer, use *app.DiskUse) {
			if view.Disk(p, use); len(use.Caches) > 0 {
				s.hint("Free a cache: kaiwu project clear-cache PROJECT")
			}
		})(get[app.DiskUse](s, "/v1/disk"))
	})
}
