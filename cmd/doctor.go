package cmd

import (
	"github.com/spf13/cobra"

	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/view"
)

func doctorCommand() *cobra.Command {
	return verb("doctor", "Check every prerequisite, and say how to mend each", func(s *session, _ []string) error {
		diagnosis, err := get[app.Diagnosis](s, "/v1/doctor")
		if err != nil {
			return err
		}
		s.print(diagnosis, func() {
			if view.Findings(s.out, diagnosis.Items); diagnosis.OK {
				s.out.Say("This machine has what KAIWU needs.")
			} else {
				s.out.Say(console.Red.Of("No attempt can run until what is marked ✗ is mended."))
			}
		})
		return failUnless(diagnosis.OK)
	})
}
