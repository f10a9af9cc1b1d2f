package console

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"
)

func printed(width int, write func(*Printer)) string {
	var out strings.Builder
	write(&Printer{To: &out, Width: width})
	return out.String()
}

func TestHiddenCharactersAreSpelledOutAndOthersAreNot(t *testing.T) {
	require.Equal(t, "<U+001B>[1A<U+000D><U+009B><U+202E><U+200B><U+E0041><U+3164><U+00A0>a<U+FE0F><0xFF>↵",
		Flat("\x1b[1A\r\u009b\u202e\u200b\U000e0041\u3164\u00a0a\ufe0f\xff\n"))
	const ordinary = "开物\u3000café ⚠\ufe0f 👩\u200d💻 שלום"
	require.Equal(t, ordinary, Flat(ordinary))
}

func TestACommandShowsWhereItsLinesEndAndItsSpacesAreNone(t *testing.T) {
	require.Equal(t, "ls<U+3000>#↵\n  rm x\n", printed(0, func(p *Printer) { p.Say(Command.Of("ls\u3000#\nrm x")) }))
}

func TestColumnsLineUpWithChineseAndFitTheTerminal(t *testing.T) {
	table := NewTable("ID", "TITLE", "STATE")
	table.Add(1, "修复登录之后跳转到错误页面的问题", "open")
	table.Add(22, "Fix", "done")

	require.Equal(t, "ID  TITLE                STATE\n1   修复登录之后跳转到…  open\n22  Fix                  done\n", printed(30, func(p *Printer) { p.Table(table) }))
	require.Contains(t, printed(0, func(p *Printer) { p.Table(table) }), "错误页面的问题  open")
}

func FuzzTextStaysBehindItsMarginAndLosesNothing(f *testing.F) {
	for _, seed := range []string{"a" + strings.Repeat(" ", 90) + "Network none", strings.Repeat("长", 70), "\n\x1b[H\t\xff\u202e", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var joined string
		for row := range strings.Lines(printed(40, func(p *Printer) { p.Paragraph("| ", text) })) {
			body, behindMargin := strings.CutPrefix(strings.TrimSuffix(row, "\n"), "| ")
			require.True(t, behindMargin)
			require.False(t, strings.ContainsFunc(body, func(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 || r == '\u202e' }))
			if uniseg.GraphemeClusterCount(body) > 1 {
				require.LessOrEqual(t, uniseg.StringWidth(body), 38)
			}
			joined += body
		}
		require.Equal(t, strings.ReplaceAll(visible(text, false), "\n", ""), joined)

		var decoded string
		require.NoError(t, json.Unmarshal([]byte(printed(0, func(p *Printer) { p.JSON(text, false) })), &decoded))
		require.True(t, decoded == text || !utf8.ValidString(text))
	})
}
