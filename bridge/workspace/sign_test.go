package workspace

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

// signingProject signs with an SSH key. The folder that it returns holds the
// key, and `sign`, a signing program that first runs prelude there.
func signingProject(t *testing.T, prelude string) (p *project, keys string) {
	p, keys = newProject(t, files{"a": "a\n"}), tempDir(t)
	sh(t, keys, `ssh-keygen -q -t ed25519 -N '' -f key; echo "user@example.com $(cat key.pub)" >allowed`)
	require.NoError(t, os.WriteFile(keys+"/sign", []byte("#!/bin/sh\ncd "+keys+"\n"+prelude+"\nexec ssh-keygen \"$@\"\n"), 0o755))
	p.sh("git config commit.gpgsign yes; git config gpg.format ssh; git config user.signingkey " + keys + "/key; git config gpg.ssh.allowedSignersFile " + keys + "/allowed")
	return p, keys
}

func TestAcceptSignsIfTheUsersGitDoes(t *testing.T) {
	t.Parallel()
	p, _ := signingProject(t, "")
	p.git("verify-commit", p.attempt("echo 1 >a").accept().Commit)
	p.git("verify-commit", p.deliver(p.attempt("echo 2 >a").request(protocol.DeliverBranch)).Commit)
	p.git("config", "commit.gpgsign", "off")
	require.NotContains(t, p.git("cat-file", "commit", p.attempt("echo 3 >a").accept().Commit), "gpgsig")
}

func TestAcceptSignsWithAKeyThatOnlyTheSSHAgentHas(t *testing.T) {
	p, keys := signingProject(t, "")
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(testkit.ShortTempDir(t), "agent"))
	agent := sh(t, keys, `eval "$(ssh-agent -s -a "$SSH_AUTH_SOCK")" >/dev/null; ssh-add -q key; rm key; echo $SSH_AGENT_PID`)
	defer sh(t, keys, "kill "+agent)
	p.git("config", "user.signingkey", keys+"/key.pub")
	p.git("verify-commit", p.attempt("echo 1 >a").accept().Commit)
}

func TestTheGPGAgentThatSigningStartsHoldsUpNoLaterAccept(t *testing.T) {
	p := newProject(t, files{"a": "a\n"})
	t.Setenv("GNUPGHOME", testkit.ShortTempDir(t))
	defer p.sh("gpgconf --kill gpg-agent")
	p.sh("gpg --batch --passphrase '' --quick-generate-key 'Test User <user@example.com>' ed25519; gpgconf --kill gpg-agent; git config commit.gpgsign true")
	for range 2 {
		p.git("verify-commit", p.attempt("echo more >>a").accept().Commit)
	}
}

func TestALockedKeyChangesNothing(t *testing.T) {
	t.Parallel()
	p, keys := signingProject(t, "export SSH_ASKPASS_REQUIRE=never")
	sh(t, keys, "ssh-keygen -q -p -N passphrase -f key")
	p.git("config", "gpg.ssh.program", keys+"/sign")
	require.Contains(t, p.attempt("echo 1 >a").refused("signing_failed").Message, "passphrase")
}

func TestASigningProgramThatWaitsIsEnded(t *testing.T) {
	defer func(usual time.Duration) { signingPatience = usual }(signingPatience)
	signingPatience = 3 * time.Second
	p, keys := signingProject(t, "echo $$ >pid; exec sleep 600")
	p.git("config", "gpg.ssh.program", keys+"/sign")
	require.Contains(t, p.attempt("echo 1 >a").refused("signing_failed").Message, "no answer in 3 seconds")
	pid, err := strconv.Atoi(sh(t, keys, "cat pid"))
	require.NoError(t, err)
	require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, 50*time.Millisecond)
}

func TestFilesFollowABranchThatIsCheckedOutDuringSigning(t *testing.T) {
	t.Parallel()
	p, keys := signingProject(t, "env -u GIT_DIR -u GIT_OBJECT_DIRECTORY git -C repository checkout -q main")
	a := p.attempt("echo 1 >a")
	p.sh("git checkout -qb side; git config gpg.ssh.program " + keys + "/sign; ln -s \"$PWD\" " + keys + "/repository")
	a.accept()
	require.Equal(t, clean+"\n1", p.status()+"\n"+p.sh("cat a"))
}

func TestNoFileOfTheWorkTreeRunsToSign(t *testing.T) {
	for name, configure := range map[string]string{
		"by its path":          `git config gpg.ssh.program "$PWD/bin/tool"`,
		"by a relative path":   `git config gpg.ssh.program bin/tool`,
		"through a link":       `ln -s "$PWD/bin/tool" "$keys/link"; git config gpg.ssh.program "$keys/link"`,
		"on PATH":              `git config gpg.ssh.program tool`,
		"in another work tree": `git worktree add -q "$keys/linked"; git config gpg.ssh.program "$keys/linked/bin/tool"`,
		"to choose the key":    `git config --unset user.signingkey; git config gpg.ssh.defaultKeyCommand "sh '$PWD/bin/tool'"`,
		"by an included file":  `git config -f shared gpg.ssh.program "$keys/sign"; git config include.path ../shared`,
	} {
		t.Run(name, func(t *testing.T) {
			p, keys := signingProject(t, "touch ran")
			p.attempt(`mkdir bin; printf '#!/bin/sh\ntouch ` + keys + `/ran' >bin/tool; chmod +x bin/tool`).accept()
			t.Setenv("PATH", os.Getenv("PATH")+":"+p.root+"/bin")
			p.sh("keys=" + keys + "; " + configure)
			p.attempt("echo 1 >a").refused("signing_failed")
			require.NoFileExists(t, keys+"/ran")
		})
	}
}
