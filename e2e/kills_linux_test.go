package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

var (
	killCount = flag.Int("kills", 50, "how many processes TestSeededKills kills")
	killSeed  = flag.Uint64("seed", 1, "the seed of TestSeededKills")
)

const peopleAtOnce = 3

// storm kills KAIWU's processes while people use it. The seed decides what each
// person does, whom each kill hits and how far into which step; the kernel's
// scheduling still differs from run to run.
type storm struct {
	*rig.Rig
	server atomic.Pointer[os.Process]
	timed  sync.WaitGroup

	mu    sync.Mutex
	kills map[string]int
	total int
	// spans is how long each step took when it last went well.
	spans map[string]time.Duration
	// hit holds the dispatches whose bridge or harness was killed.
	hit    map[string]bool
	quests []*app.Quest
}

func TestSeededKills(t *testing.T) {
	adoptOrphans(t)
	s := &storm{Rig: rig.Start(t), kills: map[string]int{}, spans: map[string]time.Duration{}, hit: map[string]bool{}}
	s.Complete("!say The harness is verified now")
	var people []*person
	for i := range peopleAtOnce {
		p := &person{storm: s, random: rand.New(rand.NewPCG(*killSeed, uint64(i))), project: fmt.Sprint("project-", i)}
		p.repo = testkit.Repository(t, map[string]string{"shared.txt": "start\n"})
		s.Must("POST", "/v1/projects", app.NewProject{Path: p.repo, Slug: p.project}, nil)
		people = append(people, p)
	}
	s.Stop()
	began := time.Now()

	stopServing := s.keepServing()
	var working sync.WaitGroup
	for _, p := range people {
		working.Go(func() {
			// The first round has few kills, and shows how long each step takes.
			for round := 0; !t.Failed() && (round < 2 || !s.isOver()); round++ {
				p.seeAQuestThrough(round)
			}
		})
	}
	for random := rand.New(rand.NewPCG(*killSeed, peopleAtOnce)); !s.isOver(); s.killApp("idle") {
		time.Sleep(time.Duration(random.Float64() * float64(max(2*time.Second, s.span("attempt")))))
	}
	working.Wait()
	s.timed.Wait()
	stopServing()

	t.Logf("seed %d: %d kills in %s: %v", *killSeed, s.total, time.Since(began).Round(time.Second), s.kills)
	if !t.Failed() {
		s.Serve()
		s.checkRecord(t)
	}
}

// keepServing starts the app again whenever it is killed.
func (s *storm) keepServing() (stop func()) {
	var stopping atomic.Bool
	var serving sync.WaitGroup
	serving.Go(func() {
		for !stopping.Load() {
			server := s.Command("serve", "--addr", "127.0.0.1:0")
			server.Stderr = os.Stderr
			if err := server.Start(); err != nil {
				s.T.Error(err)
				return
			}
			if s.server.Store(server.Process); stopping.Load() {
				_ = server.Process.Kill()
			}
			if _ = server.Wait(); server.ProcessState.Exited() {
				s.T.Errorf("the app ended by itself: %s", server.ProcessState)
				return
			}
		}
	})
	return func() {
		stopping.Store(true)
		if server := s.server.Swap(nil); server != nil {
			_ = server.Kill()
		}
		serving.Wait()
	}
}

func (s *storm) isOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total >= *killCount || s.T.Failed()
}

func (s *storm) count(victim string, kill func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total < *killCount && kill() == nil {
		s.kills[victim]++
		s.total++
	}
}

func (s *storm) killApp(during string) {
	s.count("app/"+during, func() error {
		if server := s.server.Swap(nil); server != nil {
			return server.Kill()
		}
		return os.ErrProcessDone
	})
}

// killUnder kills the process whose command ends with suffix or, with a choice
// above 0, one of those under it.
func (s *storm) killUnder(victim, suffix string, choice float64) {
	process, found := findDescendant(suffix)
	if !found {
		return
	}
	if choice > 0 {
		under := descendantsOf(process.pid)
		if len(under) == 0 {
			return
		}
		process = under[int(choice*float64(len(under)))]
	}
	s.count(victim, func() error {
		s.hit[suffix] = true
		return syscall.Kill(process.pid, syscall.SIGKILL)
	})
}

func (s *storm) span(step string) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spans[step]
}

func (s *storm) took(step string, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spans[step] = time.Since(since)
}

// partWay runs kill once that fraction of the step's usual time has passed.
func (s *storm) partWay(step string, fraction float64, kill func()) {
	if span := s.span(step); span > 0 {
		s.timed.Go(func() {
			time.Sleep(time.Duration(fraction * float64(span)))
			kill()
		})
	}
}

func (s *storm) checkRecord(t *testing.T) {
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		work, _ := os.ReadDir(s.Home.Path("work"))
		assert.Empty(t, work, "no workspace is left")
		assert.Len(t, descendantsOf(os.Getpid()), 1, "no process but the app is left")
	}, rig.Patience, 50*time.Millisecond)
	require.Nil(t, s.Verdict().Fault)
	s.Must("POST", "/v1/harnesses/dsh/sync?replay=true", nil, nil)
	inbox, dispatches, outcomes := testkit.ReadFile(t, s.Home.Inbox("dsh")), 1, map[string]int{}
	for _, seen := range s.quests {
		quest := s.Quest(seen.ID)
		require.Equal(t, []any{seen.Status, seen.Decision, seen.Attempts}, []any{quest.Status, quest.Decision, quest.Attempts}, "Quest %d moved after it came to rest", quest.ID)
		for _, attempt := range quest.Attempts {
			require.LessOrEqual(t, strings.Count(inbox, `"id":"dsh-`+attempt.DispatchID+`-started"`), 1, "%s ran twice", attempt.DispatchID)
			require.True(t, attempt.Failure == nil || s.hit[attempt.DispatchID], "Quest %d failed though only the app was killed: %v", quest.ID, attempt.Failure)
			if attempt.Failure != nil && attempt.Failure.Reason == protocol.ReasonInterrupted {
				_, missing := os.Stat(filepath.Join(s.Home.Outbox("dsh"), attempt.DispatchID, protocol.TranscriptFile))
				pinned := slices.ContainsFunc(attempt.Files, func(file protocol.File) bool { return file.Name == protocol.TranscriptFile })
				require.Equal(t, missing == nil, pinned, "the transcript of a killed bridge is evidence too")
			}
			if attempt.Failure != nil {
				outcomes[string(attempt.Failure.Reason)]++
			}
			outcomes["attempts "+attempt.Status]++
			dispatches++
		}
		outcomes["Quests "+quest.Status]++
	}
	folders, err := filepath.Glob(filepath.Join(s.Home.Outbox("dsh"), "*"))
	require.NoError(t, err)
	require.Len(t, folders, dispatches, "each folder of the Outbox is one recorded attempt")
	s.Refused(404, "GET", rig.QuestPath(int64(len(s.quests)+2), ""), nil)
	require.Positive(t, outcomes["attempts "+protocol.StatusCompleted])
	var integrity string
	require.NoError(t, openDatabase(t, s.Rig).QueryRow(`PRAGMA integrity_check`).Scan(&integrity))
	require.Equal(t, "ok", integrity)
	t.Log(outcomes)
}
