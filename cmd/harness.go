package cmd

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

func harnessCommand() *cobra.Command {
	return noun("harness", "Install, verify and configure the agents that do the work",
		verb("list", "List the harnesses with their state on this machine", func(s *session, _ []string) error {
			return showing(s, func(p *console.Printer, list *api.List[*app.Harness]) { view.Harnesses(p, list.Items) })(
				get[api.List[*app.Harness]](s, "/v1/harnesses"))
		}),
		verb("show HARNESS", "Show a harness", func(s *session, args []string) error {
			return showing(s, view.Harness)(get[app.Harness](s, apiPath("/v1/harnesses/%s", args[0])))
		}),
		harnessInstallCommand(),
		verb("verify HARNESS", "Prove the sandbox around a harness, with a scripted model and no key", verifyHarness),
		harnessSetCommand(), harnessAddCommand(),
		verb("remove HARNESS", "Remove a harness that you added; its history stays", func(s *session, args []string) error {
			return s.done(s.act(http.MethodDelete, apiPath("/v1/harnesses/%s", args[0]), nil), "Removed ", args[0], ".")
		}),
		harnessSyncCommand(), harnessRejectedCommand(),
	)
}

func harnessInstallCommand() *cobra.Command {
	var node bool
	command := verb("install HARNESS", "Install the pinned version", func(s *session, args []string) error {
		return showing(s, func(p *console.Printer, installed *protocol.Runtime) {
			p.Say(view.Mark(true), args[0], " ", installed.Version, " is installed.")
		})(installHarness(s, args[0], node))
	})
	command.Flags().BoolVar(&node, "node", false, "download the official Node if this machine has no suitable one")
	return command
}

func installHarness(s *session, name string, node bool) (*protocol.Runtime, error) {
	installed, err := runHarnessJob(s, name, apiPath("/v1/harnesses/%s/install?node=%t", name, node))
	if node || !hasCode(err, protocol.ProblemNodeMissing) || !s.attended() {
		return installed, err
	}
	s.note.Say(problemOf(err).Detail)
	if yes, _ := s.note.Confirm(s.ctx, "Download the official Node into KAIWU's cache folder?"); !yes {
		return nil, err
	}
	return installHarness(s, name, true)
}

// runHarnessJob shows a job's progress, which comes on the event stream.
func runHarnessJob(s *session, name, path string) (*protocol.Runtime, error) {
	listening, stop := context.WithCancel(s.ctx)
	connected, ended := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for event := range s.served.Events(listening) {
			var step app.JobProgress
			if event.Type == client.EventConnected && len(connected) == 0 {
				connected <- struct{}{}
			} else if event.Type == app.NoticeProgress && json.Unmarshal(event.Data, &step) == nil && step.Harness == name {
				count := ""
				if step.Total > 0 {
					count = fmt.Sprintf("  %d/%d", step.Done, step.Total)
				}
				s.note.Progress(step.Message, count)
			}
		}
	}()
	select {
	case <-connected:
	case <-ended:
	}
	runtime, err := ask[protocol.Runtime](s, s.served, client.Request{Method: http.MethodPost, Path: path})
	stop()
	<-ended
	s.note.Settle()
	return runtime, err
}

func verifyHarness(s *session, args []string) error {
	runtime, err := runHarnessJob(s, args[0], apiPath("/v1/harnesses/%s/verify", args[0]))
	if err != nil {
		return err
	}
	proof := runtime.Verification
	passed := proof != nil && proof.Passed
	s.print(runtime, func() {
		if proof != nil {
			view.Findings(s.out, proof.Findings)
		}
		if passed {
			s.out.Say(args[0], " ", runtime.Version, " is verified on this machine.")
		} else {
			s.out.Say(console.Red.Of(args[0], " is not verified, so it will not run."))
		}
	})
	return failUnless(passed)
}

func harnessChangeFlags(command *cobra.Command, change *app.HarnessChange) {
	optionalFlag(command, &change.Model, asText, "model", "the `MODEL` to ask for")
	optionalFlag(command, &change.BaseURL, asText, "base-url", "the `URL` of the model's API")
	listFlag(command, &change.Command, asText, "command", "your own install or an ACP agent: the program, then each `ARGUMENT`")
	optionalFlag(command, &change.Wire, asText, "wire", "the `FORMAT` of an ACP agent's model API: chat, responses, anthropic or gemini")
	envFlag(command, &change.Env, "a variable that points an ACP agent at ${KAIWU_MODEL_URL}, ${KAIWU_MODEL_KEY} or ${KAIWU_MODEL}")
	optionalFlag(command, &change.Inbox, asPath, "inbox", "the `FILE` that an outside bridge appends events to")
	optionalFlag(command, &change.Outbox, asPath, "outbox", "the `FOLDER` that an outside bridge reads Quests from")
	completeWords(command, "wire", protocol.WireChat, protocol.WireResponses, protocol.WireAnthropic, protocol.WireGemini)
}

func harnessSetCommand() *cobra.Command {
	var change app.HarnessChange
	command := verb("set HARNESS", "Change a harness; an empty value restores its own", func(s *session, args []string) error {
		return showing(s, view.Harness)(send[app.Harness](s, http.MethodPatch, apiPath("/v1/harnesses/%s", args[0]), change))
	})
	harnessChangeFlags(command, &change)
	return needingFlags(command)
}

func harnessAddCommand() *cobra.Command {
	var request app.NewHarness
	command := verb("add NAME [COMMAND]...", "Add an ACP agent, or an outside bridge", func(s *session, args []string) error {
		if request.Name = args[0]; len(args) > 1 {
			request.Command = append(request.Command, args[1:]...)
		}
		switch {
		case request.Driver != "":
		case request.Command != nil:
			request.Driver = "acp"
		case request.Inbox != nil || request.Outbox != nil:
			request.Driver = protocol.DriverJSONL
		default:
			return wrongUsage("Give an ACP agent's command after --, or an outside bridge's --inbox and --outbox.")
		}
		return showing(s, view.Harness)(send[app.Harness](s, http.MethodPost, "/v1/harnesses", request))
	})
	command.Example = "  kaiwu harness add mine --wire chat --base-url https://api.deepseek.com --model deepseek-v4-flash \\\n" +
		"    --env 'OPENAI_BASE_URL=${KAIWU_MODEL_URL}' --env 'OPENAI_API_KEY=${KAIWU_MODEL_KEY}' -- /opt/mine/agent --acp\n" +
		"  kaiwu harness add remote --inbox ~/bridge/events.jsonl --outbox ~/bridge/outbox"
	command.Flags().StringVar(&request.Driver, "driver", "", "the `DRIVER`, acp or jsonl (default: by the other flags)")
	completeWords(command, "driver", "acp", protocol.DriverJSONL)
	harnessChangeFlags(command, &request.HarnessChange)
	return command
}

func harnessSyncCommand() *cobra.Command {
	var replay bool
	command := verb("sync [HARNESS]", "Read the Inbox of one harness, or of all", func(s *session, names []string) error {
		if len(names) == 0 {
			list, err := get[api.List[app.Harness]](s, "/v1/harnesses")
			if err != nil {
				return err
			}
			for _, h := range list.Items {
				names = append(names, h.Name)
			}
		}
		var sum store.SyncCounts
		whole := true
		for _, name := range names {
			counts, err := send[store.SyncCounts](s, http.MethodPost, apiPath("/v1/harnesses/%s/sync?replay=%t", name, replay), nil)
			if err != nil && len(names) == 1 {
				return err
			} else if err != nil {
				// One Inbox that cannot be read must not hold up the others.
				whole = false
				view.Warn(s.note.Printer, name, ": ", problemOf(err).Detail)
			}
			sum.Stored, sum.Duplicates, sum.Rejected = sum.Stored+counts.Stored, sum.Duplicates+counts.Duplicates, sum.Rejected+counts.Rejected
			if counts.Rejected > 0 {
				defer s.hint("See why with `kaiwu harness rejected %s`.", name)
			}
		}
		s.print(sum, func() {
			s.out.Say("Stored ", view.Count(sum.Stored, "event"), "; ", view.Count(sum.Duplicates, "duplicate"), ", ", sum.Rejected, " rejected.")
		})
		return failUnless(whole)
	})
	command.Flags().BoolVar(&replay, "replay", false, "read from the start, and rebuild every attempt's state from the stored events")
	return command
}

func harnessRejectedCommand() *cobra.Command {
	var limit int
	command := verb("rejected HARNESS", "List the Inbox's lines that were set aside, newest first", func(s *session, args []string) error {
		return printPage(s, "No line was rejected.", func(p *console.Printer, lines []store.RejectedLine) {
			for _, line := range lines {
				p.Say(console.Bold.Of("Line ", line.Line), ": ", line.Cause)
				p.Paragraph("  ", console.Dim.Of(line.Text))
			}
		})(getPages[store.RejectedLine](s, apiPath("/v1/harnesses/%s/rejected", args[0]), map[string]any{}, limit))
	})
	limitFlag(command, &limit, 50)
	return command
}
