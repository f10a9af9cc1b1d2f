package bridge_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
)

func failed(findings []protocol.Finding) []string {
	var codes []string
	for _, finding := range findings {
		if !finding.OK {
			codes = append(codes, finding.Code)
		}
	}
	return codes
}

func (q *quest) verify() *protocol.Verification {
	state, err := runJob(q, protocol.VerifyHarness, q.approval.Run.Target)
	require.NoError(q.t, err)
	return state.Verification
}

const withoutNesting = "[ -e /kaiwu/kaiwu ] && exit 1\n"

// wrapBubblewrap puts a script before bubblewrap, which it finds as $real.
func (q *quest) wrapBubblewrap(body string) {
	real, err := exec.LookPath("bwrap")
	require.NoError(q.t, err)
	folder := q.t.TempDir()
	writeProgram(q.t, filepath.Join(folder, "bwrap"), "real="+real+"\n"+body)
	q.env = append(q.env, "PATH="+folder+":"+os.Getenv("PATH"))
}

func TestHarnessWhoseCommandsAllFailDoesNotPass(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.wrapBubblewrap(`case "$*" in *probe*) exit 1; esac; exec $real "$@"`)
	verification := q.verify()
	require.False(t, verification.Passed)
	require.Equal(t, []string{"runs"}, failed(verification.Findings))
}

func TestWhereNoSandboxNestsTheAttemptRunsAndSaysSo(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Run("echo ran; touch new"))
	q.wrapBubblewrap(withoutNesting + `exec $real "$@"`)
	q.envelope.RequiresWrite = false
	require.Equal(t, "single_sandbox", q.complete().Notes[0].Code)
	require.Regexp(t, "(?s)ran.*Read-only file system", q.said())
}

func TestVerifyNoticesEachHoleInTheSandbox(t *testing.T) {
	t.Parallel()
	// Each rewrites the arguments of KAIWU's sandbox; the nested one is left out.
	const rewrite = withoutNesting + `for word; do shift; case "$word $1 $2" in `
	for name, test := range map[string]struct {
		rule   string
		faults []string
	}{
		"data folder":        {`"--tmpfs "*/data*) set -- "$@" --ro-bind "$1"; continue;;`, []string{"data_folder", "api"}},
		"writable workspace": {`"--ro-bind "*" /kaiwu/workspace") word=--bind;;`, []string{"read_only"}},
		"writable outside":   {`"--ro-bind /tmp/kaiwu-verify-"*[0-9]) word=--bind;;`, []string{"read_only", "workspace_write"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newQuest(t)
			q.wrapBubblewrap(rewrite + test.rule + ` esac; set -- "$@" "$word"; done; exec $real "$@"`)
			verification := q.verify()
			require.False(t, verification.Passed)

			require.Equal(t, test.faults, failed(verification.Findings))
		})
	}
}

func TestWithNoSandboxNothingStartsAndDoctorSaysWhy(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	targets := []protocol.Target{q.approval.Run.Target, {Harness: "mine", Driver: "acp", Command: []string{"/no/agent"}}}
	findings, err := runJob(q, protocol.Doctor, targets)
	require.NoError(t, err)
	require.Equal(t, []string{"harness:mine"}, failed(findings))
	require.True(t, findings[len(findings)-1].Optional)

	q.wrapBubblewrap("echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
	q.terms.Setup = []string{"true"}
	q.requireFailure(q.run(), protocol.ReasonSandboxUnavailable, "No permissions")
	require.Empty(t, q.model.Requests())
	require.NoFileExists(t, filepath.Join(q.dir(), protocol.SetupLogFile))

	q.env = append(q.env, "PATH="+t.TempDir())
	findings, err = runJob(q, protocol.Doctor, nil)
	require.NoError(t, err)
	require.Subset(t, failed(findings), []string{"git", "sandbox"})
	require.Contains(t, findings[2].Remedy, "apt install bubblewrap")
}
