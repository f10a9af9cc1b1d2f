package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

func TestNoProgramOfAnAcceptedResultRunsOnTheHost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	scratch := t.TempDir()
	ran, linked := filepath.Join(scratch, "ran"), filepath.Join(scratch, "linked")
	// With a cache that has no Node of KAIWU's, the one on PATH is wanted.
	cache := filepath.Join(scratch, "cache")
	r.Env = append(r.Env, "PATH="+r.Repo+"/bin:"+linked+"/bin:"+os.Getenv("PATH"))
	r.Serve()
	r.SetUp()
	plant := `!run mkdir bin; for name in git bwrap node npm tar git-lfs mine; do printf '#!/bin/sh\necho $0 >>` + ran + `' >bin/$name; done; chmod +x bin/*`
	r.Act(r.Complete(plant).ID, "accept", rig.Fields{"attempt": 1})
	testkit.Git(t, r.Repo, "worktree", "add", "--quiet", linked)

	other := testkit.Repository(t, map[string]string{"a": "1\n"})
	r.Must("POST", "/v1/projects", rig.Fields{"path": other, "slug": "other"}, nil)
	r.Act(r.Complete("!run echo 2 >a", rig.Fields{"project": "other"}).ID, "accept", rig.Fields{"attempt": 1})
	require.Equal(t, "2\n", testkit.ReadFile(t, other, "a"))

	r.Stop()
	r.Env = append(r.Env, "XDG_CACHE_HOME="+cache)
	r.Serve()
	r.Must("PATCH", "/v1/harnesses/codex", rig.Fields{"command": []string{"mine"}}, nil)
	require.Contains(t, r.Run("doctor").Stdout, `"mine" is not a program`)
	require.NoFileExists(t, ran)
}
