package clients

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const addNotes = "!run echo Noted > NOTES.md\n!say Done"

func run(r *rig.Rig, dir string, variables []string, program string, args ...string) string {
	r.T.Helper()
	ctx, stop := context.WithTimeout(r.T.Context(), rig.Patience)
	defer stop()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = dir, slices.Concat(r.Env, variables)
	output, err := command.CombinedOutput()
	require.NoError(r.T, err, "%s: %s", program, output)
	return string(output)
}

func TestTheCurlWalkThroughOfTheDocsEndsInAnAcceptedChange(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	repository := testkit.Repository(t, map[string]string{"README.md": "# Mine\n"})
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```bash\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(t, testkit.Root(), "docs", "api.md"), -1) {
		script.WriteString(block[1])
	}

	output := run(r, repository, []string{"KAIWU_TOKEN=" + r.Token(app.ScopeOperate), "REPOSITORY=" + repository, "GOAL=" + addNotes},
		"bash", "-euo", "pipefail", "-c", script.String())

	require.Equal(t, "Noted\n", testkit.ReadFile(t, repository, "NOTES.md"))
	for _, shown := range []string{"+Noted", testkit.Git(t, repository, "rev-parse", "HEAD"), "quest.approved by token:"} {
		require.Contains(t, output, shown)
	}
}

func TestAGeneratedClientRunsTheMainJob(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	generator, work := filepath.Join(testkit.Root(), "e2e", "clients", "testdata", "generator"), t.TempDir()
	repository := testkit.Repository(t, map[string]string{"README.md": "# Mine\n"})
	testkit.WriteFiles(t, work, map[string]string{"package.json": `{"type": "module"}`, "main-job.ts": testkit.ReadFile(t, generator, "main-job.ts")})

	run(r, generator, nil, "node", "generate.js", r.URL+"/openapi.json", filepath.Join(work, "client"))
	run(r, work, nil, "node", filepath.Join(generator, "node_modules", "typescript", "bin", "tsc"),
		"--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", "main-job.ts")
	output := run(r, work, []string{"TOKEN=" + r.Token(app.ScopeOperate)}, "node", "--input-type=module", "--eval", `
		import { mainJob } from "./main-job.js";
		const [url, repository, goal] = process.argv.slice(1);
		console.log(JSON.stringify(await mainJob(url, process.env.TOKEN, repository, goal)));`, r.URL, repository, addNotes)

	require.Equal(t, "Noted\n", testkit.ReadFile(t, repository, "NOTES.md"))
	for _, shown := range []string{`"refusal":"changed"`, "+Noted", testkit.Git(t, repository, "rev-parse", "HEAD")} {
		require.Contains(t, output, shown)
	}
}
