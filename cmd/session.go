package cmd

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/cmd/console"
	"kaiwu/cmd/host"
)

const tokenVariable = "KAIWU_TOKEN" //nolint:gosec // The name of a variable.

// session is one run of a command: who runs it, and where its output goes.
type session struct {
	ctx     context.Context //nolint:containedctx // It lives as long as the command.
	options app.Options
	// brief works with no app running. served starts one, for streams and long requests.
	brief, served *client.Client
	// out takes the result. note takes questions, hints and progress.
	out  *console.Printer
	note *console.Prompt
	json bool
}

func newSession(command *cobra.Command) (*session, error) {
	options, err := appOptions()
	if err != nil {
		return nil, err
	}
	s := &session{
		ctx: command.Context(), options: options,
		out: console.NewPrinter(os.Stdout), note: console.NewPrompt(os.Stdin, console.NewPrinter(os.Stderr)),
	}
	s.json, _ = command.Flags().GetBool("json")
	channel := app.ChannelCLI
	if s.note.Attended() {
		channel = app.ChannelTerminal
	}
	s.connect(host.Brief(options), host.Served(options), strings.TrimSpace(os.Getenv(tokenVariable)), channel)
	return s, nil
}

func (s *session) connect(brief, served http.RoundTripper, token, channel string) {
	s.brief = &client.Client{Transport: brief, Token: token, Channel: channel}
	s.served = &client.Client{Transport: served, Token: token, Channel: channel}
}

// catchInterrupt turns Ctrl-C into the end of s.ctx, for a command that must clean up.
func (s *session) catchInterrupt() (release func()) {
	// A closed pipe is then an error in writing, and not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	s.ctx, release = signal.NotifyContext(s.ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return release
}

// attended reports that a person is there to ask. With a token, the token alone decides.
func (s *session) attended() bool { return s.brief.Token == "" && s.note.Attended() }

// requireOperate refuses before a person is asked something that they may not decide here.
func (s *session) requireOperate() error {
	me, err := get[api.Me](s, "/v1/me")
	if err != nil {
		return err
	}
	return me.Require(app.ScopeOperate)
}

// confirm asks a person before an action that needs the operate scope.
func (s *session) confirm(otherwise string, question ...any) error {
	if !s.attended() {
		return nil
	}
	if err := s.requireOperate(); err != nil {
		return err
	}
	return s.agree(otherwise, question...)
}

func (s *session) agree(otherwise string, question ...any) error {
	yes, err := s.note.Confirm(s.ctx, question...)
	if err == nil && !yes {
		return declined(otherwise)
	}
	return err
}

// print writes a result as JSON, or by forPerson.
func (s *session) print(result any, forPerson func()) {
	if s.note.Settle(); s.json {
		s.out.JSON(result, s.out.Terminal())
	} else {
		forPerson()
	}
}

// done reports an action that has no answer of its own.
func (s *session) done(err error, parts ...any) error {
	if err == nil {
		s.print(map[string]bool{"ok": true}, func() { s.out.Say(parts...) })
	}
	return err
}

// hint says what a person might do next.
func (s *session) hint(format string, args ...any) {
	if !s.json {
		s.note.Say(console.Dim.Of(fmt.Sprintf(format, args...)))
	}
}

// apiPath fills a route, and escapes the text that goes into it.
func apiPath(format string, args ...any) string {
	for i, arg := range args {
		if name, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
		}
	}
	return fmt.Sprintf(format, args...)
}

// withQuery adds the parameters that have a value.
func withQuery(path string, parameters map[string]any) string {
	query := url.Values{}
	for name, value := range parameters {
		if text := fmt.Sprint(value); text != "" && value != any(false) && value != any(int64(0)) {
			query.Set(name, text)
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func get[T any](s *session, path string) (*T, error) { return send[T](s, http.MethodGet, path, nil) }

func send[T any](s *session, method, path string, body any) (*T, error) {
	return ask[T](s, s.brief, client.Request{Method: method, Path: path, Body: body})
}

func ask[T any](s *session, through *client.Client, request client.Request) (*T, error) {
	var answer T
	return &answer, through.Do(s.ctx, request, &answer)
}

// act makes a request that has no answer.
func (s *session) act(method, path string, body any) error {
	return s.brief.Do(s.ctx, client.Request{Method: method, Path: path, Body: body}, nil)
}

func (s *session) read(through *client.Client, path string) (io.ReadCloser, error) {
	return through.Open(s.ctx, client.Request{Method: http.MethodGet, Path: path})
}

// showing returns the end of a command that prints the answer to its one request.
func showing[T any](s *session, forPerson func(*console.Printer, T)) func(T, error) error {
	return func(answer T, err error) error {
		if err == nil {
			s.print(answer, func() { forPerson(s.out, answer) })
		}
		return err
	}
}

// getPages follows next_cursor until it has limit items. A limit of 0 is none.
func getPages[T any](s *session, path string, query map[string]any, limit int) (*api.Page[T], error) {
	const maxPage = 1000
	all := &api.Page[T]{}
	if limit < 0 {
		return nil, wrongUsage("--limit cannot be negative.")
	}
	for limit == 0 || len(all.Items) < limit {
		if query["limit"] = maxPage; limit > 0 {
			query["limit"] = min(limit-len(all.Items), maxPage)
		}
		page, err := get[api.Page[T]](s, withQuery(path, query))
		if err != nil {
			return nil, err
		}
		if all.Items, all.NextCursor = append(all.Items, page.Items...), page.NextCursor; page.NextCursor == nil {
			break
		}
		query["cursor"] = *page.NextCursor
	}
	return all, nil
}

// printPage prints a list, and says when it is empty or cut short.
func printPage[T any](s *session, empty string, forPerson func(*console.Printer, []T)) func(*api.Page[T], error) error {
	return showing(s, func(p *console.Printer, page *api.Page[T]) {
		if len(page.Items) == 0 {
			s.hint("%s", empty)
			return
		}
		if forPerson(p, page.Items); page.NextCursor != nil {
			s.hint("There are more. --limit 0 lists them all.")
		}
	})
}
