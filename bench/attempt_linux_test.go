package bench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const rowFirstRequest = "Approve to DSH's first model request"

func BenchmarkAttempt(b *testing.B) {
	t, w := newTable(b), newWriter()
	for _, size := range []int{800, 8000, 80_000} {
		r, column := rig.Start(b), fmt.Sprint(size, " files")
		files := map[string]string{}
		for i := range size {
			files[fmt.Sprintf("src/%d/%d/%d.txt", i%20, i/20%20, i)] = strings.Repeat(w.text(10)+"\n", 1+w.IntN(60))
		}
		testkit.Git(b, r.Repo, "config", "gc.auto", "0")
		testkit.Commit(b, r.Repo, files)
		testkit.Git(b, r.Repo, "gc", "--quiet")
		r.Complete("!say The first attempt verifies the harness.")
		measureAttempts(b, r, t, column)
		if size == 8000 {
			t.time(rowFirstRequest, "Bare DSH", median(5, func() time.Duration { return bareDSH(b, r.Repo) }))
			big := r.Complete("!run git ls-files src | head -n 2000 | xargs sed -i '1s/^/changed /'")
			browse(b, r, t, column, "review", fmt.Sprint(big.ID))
			t.time("Accept 2,000 files", column, timed(func() { r.Act(big.ID, "accept", rig.Fields{"attempt": 1}) }))
		}
		r.Stop()
	}
}

func measureAttempts(b *testing.B, r *rig.Rig, t *table, column string) {
	const runs = 5
	var spans [3][]time.Duration
	for run := range runs {
		quest := r.Create(fmt.Sprintf("!run echo %d >> README.md\n!say Done", run))
		// A person reads the card meanwhile.
		r.Eventually("the spare clone", func() bool {
			time.Sleep(time.Second)
			_, err := os.Stat(filepath.Join(r.Home.ProjectCache(1), "spare"))
			work, _ := os.ReadDir(r.Home.Path("work"))
			return err == nil && len(work) == 0
		})
		seen := len(r.Model.Requests())
		var approved, finished time.Time
		for event, err := range r.Client.Events(b.Context()) {
			require.NoError(b, err)
			if event.Type == client.EventConnected {
				approved = time.Now()
				r.Act(quest.ID, "approve", rig.Fields{"digest": quest.Digest})
			}
			if status := gjson.GetBytes(event.Data, "status").String(); status == app.StatusAwaitingConfirmation || status == app.StatusFailed {
				finished = time.Now()
				break
			}
		}
		requests := r.Model.Requests()[seen:]
		spans[0] = append(spans[0], requests[0].At.Sub(approved))
		spans[1] = append(spans[1], finished.Sub(requests[len(requests)-1].At))
		spans[2] = append(spans[2], timed(func() { r.Act(quest.ID, "accept", rig.Fields{"attempt": 1}) }))
	}
	for i, row := range []string{rowFirstRequest, "The model's last answer, through DSH's exit, to awaiting confirmation", "Accept one file"} {
		t.time(row, column, middle(spans[i]))
	}
}

const bareVariable = "KAIWU_BENCH_BARE_DSH"

// bareDSH times DSH with no sandbox and no clone. This test binary runs it in a
// network of its own, where it can reach the scripted model and nothing else.
func bareDSH(b *testing.B, repository string) time.Duration {
	command := exec.Command("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", os.Args[0])
	command.Dir, command.Env = repository, append(protocol.HostEnvironment(), bareVariable+"="+b.TempDir())
	took, err := time.ParseDuration(strings.TrimSpace(output(b, command)))
	require.NoError(b, err)
	return took
}

func TestMain(m *testing.M) {
	if scratch := os.Getenv(bareVariable); scratch == "" {
		m.Run()
	} else if err := runBareDSH(scratch); err != nil {
		panic(err)
	}
}

func runBareDSH(scratch string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	model := scripted.New(scripted.Say("Done"))
	go http.Serve(listener, model) //nolint:errcheck // It ends with the process.
	node, err := runtimes.FindNode(context.Background())
	installed, found := runtimes.Locate("dsh")
	if err != nil || !found {
		return fmt.Errorf("DSH is not installed: %w", err)
	}
	var start time.Time
	// The first run makes its home folder, as a user's would have.
	for range 2 {
		dsh := exec.Command(node.Path, installed.Program, "--profile", "headless", "Say done")
		dsh.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "DSH_HOME=" + scratch, "DSH_TELEMETRY_DISABLED=1", "DSH_PERMISSION_MODE=read-only",
			"DEEPSEEK_API_KEY=none", "DEEPSEEK_BASE_URL=http://" + listener.Addr().String(),
		}
		start = time.Now()
		if printed, err := dsh.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, printed)
		}
	}
	for _, request := range model.Requests() {
		if request.At.After(start) {
			fmt.Println(request.At.Sub(start))
			break
		}
	}
	return nil
}

// BenchmarkLoad runs many attempts at once, among event-stream clients and steady reads.
func BenchmarkLoad(b *testing.B) {
	t := newTable(b)
	for _, attempts := range []int{5, 50} {
		r, column := rig.Start(b), fmt.Sprintf("%d attempts, %d clients", attempts, 4*attempts)
		r.Complete("!say The first attempt verifies the harness.")
		r.Must("PATCH", "/v1/settings", rig.Fields{"max_parallel": attempts}, nil)
		ctx, stop := context.WithCancel(b.Context())
		var clients errgroup.Group
		var connected sync.WaitGroup
		for range 4 * attempts {
			connected.Add(1)
			clients.Go(func() error { return hearAll(ctx, r, attempts, sync.OnceFunc(connected.Done)) })
		}
		connected.Wait()
		var reads []time.Duration
		var done atomic.Bool
		reader := caller{b, r.URL, r.Token(app.ScopeRead)}
		var reading errgroup.Group
		reading.Go(func() (err error) {
			for ; err == nil && !done.Load(); time.Sleep(10 * time.Millisecond) {
				reads = append(reads, timed(func() { _, err = reader.try("GET", "/v1/quests", nil) }))
			}
			return err
		})
		t.time("All attempts, from creation to review", column, timed(func() {
			for i := range attempts {
				r.Approve(r.Create(fmt.Sprintf("!run echo %d > mine.txt", i)).ID)
			}
			require.NoError(b, clients.Wait())
		}))
		done.Store(true)
		stop()
		require.NoError(b, reading.Wait())
		for i := range attempts {
			require.Contains(b, r.Text(rig.QuestPath(int64(i+2), "/attempts/1/diff")), fmt.Sprintf("+%d\n", i))
		}
		require.True(b, r.Verdict().OK)
		t.time("A list meanwhile", column, middle(reads))
		t.set("Peak memory of `serve`", column, "%d MB", memory(b, r.PID(), "VmHWM"))
		r.Stop()
	}
}

// hearAll follows the stream until every attempt has completed, and fails on a gap in it.
func hearAll(ctx context.Context, r *rig.Rig, attempts int, connected func()) error {
	defer connected()
	var last int64
	for event, err := range r.Client.Events(ctx) {
		if connected(); err != nil {
			return err
		} else if event.Type != api.EventChange {
			continue
		}
		entry := gjson.ParseBytes(event.Data)
		if seq := entry.Get("seq").Int(); (last != 0 && seq != last+1) || entry.Get("type").String() == protocol.EventFailed {
			return fmt.Errorf("after entry %d came %s", last, event.Data)
		}
		if last = entry.Get("seq").Int(); entry.Get("type").String() == protocol.EventCompleted {
			if attempts--; attempts == 0 {
				break
			}
		}
	}
	return nil
}
