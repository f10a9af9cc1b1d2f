package cmd

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/window"
)

// launchPatience is how long a program that was started gets to fail at once.
const launchPatience = time.Second

func openCommand() *cobra.Command {
	var onlyPrint bool
	command := verb("open", "Open the workbench in a browser, signed in", func(s *session, _ []string) error {
		if err := s.confirm("No link was created.", "Create a link that signs one browser in, to approve and accept in your name?"); err != nil {
			return err
		}
		link, err := ask[api.Link](s, s.served, client.Request{Method: http.MethodPost, Path: "/v1/links"})
		return showing(s, func(p *console.Printer, link *api.Link) {
			p.Say(link.URL)
			s.hint("It works once, until %s.", link.ExpiresAt.Local().Format("15:04"))
			if !onlyPrint && openBrowser(s, link.URL) != nil {
				address, _ := url.Parse(link.URL)
				s.hint("No browser was opened. From another machine, first run: ssh -L %s:%s THIS-MACHINE", address.Port(), address.Host)
			}
		})(link, err)
	})
	command.Flags().BoolVar(&onlyPrint, "print", false, "only print the link")
	return command
}

// openBrowser passes the link in a private file: every user of this machine
// can read a program's arguments, and could sign in first.
func openBrowser(s *session, link string) error {
	opener := os.Getenv("BROWSER")
	if runtime.GOOS == "darwin" {
		opener = cmp.Or(opener, "open")
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		opener = cmp.Or(opener, "xdg-open")
	}
	if opener == "" {
		return exec.ErrNotFound
	}
	home := s.options.Home
	page := fmt.Sprintf(`<!doctype html><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Open KAIWU</a>`, html.EscapeString(link))
	if err := renameio.WriteFile(home.Path("sign-in.html"), []byte(page), 0o600, renameio.WithTempDir(home.Path())); err != nil {
		return err
	}
	return launchDetached(s, opener, (&url.URL{Scheme: "file", Path: home.Path("sign-in.html")}).String())
}

func openQuest(s *session, q *app.Quest) error {
	shown, err := send[api.Shown](s, http.MethodPost, "/v1/window/show", app.ShowRequest{QuestID: q.ID})
	if err == nil && !shown.Attached {
		if err = window.Check(); err == nil {
			err = launchDetached(s, s.options.Executable, fmt.Sprint("kaiwu://quest/", q.ID))
		}
	}
	return s.done(err, "Quest ", q.ID, " is in the window.")
}

// launchDetached starts a program that outlives this command.
func launchDetached(s *session, program string, args ...string) error {
	child := exec.Command(program, args...)
	child.Env, child.SysProcAttr = desktopEnvironment(s), &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-time.After(launchPatience):
		return nil
	}
}

// desktopEnvironment is for the person's own editor or browser: all that they
// are used to, without KAIWU's token and the models' keys.
func desktopEnvironment(s *session) []string {
	secret := []string{tokenVariable}
	for _, preset := range s.options.Presets {
		secret = append(secret, preset.KeyVariables...)
	}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(secret, name)
	})
}
