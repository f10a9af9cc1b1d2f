package workspace

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

// scramble changes dir at random. Its few names make files, links and folders take each other's places.
func scramble(t *testing.T, random *rand.Rand, dir string, steps int) {
	t.Helper()
	names := []string{"a", "b c", "开物", "-n", ":(x)*", "q\"\\\n"}
	texts := []string{"", tenLines, "crlf\r\nmixed\n", "no end", "\x00\xff\xfe", "diff --git a/a b/a\n"}
	for range steps {
		path := dir
		for range 1 + random.IntN(3) {
			if info, err := os.Lstat(path); err != nil || !info.IsDir() {
				require.NoError(t, os.RemoveAll(path))
				require.NoError(t, os.Mkdir(path, 0o755))
			}
			path = filepath.Join(path, names[random.IntN(len(names))])
		}
		require.NoError(t, os.RemoveAll(path))
		switch kind := random.IntN(6); kind {
		case 0:
		case 1:
			require.NoError(t, os.Symlink([]string{"a", "..", "/nowhere"}[random.IntN(3)], path))
		default:
			require.NoError(t, os.WriteFile(path, []byte(texts[random.IntN(len(texts))]), []os.FileMode{0o644, 0o755}[kind%2]))
		}
	}
}

func TestRandomTreesArriveExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, p := rand.New(rand.NewPCG(seed, 4)), newProject(t, files{"kept": ""})
			for round := range 6 {
				a := p.open(protocol.Run{})
				require.Equal(t, contents(t, p.root, ".git"), contents(t, a.Dir, ".git"))
				scramble(t, random, a.Dir, 12)
				a.sh([]string{"true", "git add -A; git commit -q --allow-empty -m half"}[round%2])
				scramble(t, random, a.Dir, 12)
				a.finish("true").accept()
				require.Equal(t, contents(t, a.Dir, ".git"), contents(t, p.root, ".git"))
				require.Equal(t, a.change.Tree, p.git("rev-parse", "HEAD^{tree}"))
				require.Equal(t, clean, p.status())
				p.prepare()
			}
		})
	}
}

// deliverAndKill runs the job in a process of its own and, some time after
// mark says so, kills it, its git children, or all of them.
func (a *attempt) deliverAndKill(random *rand.Rand, mark func() bool) (killed bool) {
	request, err := json.Marshal(a.request(protocol.DeliverMerge))
	require.NoError(a.p, err)
	self, err := os.Executable()
	require.NoError(a.p, err)
	var answer bytes.Buffer
	job := &exec.Cmd{
		Path: self, Args: []string{"bridge", protocol.Deliver.Name}, Env: append(os.Environ(), "KAIWU_HOME="+string(a.p.home)),
		Stdin: bytes.NewReader(request), Stdout: &answer, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	require.NoError(a.p, job.Start())
	for deadline := time.Now().Add(5 * time.Second); !mark() && time.Now().Before(deadline); {
		time.Sleep(200 * time.Microsecond)
	}
	time.Sleep(time.Duration(random.IntN(40)*random.IntN(1000)) * time.Microsecond)
	victims := []int{job.Process.Pid, -job.Process.Pid}[random.IntN(2):][:1]
	if random.IntN(3) == 0 {
		children, _ := exec.Command("pgrep", "-P", strconv.Itoa(job.Process.Pid)).Output() // It fails on none.
		victims = nil
		for _, child := range strings.Fields(string(children)) {
			id, err := strconv.Atoi(child)
			require.NoError(a.p, err)
			victims = append(victims, id)
		}
	}
	for _, id := range victims {
		_ = syscall.Kill(id, syscall.SIGKILL) // It may have ended.
	}
	if job.Wait() != nil {
		return true
	}
	if _, err = protocol.Deliver.Read(&answer, nil); err != nil {
		requireProblem(a.p, err, protocol.ProblemUnfinished)
	}
	return err != nil
}

func TestAKilledDeliveryIsFinishedOnceAndLosesNoEdit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, p, kills := rand.New(rand.NewPCG(seed, 7)), newProject(t, files{"both": "", "mine": ""}), 0
			for round := range 12 {
				a := p.open(protocol.Run{})
				scramble(t, random, a.Dir, 30)
				a.finish(fmt.Sprintf("echo %d >both", round))
				want, ref := contents(t, a.Dir, ".git"), filepath.Join(p.root, ".git/refs/heads/main")
				moved := func() bool { return testkit.ReadFile(t, ref) != a.run.BaseCommit+"\n" }
				marks := []func() bool{
					func() bool { return true }, moved, moved,
					func() bool { return moved() || protocol.Exists(filepath.Join(p.root, ".staging-kaiwu-"+a.id, "whole")) },
				}
				for range 2 {
					if a.deliverAndKill(random, marks[random.IntN(len(marks))]) {
						kills++
					}
				}
				edited := []string{"mine"}
				if moved() {
					edited = []string{"both", "mine"}
				}
				for _, name := range edited {
					p.sh("echo edited >" + name)
					want[name] = contents(t, p.root, ".git")[name]
				}

				a.accept()
				require.Equal(t, a.change.Tree+"\n"+a.run.BaseCommit, p.git("rev-parse", "HEAD^{tree}", "HEAD^"))
				require.Equal(t, want, contents(t, p.root, ".git"))
				require.Equal(t, clean+"\n M "+strings.Join(edited, "\n M "), p.status())
				p.sh("git fsck --no-dangling; git checkout -q both mine")
			}
			require.Positive(t, kills)
		})
	}
}
