package cmd

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kaiwu/bridge/protocol"
	"kaiwu/cmd/input"
)

// optionalFlag sets a field only if the flag is given.
func optionalFlag[T any](command *cobra.Command, field **T, parse func(string) (T, error), name, usage string) {
	command.Flags().Func(name, usage, func(text string) error {
		value, err := parse(text)
		*field = &value
		return err
	})
}

// switchFlag is an optional boolean: --name, or --name=false.
func switchFlag(command *cobra.Command, field **bool, name, usage string) {
	command.Flags().BoolFunc(name, usage, func(text string) error {
		value, err := input.ParseBool(text)
		*field = &value
		return err
	})
}

// listFlag collects a flag that may be repeated. An empty value makes an empty list.
func listFlag[List ~[]T, T any](command *cobra.Command, field *List, parse func(string) (T, error), name, usage string) {
	command.Flags().Func(name, usage+" (repeatable)", func(text string) error {
		if text == "" {
			*field = []T{}
			return nil
		}
		value, err := parse(text)
		*field = append(*field, value)
		return err
	})
}

func envFlag(command *cobra.Command, field *map[string]string, usage string) {
	command.Flags().Func("env", usage+", as `NAME=VALUE` (repeatable)", func(text string) error {
		if *field == nil {
			*field = map[string]string{}
		}
		if name, value, ok := strings.Cut(text, "="); ok {
			(*field)[name] = value
		} else if text != "" {
			return errors.New("it must be NAME=VALUE")
		}
		return nil
	})
}

func momentFlag(command *cobra.Command, field *time.Time, name, usage string) {
	command.Flags().Func(name, usage+": a `TIME` such as 8h, 23:30 or \"2027-03-01 08:00\"", func(text string) (err error) {
		*field, err = parseMoment(text, time.Now())
		return err
	})
}

// anyFlagGiven leaves out those that the command inherits.
func anyFlagGiven(command *cobra.Command) bool {
	given := command.Flags().NFlag()
	if command.Flags().Changed("json") {
		given--
	}
	return given > 0
}

// needingFlags refuses a command that would change nothing.
func needingFlags(command *cobra.Command) *cobra.Command {
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if !anyFlagGiven(command) {
			return errors.New("name what to change, with a flag")
		}
		return nil
	}
	return command
}

func asText(text string) (string, error) { return text, nil }

// asPath makes a path absolute, since the app may run in another folder.
func asPath(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(path)
}

func asInt(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("it must be a whole number")
	}
	return number, nil
}

// asDuration takes a bare number as seconds.
func asDuration(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("it must be a duration such as 90s, 20m or 2h")
	}
	return duration, nil
}

func asSeconds(text string) (int, error) {
	duration, err := asDuration(text)
	return int((duration + time.Second - 1) / time.Second), err
}

func asQuestID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, wrongUsage("%.40q is not a Quest's id, which is a number such as 12.", text)
	}
	return id, nil
}

// parseMoment reads a time from now, the next such time of day, or a date with its time.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if wait, err := time.ParseDuration(text); err == nil && wait > 0 {
		return now.Add(wait).Truncate(time.Second), nil
	}
	if clock, err := time.Parse("15:04", text); err == nil {
		at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if !at.After(now) {
			at = at.AddDate(0, 0, 1)
		}
		return at, nil
	}
	for _, layout := range []string{"2006-01-02 15:04", time.DateTime} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	at, err := protocol.ParseTime(text)
	if err != nil {
		return at, errors.New(`it must be a time such as 8h, 23:30, "2027-03-01 08:00" or 2027-03-01T08:00:00+08:00`)
	}
	return at, nil
}

func limitFlag(command *cobra.Command, limit *int, usual int) {
	command.Flags().IntVarP(limit, "limit", "n", usual, "list at most `N`; 0 lists all")
}
