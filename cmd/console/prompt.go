package console

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

// Prompt asks a person questions.
type Prompt struct {
	*Printer
	in    *os.File
	lines *bufio.Reader
}

// NewPrompt asks on out, and reads the answers from in.
func NewPrompt(in *os.File, out *Printer) *Prompt { return &Prompt{out, in, bufio.NewReader(in)} }

// Attended reports whether a person can answer.
func (p *Prompt) Attended() bool { return term.IsTerminal(int(p.in.Fd())) }

// Ask returns a line in lower case. The end of input is an empty answer.
func (p *Prompt) Ask(ctx context.Context, question ...any) (string, error) {
	answer, err := p.await(ctx, question, func() (string, error) { return p.lines.ReadString('\n') })
	if err != nil {
		p.Say()
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return "", err
	}
	// A Chinese input method types digits and letters at full width.
	return strings.ToLower(strings.TrimSpace(width.Narrow.String(answer))), nil
}

// Confirm asks a question whose answer is no unless the person says yes.
func (p *Prompt) Confirm(ctx context.Context, question ...any) (bool, error) {
	answer, err := p.Ask(ctx, Text(question...), " [y/N]")
	return slices.Contains([]string{"y", "yes", "是"}, answer), err
}

// Secret reads a line without showing it.
func (p *Prompt) Secret(ctx context.Context, question ...any) (string, error) {
	// Raw mode comes before the question, so nothing that is pasted is echoed,
	// and has no limit on a line, which a long token would pass.
	before, err := term.MakeRaw(int(p.in.Fd()))
	if err != nil {
		return "", err
	}
	defer p.Say()
	defer term.Restore(int(p.in.Fd()), before) //nolint:errcheck // A terminal that is gone needs no restoring.
	secret, err := p.await(ctx, question, func() (string, error) {
		return term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{p.lines, io.Discard}, "").ReadPassword("")
	})
	if errors.Is(err, io.EOF) {
		err = context.Canceled
	}
	return secret, err
}

func (p *Prompt) await(ctx context.Context, question []any, read func() (string, error)) (string, error) {
	var out strings.Builder
	p.paint(&out, Bold.Of(question...).flat(), Text(" "))
	p.write(out.String())
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
