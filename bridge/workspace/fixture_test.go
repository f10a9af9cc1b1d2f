package workspace

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

type files = map[string]string

// project is a user's repository and a data folder.
type project struct {
	testing.TB
	home  protocol.Home
	root  string
	terms protocol.Terms
}

func newProject(t testing.TB, content files) *project {
	t.Helper()
	return projectAt(t, testkit.Repository(t, content))
}

func projectAt(t testing.TB, root string) *project {
	t.Helper()
	return &project{t, protocol.Home(tempDir(t)), root, protocol.Terms{Repository: protocol.Repository{Root: root, Branch: "main"}}}
}

func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

func (p *project) git(args ...string) string {
	p.Helper()
	return testkit.Git(p, p.root, args...)
}

func (p *project) sh(script string) string {
	p.Helper()
	return sh(p, p.root, script)
}

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

// attempt is an open workspace, and after finish its result.
type attempt struct {
	*Workspace
	p      *project
	id     string
	run    protocol.Run
	change protocol.Change
	layer  protocol.Layer
}

func (p *project) tryOpen(run protocol.Run) (*attempt, error) {
	if run.BaseCommit == "" {
		run.BaseCommit = p.git("rev-parse", p.terms.Repository.Branch)
	}
	a := &attempt{p: p, id: rand.Text(), run: run}
	var err error
	a.Workspace, err = Open(p.Context(), p.home, 1, a.id, &protocol.Approval{Terms: p.terms, Run: run})
	return a, err
}

func (p *project) open(run protocol.Run) *attempt {
	p.Helper()
	a, err := p.tryOpen(run)
	require.NoError(p, err)
	return a
}

// attempt runs script as the agent.
func (p *project) attempt(script string) *attempt {
	p.Helper()
	return p.open(protocol.Run{}).finish(script)
}

func (a *attempt) sh(script string) string {
	a.p.Helper()
	return sh(a.p, filepath.Join(a.Dir, a.Subdir), script)
}

func (a *attempt) setUp(script string) *attempt {
	a.p.Helper()
	a.sh(script)
	require.NoError(a.p, a.AfterSetup(a.p.Context()))
	return a
}

func (a *attempt) evidence(name string) string { return a.p.home.Path("outbox", a.id, name) }

func (a *attempt) finish(script string, placeholders ...string) *attempt {
	a.p.Helper()
	a.sh(script)
	require.NoError(a.p, os.MkdirAll(a.evidence(""), 0o700))
	var err error
	a.change, err = a.Result(a.p.Context(), a.evidence(""), placeholders)
	require.NoError(a.p, err)
	bundle, _ := protocol.HashFile(a.evidence(protocol.BundleFile))
	a.layer = protocol.Layer{
		Bundle: filepath.Join("outbox", a.id, protocol.BundleFile), SHA256: bundle.SHA256, BaseTree: a.change.BaseTree, Tree: a.change.Tree,
	}
	return a
}

func (a *attempt) patch() string { return testkit.ReadFile(a.p, a.evidence(protocol.PatchFile)) }

func (a *attempt) changed() (changed []protocol.ChangedFile) {
	require.NoError(a.p, json.Unmarshal([]byte(testkit.ReadFile(a.p, a.evidence(protocol.ChangesFile))), &changed))
	return changed
}

// summary lists the result as "status path".
func (a *attempt) summary() (lines []string) {
	for _, file := range a.changed() {
		lines = append(lines, file.Status+" "+file.Path)
	}
	return lines
}

func noteCodes(notes []protocol.Note) (codes []string) {
	for _, note := range notes {
		codes = append(codes, note.Code)
	}
	return codes
}
