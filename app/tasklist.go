package app

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"kaiwu/bridge/protocol"
)

const maxTaskListLines = 50_000

type task struct {
	line           int
	title, details string
	// under holds the headings and items above it, other than those that name a state.
	under    []string
	priority int
	done     bool
	// leftOver marks the open part of a task that is done.
	leftOver bool
}

// section is what a heading says of the items under it.
type section int

const (
	otherSection section = iota
	openSection
	// likelyDoneSection may be "Done this week" or "Done button", so an empty box there stays open.
	likelyDoneSection
	doneSection
)

var (
	// Editors, input methods and quick typing give these in place of what Markdown defines.
	looseBullet   = regexp.MustCompile(`(?m)^([ \t]*)(?:[•·●◦▪・–—－＊][ \t]*|\d+[、）][ \t]*|[-*+]([\[【])|(?:-|\d+\.)(\pL)|(\[[ xX]?\][ \t]|[☐☑☒]))`)
	looseHeading  = regexp.MustCompile(`(?m)^(#{1,6})([^#\s\d])`)
	lineBreaks    = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
	looseSpace    = strings.NewReplacer("\u00a0", " ", "\u3000", " ")
	checkbox      = regexp.MustCompile(`^(?:[\[【]\s*(?:([xX×ｘＸ✓✔√✅])\x{fe0f}?|[-/~>?!])?\s*[\]】]([^(]|$)|[☐⬜]|([☑☒✅✔✓])\x{fe0f}?)`)
	boxedLine     = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+([\[【].*)`)
	tooDeep       = regexp.MustCompile(`(?m)^(?:(?:[ \t]*(?:>|[-*+][ \t]|\d+[.)][ \t])){51}|(?:    |\t){51}[ \t]*[-*+>\d])`)
	struck        = regexp.MustCompile(`^~~[^~]+~~$`)
	priorityTag   = regexp.MustCompile(`(?:\*\*)?[\[【][pP]([0-3])[\]】](?:\*\*)?`)
	openHeading   = regexp.MustCompile(`(?i)^[^\pL]*(to[ -]?dos?\b|doing\b|in[ -]progress\b|backlog\b|待办|待辦|进行中|進行中|未完成)`)
	doneHeading   = regexp.MustCompile(`(?i)^[^\pL]*((done|completed|finished|archived?|已?完成)[^\pL]*)+$`)
	doneStart     = regexp.MustCompile(`(?i)^[^\pL]*(done\b|completed\b|已完成)`)
	leadingSpaces = regexp.MustCompile(`^[ \t\x{a0}\x{3000}]*`)
)

// taskReader walks a task list. It parses the list as Markdown would have it,
// and takes a task's details from the lines as they were written.
type taskReader struct {
	source  []byte
	written []string
	starts  []int // Of each line of source.
	tasks   []task
}

// place is where an item stands.
type place struct {
	state  section
	under  []string
	inDone bool
}

// parseTasks finds the items that have a checkbox, or stand under a heading
// that names a state. What is nested in an open task belongs to its goal.
func parseTasks(markdown string) ([]task, error) {
	markdown = lineBreaks.Replace(markdown)
	if lines := strings.Count(markdown, "\n"); lines > maxTaskListLines {
		return nil, invalid("markdown: it has %d lines, and the limit is %d.", lines, maxTaskListLines)
	}
	normal := looseHeading.ReplaceAllString(looseBullet.ReplaceAllString(looseSpace.Replace(markdown), "$1- $2$3$4"), "$1 $2")
	r := taskReader{source: []byte(normal), written: strings.Split(markdown, "\n"), starts: []int{0}}
	for line := range strings.Lines(normal) {
		r.starts = append(r.starts, r.starts[len(r.starts)-1]+len(line))
	}
	// The parser's time grows with the square of the depth, and of a line's inline markup, which no task needs.
	if deep := tooDeep.FindStringIndex(normal); deep != nil {
		return nil, invalid("Line %d: it is nested over the limit of 50 levels.", r.lineOf(deep[0]))
	}
	r.readChildren(parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(r.source)), place{})
	return r.tasks, nil
}

func (r *taskReader) readChildren(parent ast.Node, at place) {
	byLevel := slices.Repeat([]place{at}, 7)
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Heading:
			at = byLevel[node.Level-1].below(string(node.Lines().Value(r.source)))
			for level := node.Level; level < len(byLevel); level++ {
				byLevel[level] = at
			}
		case *ast.ListItem:
			r.readItem(node, at)
		case *ast.List, *ast.Blockquote:
			r.readChildren(node, at)
		case *ast.HTMLBlock:
			if node.HTMLBlockType != ast.HTMLBlockType2 { // A comment.
				r.readStray(node, at)
			}
		case *ast.CodeBlock, *ast.Paragraph, *ast.TextBlock:
			r.readStray(node, at)
		}
	}
}

func (at place) below(heading string) place {
	switch {
	case doneHeading.MatchString(heading):
		at.state = doneSection
	case openHeading.MatchString(heading):
		at.state = openSection
	case doneStart.MatchString(heading):
		at.state = likelyDoneSection
	default:
		at = at.inside(strings.Join(strings.Fields(heading), " "))
	}
	return at
}

func (at place) inside(name string) place {
	at.under = append(slices.Clip(at.under), shorten(name, protocol.MaxTitleRunes))
	return at
}

func (r *taskReader) readItem(item *ast.ListItem, at place) {
	if first := item.FirstChild(); first != nil && first.Lines().Len() > 0 && first.Kind() != ast.KindFencedCodeBlock {
		head := first.Lines().At(0)
		t, isTask, ticked := readTask(string(head.Value(r.source)), at)
		if t.line = r.lineOf(head.Start); isTask {
			t.details = dedent(r.written[t.line:max(t.line, r.lineOf(endOf(item, r.source)-1))])
			if r.tasks = append(r.tasks, t); !t.done {
				return
			}
			// In a task that is done, a plain item is a note, and an empty box is work that is left.
			if at.inDone = true; ticked {
				at.state = otherSection
			}
		}
		if t.title != "" {
			at = at.inside(t.title)
		}
	}
	r.readChildren(item, at)
}

// readStray finds the checkboxes that Markdown takes for no list: those that
// are indented too far, or follow an HTML tag or a line of text.
func (r *taskReader) readStray(block ast.Node, at place) {
	for _, line := range block.Lines().Sliced(0, block.Lines().Len()) {
		if item := boxedLine.FindSubmatch(r.source[line.Start:line.Stop]); item != nil && checkbox.Match(item[1]) {
			if t, isTask, _ := readTask(string(item[1]), at); isTask {
				t.line = r.lineOf(line.Start)
				r.tasks = append(r.tasks, t)
			}
		}
	}
}

// lineOf counts from 1.
func (r *taskReader) lineOf(offset int) int {
	line, _ := slices.BinarySearch(r.starts, offset+1)
	return min(line, len(r.written))
}

func readTask(title string, at place) (t task, isTask, ticked bool) {
	t = task{priority: defaultPriority, under: at.under, leftOver: at.inDone}
	if tag := priorityTag.FindStringSubmatch(title); tag != nil {
		t.priority, title = int(tag[1][0]-'0'), strings.Replace(title, tag[0], "", 1)
	}
	title = strings.TrimSpace(title)
	box := checkbox.FindStringSubmatch(title)
	if box != nil {
		ticked, title = box[1]+box[3] != "", box[2]+title[len(box[0]):]
	}
	t.title = strings.Join(strings.Fields(title), " ")
	t.done = ticked || struck.MatchString(t.title) || at.state == doneSection || at.state == likelyDoneSection && box == nil
	return t, t.title != "" && (box != nil || at.state != otherSection && !at.inDone), ticked
}

// endOf returns where a block's text ends, a closing code fence included.
func endOf(node ast.Node, source []byte) int {
	for node.LastChild() != nil && node.LastChild().Type() == ast.TypeBlock {
		node = node.LastChild()
	}
	if node.Lines().Len() == 0 {
		if previous := node.PreviousSibling(); previous != nil {
			return endOf(previous, source)
		}
		return 0
	}
	end := node.Lines().At(node.Lines().Len() - 1).Stop
	if fence, _, _ := strings.Cut(string(source[end:min(len(source), end+200)]), "\n"); node.Kind() == ast.KindFencedCodeBlock &&
		strings.Trim(fence, " \t`~") == "" {
		end += len(fence)
	}
	return end
}

func dedent(lines []string) string {
	i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if i < 0 {
		return ""
	}
	indent := leadingSpaces.FindString(lines[i])
	var block strings.Builder
	for _, line := range lines {
		block.WriteString(strings.TrimRight(strings.TrimPrefix(line, indent), " \t") + "\n")
	}
	return strings.TrimSpace(block.String())
}
