package frontend_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2/validation"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

const (
	catalogueFolder = "src/i18n/server"
	unshownFile     = "testdata/unshown.txt"
)

var (
	// The workbench shows sentences of these files, which are named from the repository's top.
	speaking = regexp.MustCompile(`^(api|app|bridge|store)/|^cmd/window/handler\.go$`)
	// These speak to an agent, a script or another program.
	silent = regexp.MustCompile(`_test\.go$|/testdata/|^api/(client|mcp)/|^api/events\.go|^bridge/scripted/|^bridge/prompt\.go|` +
		`/suggest/(compiled|node|python)\.go|^bridge/gateway/wire\.go`)

	prose = regexp.MustCompile(`[A-Za-z]{2}[,:.]? +\S|\S +[A-Za-z]{2}|^[A-Za-z_]{3,}: `)
	// SQL, a route, a Seatbelt rule, a protocol's line, or a git config.
	machineText = regexp.MustCompile(`\b(SELECT|INSERT|REPLACE|UPDATE|DELETE|PRAGMA|VACUUM|WHERE|JOIN|DESC|AND|IN)\b|[ (]\?|` +
		`^(GET|POST|PUT|PATCH) |^\((allow|deny) |\r\n|\n\t|; charset=`)
	// Calls and fields whose text goes to the log, the API's reference, a header or a comparison.
	unshownUse = regexp.MustCompile(`^(slog|regexp|bytes|filepath)\.|^strings\.(Contains|Has|Cut|Fields|TrimPrefix|Index)|` +
		`(\.warn|\.start|\.Set|\.Said|\.Sscanf|^mentions|^where\.add)$|^(summary|description|Description|Label):$`)

	verb    = regexp.MustCompile(`%(\[\d\])?[\d.]*[a-z]`)
	slot    = regexp.MustCompile(`\{(\d)(:\w+)?\}`)
	command = regexp.MustCompile("`[^`]+`")
)

// source is what the server's Go files say.
type source struct {
	// sentences has the place of each text that a person may read.
	sentences map[string]string
	// texts also has the single words and the bare formats that sentences are made of.
	texts map[string]bool
}

func readSource(t *testing.T) source {
	found, files := source{map[string]string{}, map[string]bool{}}, token.NewFileSet()
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "build", "frontend"}, path) {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" || !speaking.MatchString(path) || silent.MatchString(path) {
			return err
		}
		file, err := parser.ParseFile(files, filepath.Join("..", path), nil, parser.SkipObjectResolution)
		if err == nil {
			found.read(files, file)
		}
		return err
	}))
	// Huma words these refusals of what a form can send.
	for _, text := range []string{
		validation.MsgExpectedMinimumNumber, validation.MsgExpectedMaximumNumber, validation.MsgExpectedInteger, validation.MsgExpectedNumber,
		validation.MsgExpectedMinLength, validation.MsgExpectedMaxLength, validation.MsgExpectedMaxItems, validation.MsgExpectedBePattern,
	} {
		found.sentences[text], found.texts[text] = "Huma", true
	}
	return found
}

func (s source) read(files *token.FileSet, file *ast.File) {
	joined := map[ast.Expr]bool{}
	ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
		if field, ok := node.(*ast.Field); ok {
			if field.Tag != nil {
				s.texts[reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("patternDescription")] = true
			}
			return false
		}
		if expression, ok := node.(ast.Expr); ok && !joined[expression] {
			if text, literal := format(expression, joined); literal {
				if assignment, ok := parents[len(parents)-1].(*ast.AssignStmt); ok && assignment.Tok == token.ADD_ASSIGN {
					text = "%s" + text
				}
				s.texts[text] = true
				if prose.MatchString(text) && !machineText.MatchString(text) && !unshownUse.MatchString(use(parents[len(parents)-1])) {
					s.sentences[text] = strings.TrimPrefix(files.Position(node.Pos()).String(), "../")
				}
			}
		}
		return true
	})
}

// format words a text as a format string, also one that + or Sprint joins, and marks its parts as joined.
func format(expression ast.Expr, joined map[ast.Expr]bool) (text string, literal bool) {
	var parts []ast.Expr
	switch e := expression.(type) {
	case *ast.BasicLit:
		if e.Kind == token.STRING {
			text, _ = strconv.Unquote(e.Value)
			return text, true
		}
	case *ast.BinaryExpr:
		if e.Op == token.ADD {
			parts = []ast.Expr{e.X, e.Y}
		}
	case *ast.CallExpr:
		switch types.ExprString(e.Fun) {
		case "fmt.Sprint":
			parts = e.Args
		case "fmt.Sprintf":
			parts = e.Args[:1]
		}
	}
	for _, part := range parts {
		piece, isLiteral := format(part, joined)
		text, literal, joined[part] = text+piece, literal || isLiteral, true
	}
	if parts == nil {
		text = "%s"
	}
	return text, literal
}

// use names the call or the field that takes a text.
func use(parent ast.Node) string {
	switch parent := parent.(type) {
	case *ast.CallExpr:
		return types.ExprString(parent.Fun)
	case *ast.KeyValueExpr:
		return types.ExprString(parent.Key) + ":"
	}
	return ""
}

func readCatalogue(t *testing.T, pattern string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(catalogueFolder, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	catalogue := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var part map[string]string
		require.NoError(t, json.Unmarshal(text, &part), path)
		for english := range part {
			require.Empty(t, catalogue[english], "%q is translated twice", english)
		}
		maps.Copy(catalogue, part)
	}
	return catalogue
}

// readUnshown returns the listed beginnings of texts that the workbench never shows.
func readUnshown(t *testing.T) (beginnings []string) {
	text, err := os.ReadFile(unshownFile)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			beginning, err := strconv.Unquote(line)
			require.NoError(t, err, "%s: %s is no quoted string", unshownFile, line)
			beginnings = append(beginnings, beginning)
		}
	}
	return beginnings
}

func requireNone(t *testing.T, faults []string, remedy string) {
	t.Helper()
	if slices.Sort(faults); len(faults) > 0 {
		t.Errorf("%s\n%s", remedy, strings.Join(faults, "\n"))
	}
}

func TestEverySentenceOfTheServerIsInChinese(t *testing.T) {
	t.Parallel()
	found, catalogue, unshown := readSource(t), readCatalogue(t, "*.json"), readUnshown(t)
	var missing, stale []string
	used := map[string]bool{}
	for text, place := range found.sentences {
		// "%w %s" adds the particulars to a sentinel error, which is then translated with them.
		if catalogue[text] != "" || catalogue[text+" %s"] != "" {
			continue
		}
		if i := slices.IndexFunc(unshown, func(beginning string) bool { return strings.HasPrefix(text, beginning) }); i >= 0 {
			used[unshown[i]] = true
		} else {
			missing = append(missing, place+": "+strconv.Quote(text))
		}
	}
	for english := range catalogue {
		if !found.texts[english] && !found.texts[strings.TrimSuffix(english, " %s")] {
			stale = append(stale, strconv.Quote(english))
		}
	}
	for _, beginning := range unshown {
		if !used[beginning] {
			stale = append(stale, strconv.Quote(beginning))
		}
	}
	requireNone(t, missing, "Translate these in frontend/"+catalogueFolder+", or list them in frontend/"+unshownFile+" if the workbench never shows them:")
	requireNone(t, stale, "The server no longer says these, so reword or remove them in frontend/"+catalogueFolder+" or frontend/"+unshownFile+":")
}

func TestATranslationKeepsTheArgumentsAndTheCommands(t *testing.T) {
	t.Parallel()
	var unlike []string
	for english, chinese := range readCatalogue(t, "*.json") {
		count := 0
		numbered := verb.ReplaceAllStringFunc(english, func(string) string { count++; return "{" + strconv.Itoa(count) + "}" })
		if !slices.Equal(carried(numbered), carried(slot.ReplaceAllString(chinese, "{$1}"))) {
			unlike = append(unlike, strconv.Quote(numbered)+": "+strconv.Quote(chinese))
		}
	}
	requireNone(t, unlike, "The Chinese must have each {n} and each `command` of the English, and no other:")
}

func carried(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slot.FindAllString(text, -1), command.FindAllString(text, -1)...))))
}
