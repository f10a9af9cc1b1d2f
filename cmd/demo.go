package cmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/console"
	"kaiwu/cmd/host"
	"kaiwu/cmd/view"
	"kaiwu/store"
)

func demoCommand() *cobra.Command {
	var yes bool
	command := verb("demo", "The whole loop on a sample repository, with a scripted model and no key", func(s *session, _ []string) error {
		if !yes && !s.note.Attended() {
			return wrongUsage("The demo asks you to approve and to accept, and this is no terminal. Give --yes to answer both.")
		}
		defer s.catchInterrupt()()
		result := s.out
		// With --json the story goes to standard error, and the Quest alone to standard output.
		asJSON := s.json
		if s.json = false; asJSON {
			s.out = s.note.Printer
		}
		d := &demo{session: s, yes: yes}
		if err := d.inThrowAwayFolder(d.run); err != nil {
			return err
		}
		if d.closing(); asJSON {
			result.JSON(d.quest, result.Terminal())
		}
		return nil
	})
	command.Flags().BoolVar(&yes, "yes", false, "approve and accept without asking, in the demo's throw-away folder")
	return command
}

// demo tells the story of one Quest. It never touches the user's data folder,
// which is why --yes may approve here and nowhere else.
type demo struct {
	*session
	yes   bool
	quest *app.Quest
}

func (d *demo) inThrowAwayFolder(run func() error) (err error) {
	folder, err := os.MkdirTemp("", "kaiwu-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	d.options.Home = protocol.Home(resolved)
	running, err := host.Start(d.ctx, host.Config{App: d.options, Addr: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	transport := host.Attached(d.options.Home)
	d.connect(transport, transport, "", app.ChannelTerminal)
	if err = run(); d.ctx.Err() != nil {
		err = d.ctx.Err()
	}
	d.note.Settle()
	return errors.Join(err, d.endAttempts(), running.Close())
}

// endAttempts returns once no bridge of the demo is left.
func (d *demo) endAttempts() error {
	if d.quest == nil {
		return nil
	}
	d.ctx = context.WithoutCancel(d.ctx)
	q, err := get[app.Quest](d.session, questPath(d.quest.ID, ""))
	if err == nil && underWay(q) {
		q, err = send[app.Quest](d.session, http.MethodPost, questPath(q.ID, "/cancel"), nil)
	}
	for _, attempt := range q.Attempts {
		if lock, err := protocol.LockDispatch(filepath.Join(d.options.Home.Outbox(attempt.Harness), attempt.DispatchID), true); err == nil {
			lock.Close()
		}
	}
	return err
}

func (d *demo) step(number int, title, text string) {
	d.note.Settle()
	d.out.Say()
	d.out.Say(console.Accent.Of("━━ ", number, "/4 "), console.Bold.Of(title))
	d.out.Paragraph("", console.Dim.Of(text))
	d.out.Say()
}

func (d *demo) run() (err error) {
	d.out.Say(console.Bold.Of("KAIWU 开物"), "  You decide what an agent may do, and keep the evidence.")
	d.out.Say()
	d.out.Paragraph("", "This demo fixes a bug in a sample repository. ", console.Bold.Of("Its model is scripted:"),
		" no AI is called, and no key is needed. The harness, the sandbox, git and the checks are real. It all happens in a throw-away folder.")
	q, err := send[app.Quest](d.session, http.MethodPost, "/v1/demo", nil)
	if err != nil {
		return err
	}
	d.quest = q
	for _, step := range []func() error{d.install, d.approve, d.watch, d.review, d.accept} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) install() error {
	h, err := get[app.Harness](d.session, apiPath("/v1/harnesses/%s", d.quest.Harness))
	if err != nil || h.Runtime.Installed {
		return err
	}
	d.out.Say()
	d.out.Say("First, ", h.Label, " is installed into KAIWU's cache folder. That happens once.")
	installed, err := installHarness(d.session, h.Name, false)
	if err == nil {
		d.out.Say("  ", view.Mark(true), h.Label, " ", installed.Version)
	}
	return err
}

// decide asks the person, unless --yes answers for them.
func (d *demo) decide(done string, ask func() error) error {
	if !d.yes {
		return ask()
	}
	d.out.Say(view.Mark(true), done, " by --yes.")
	return nil
}

func (d *demo) approve() error {
	d.step(1, "Approve", "A Quest is a piece of work for an agent. Nothing runs until you approve these exact terms, and any change to them voids the approval.")
	card, err := cardOf(d.session, d.quest.ID, app.Amendment{})
	if err != nil {
		return err
	}
	view.Card(d.out, card, app.Retry{})
	d.out.Say()
	if err := d.decide("Approved", func() error { return askApproval(d.session, card) }); err != nil {
		return err
	}
	return d.act(http.MethodPost, questPath(d.quest.ID, "/approve"), app.Consent{Digest: card.Digest})
}

func (d *demo) watch() error {
	d.step(2, "Watch", "The agent works on a private copy, inside a sandbox with no network and none of your files.")
	q, err := followAttempt(d.session, d.quest.ID, 0, true)
	if err != nil {
		return err
	}
	if d.quest = q; q.Status == app.StatusAwaitingConfirmation {
		return nil
	}
	attempt, err := chooseAttempt(q, 0)
	if err != nil || attempt.Failure == nil {
		return errors.Join(err, fmt.Errorf("The demo's Quest is %s.", q.Status))
	}
	return refusal(string(attempt.Failure.Reason), attempt.Failure.Message, "Run `kaiwu doctor`, mend what it names, and run the demo again.")
}

func (d *demo) review() error {
	d.step(3, "Review", "This is evidence, not the agent's word: KAIWU took the diff from the files, and ran the checks itself.")
	patch, err := d.read(d.brief, patchPath(d.quest.ID, d.quest.Attempts[0], ""))
	if err != nil {
		return err
	}
	defer patch.Close()
	if err := view.Patch(d.out, patch); err != nil {
		return err
	}
	d.out.Say()
	view.Evidence(d.out, d.quest.Attempts[0], "")
	return nil
}

func (d *demo) accept() error {
	d.step(4, "Accept", "So far the repository is untouched. It changes only if you accept, and then wholly or not at all.")
	err := d.decide("Accepted", func() error {
		return d.agree("The change was not accepted, and the repository stayed as it was.", "Merge this change?")
	})
	if err != nil {
		return err
	}
	q, err := send[app.Quest](d.session, http.MethodPost, questPath(d.quest.ID, "/accept"), app.Acceptance{Attempt: 1})
	if err != nil {
		return err
	}
	d.quest = q
	project, err := get[store.Project](d.session, apiPath("/v1/projects/%s", q.Project))
	if err != nil {
		return err
	}
	git := exec.CommandContext(d.ctx, "git", "-C", project.Path, "log", "-1", "--stat", "--no-color", "--no-show-signature", "--format=commit %H%n%n%B")
	git.Env = protocol.HostEnvironment()
	commit, err := git.Output()
	if err != nil {
		return fmt.Errorf("read the new commit: %w", err)
	}
	d.out.Say()
	d.out.Hang(console.Green.Of("  │ "), console.Green.Of("  │ "), strings.ReplaceAll(strings.TrimSpace(string(commit)), "\n\n\n", "\n\n"))
	return nil
}

func (d *demo) closing() {
	d.out.Say()
	d.out.Say(view.Mark(true), console.Bold.Of("That is the whole loop."), " The throw-away folder is gone.")
	d.out.Say()
	d.out.Say("Now with a real model, on a repository of yours:")
	for _, next := range [][2]string{
		{"kaiwu key set dsh", "store a DeepSeek key in the OS keyring"},
		{"kaiwu project add .", "add the repository that you are in"},
		{"kaiwu quest create", "write a Quest"},
		{"kaiwu open", "or do all of it in the workbench"},
	} {
		d.out.Say("  ", console.Command.Of(fmt.Sprintf("%-21s", next[0])), console.Dim.Of(next[1]))
	}
	if _, err := exec.LookPath("kaiwu"); err != nil {
		d.out.Say(console.Dim.Of("kaiwu is not on your PATH yet. Until it is, run it as ", d.options.Executable))
	}
}
