package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

// The exit codes. Those from 3 to 124 are of `quest wait`.
const (
	exitFailure       exitCode = 1
	exitUsage         exitCode = 2
	exitChecksFailed  exitCode = 3
	exitAttemptFailed exitCode = 4
	exitStopped       exitCode = 5
	exitTimeout       exitCode = 124
	exitInterrupted   exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// failUnless ends a command whose output is its own verdict.
func failUnless(ok bool) error {
	if ok {
		return nil
	}
	return exitFailure
}

const codeUsage = "usage"

func refusal(code, cause, remedy string) error {
	return &protocol.Problem{Code: code, Message: cause, Remedy: remedy}
}

func wrongUsage(format string, args ...any) error {
	return refusal(codeUsage, fmt.Sprintf(format, args...), "")
}

func declined(what string) error { return refusal("declined", what, "") }

func hasCode(err error, code string) bool { return err != nil && problemOf(err).Code == code }

// commandProblem is an error as --json prints it, in the API's words.
type commandProblem struct {
	Code   string      `json:"code"`
	Detail string      `json:"detail"`
	Remedy string      `json:"remedy,omitempty"`
	Status int         `json:"status,omitzero"`
	Files  []string    `json:"files,omitempty"`
	Errors []api.Fault `json:"errors,omitempty"`
}

func problemOf(err error) commandProblem {
	if p, ok := errors.AsType[*api.ProblemDetails](err); ok {
		return commandProblem{p.Code, p.Detail, p.Remedy, p.Status, p.Files, p.Errors}
	}
	if errors.Is(err, context.Canceled) {
		return commandProblem{Code: "interrupted", Detail: "Interrupted."}
	}
	if known := app.Explain(err); known.Kind != app.Internal {
		return commandProblem{Code: known.Code, Detail: known.Message, Remedy: known.Remedy, Files: known.Files}
	}
	return commandProblem{Code: protocol.ProblemFailed, Detail: err.Error()}
}

func reportFailure(command *cobra.Command, err error, asJSON bool) int {
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	problem, code := problemOf(err), exitFailure
	if problem.Code == codeUsage {
		problem.Remedy, code = "See `"+command.CommandPath()+" --help`.", exitUsage
	} else if errors.Is(err, context.Canceled) {
		code = exitInterrupted
	} else if problem.Code == "unauthenticated" {
		problem.Remedy = "The one in KAIWU_TOKEN is revoked, or of another data folder. Unset it, then run `kaiwu token create` in a terminal."
	}
	if asJSON {
		console.NewPrinter(os.Stdout).JSON(map[string]any{"error": problem}, false)
	}
	out := console.NewPrinter(os.Stderr)
	out.Say(console.Red.Of("kaiwu: "), problem.Detail)
	for _, file := range problem.Files {
		out.Say("    ", console.Flat(file))
	}
	if problem.Remedy != "" {
		out.Say("  ", strings.TrimSpace(problem.Remedy))
	}
	return int(code)
}
