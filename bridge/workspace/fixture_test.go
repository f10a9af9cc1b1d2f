package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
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

// TestMain also serves as the Deliver job, for the tests that kill it.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == protocol.Deliver.Name && os.Args[0] == "bridge" {
		if job(protocol.Deliver, deliver).Serve(context.Background(), os.Stdin, os.Stdout) != nil {
			os.Exit(1)
		}
		return
	}
	for _, name := range strings.Fields("EMAIL GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL") {
		_ = os.Unsetenv(name)
	}
	_, _ = os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	// Some tests watch or lock a branch's file.
	_ = os.Setenv("GIT_DEFAULT_REF_FORMAT", "files")
	m.Run()
}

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

func (a *attempt) request(how string) protocol.DeliverRequest {
	return protocol.DeliverRequest{
		Repository: a.p.terms.Repository, Deliver: how, BaseCommit: a.run.BaseCommit, Stack: a.run.Stack, Result: a.layer,
		Title: "Do the work", QuestID: 7, Attempt: 2, DispatchID: a.id, Approver: "approver",
	}
}

func (p *project) deliver(request protocol.DeliverRequest) protocol.Delivery {
	p.Helper()
	delivery, err := deliver(p.Context(), p.home, request)
	require.NoError(p, err)
	require.Equal(p, delivery.Commit, p.git("rev-parse", delivery.Branch))
	p.requireNoLitter()
	return delivery
}

func (p *project) requireNoLitter() {
	p.Helper()
	require.Empty(p, p.sh(`find . -name '*.lock' -o -name '*-kaiwu-*'`))
}

func (a *attempt) accept() protocol.Delivery {
	a.p.Helper()
	return a.p.deliver(a.request(protocol.DeliverMerge))
}

// refused requires that Accept fails with code, and changes no byte of the repository.
func (a *attempt) refused(code string) protocol.Problem {
	a.p.Helper()
	before := contents(a.p, a.p.root, "")
	_, err := deliver(a.p.Context(), a.p.home, a.request(protocol.DeliverMerge))
	require.Equal(a.p, before, contents(a.p, a.p.root, ""))
	return requireProblem(a.p, err, code)
}

func requireProblem(t testing.TB, err error, code string) protocol.Problem {
	t.Helper()
	var found *protocol.Problem
	require.ErrorAs(t, err, &found)
	require.Equal(t, code, found.Code, found.Message)
	require.NotEmpty(t, found.Remedy)
	return *found
}

func (p *project) status() string {
	return p.git("-c", "core.quotePath=false", "status", "--short", "--branch", "-uall")
}

// contents maps each file and link in dir, but for those in the folder skip, to all that git keeps of it.
func contents(t testing.TB, dir, skip string) files {
	t.Helper()
	found := files{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		switch {
		case err != nil || name == skip:
			return cmp.Or(err, fs.SkipDir)
		case info.Mode().IsRegular():
			found[name] = fmt.Sprint(info.Mode()&0o100, testkit.ReadFile(t, path))
		case info.Mode().Type() == fs.ModeSymlink:
			found[name], err = os.Readlink(path)
		}
		return err
	}))
	return found
}

// include makes the uncommitted work part of the next attempts.
func (p *project) include() protocol.Snapshot {
	p.Helper()
	snapshot, err := freeze(p.Context(), p.home, p.terms.Repository)
	require.NoError(p, err)
	p.terms.Repository.Uncommitted = &snapshot
	return snapshot
}

func (p *project) inspect() protocol.Inspection {
	p.Helper()
	found, err := inspect(p.Context(), p.home, protocol.InspectRequest{Path: filepath.Join(p.root, p.terms.Repository.Subdir), Uncommitted: true})
	require.NoError(p, err)
	return found
}
