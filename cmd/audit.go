package cmd

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
)

func auditCommand() *cobra.Command {
	return noun("audit", "Check and export the signed record", auditVerifyCommand(), auditExportCommand())
}

func auditVerifyCommand() *cobra.Command {
	var trusted *string
	command := verb("verify [FILE]", "Check the record, or with no data folder an export, a bundle or a backup", func(s *session, args []string) (err error) {
		verdict := &app.Verdict{}
		if len(args) > 0 {
			*verdict, err = app.VerifyFile(args[0])
		} else {
			verdict, err = ask[app.Verdict](s, s.served, client.Request{Method: http.MethodGet, Path: "/v1/audit/verify"})
		}
		if err != nil {
			return err
		}
		if verdict.OK && trusted != nil && strings.TrimSpace(*trusted) != verdict.PublicKey {
			verdict.OK, verdict.Fault = false, &app.Tampering{Message: "It is signed by another key than the one that you gave."}
		}
		s.print(verdict, func() {
			if verdict.OK {
				s.out.Say(view.Mark(true), "The record is intact: ", verdict.Entries, " entries and ", view.Count(verdict.Files, "file"), ".")
			} else {
				s.out.Say(view.Mark(false), console.Red.Of(verdict.Fault.Message))
			}
			if verdict.PublicKey != "" {
				s.out.Say("  Signing key: ", verdict.PublicKey)
			}
			if verdict.OK && trusted == nil && len(args) > 0 {
				s.hint("Anyone can sign a file. To prove whose it is, give --key with the key that its owner's `kaiwu audit verify` prints.")
			}
		})
		return failUnless(verdict.OK)
	})
	optionalFlag(command, &trusted, asText, "key", "fail unless it is signed by this `PUBLIC_KEY`")
	return command
}

func auditExportCommand() *cobra.Command {
	var id *int64
	var output string
	var force bool
	command := verb("export", "Export the whole record as JSONL, or one Quest as a zip bundle", func(s *session, _ []string) error {
		path := "/v1/audit/export"
		if id != nil {
			if path = questPath(*id, "/bundle"); s.out.Terminal() || s.json {
				output = cmp.Or(output, apiPath("kaiwu-quest-%d.zip", *id))
			}
		}
		if output != "" && output != "-" {
			return download(s, path, output, force)
		}
		body, err := s.read(s.served, path)
		if err != nil {
			return err
		}
		defer body.Close()
		if s.out.Terminal() {
			return view.Lines(s.out, body)
		}
		_, err = io.Copy(s.out.To, body)
		return err
	})
	optionalFlag(command, &id, asQuestID, "quest", "only the Quest with this `ID`, with its diffs, check output and a report")
	command.Flags().StringVarP(&output, "output", "o", "", "write to this `FILE`")
	forceFlag(command, &force)
	completeFlags(command, map[string]string{"quest": "ANY_ID"})
	return command
}
