package bench

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const (
	floorColumn = "Floor"
	peerColumn  = "Backlog.md, 1000 tasks"
)

// measureFloors times bare net/http, and bare SQLite at synchronous=FULL.
func measureFloors(b *testing.B, t *table) {
	body := []byte(strings.Repeat("x", 1000))
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
	defer bare.Close()
	t.set(rowRead, floorColumn, "%.0f/s", caller{b: b, url: bare.URL}.wrk("/%s", upTo(1000)))

	db, err := sql.Open("sqlite3", filepath.Join(b.TempDir(), "floor.db")+"?_journal_mode=WAL&_synchronous=FULL&_stmt_cache_size=4")
	require.NoError(b, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE rows (id TEXT UNIQUE, hash BLOB, body TEXT)`)
	require.NoError(b, err)
	var hash [sha256.Size]byte
	commit := func(batches, size int) func() {
		return func() {
			for range batches {
				tx, err := db.Begin()
				require.NoError(b, err)
				for range size {
					hash = sha256.Sum256(append(hash[:], body[:400]...))
					_, err = tx.Exec(`INSERT INTO rows VALUES (?, ?, ?)`, rand.Text(), hash[:], string(body[:400]))
					require.NoError(b, err)
				}
				require.NoError(b, tx.Commit())
			}
		}
	}
	t.rate(rowCreate, floorColumn, 5000, timed(commit(5000, 1)))
	t.rate(rowIngest, floorColumn, 200_000, timed(commit(200, 1000)))
	t.time(rowShow, floorColumn, medianOf(21, func() { output(b, exec.Command(testkit.Binary(b), "--version")) }))
}

func measurePeer(b *testing.B, t *table, w *writer) {
	programs, _ := filepath.Glob(built("tools", "peer", "node_modules", "backlog.md-*", "backlog"))
	require.Len(b, programs, 1, "make bench installs the peer")
	repository := testkit.Repository(b, nil)
	// This is its native program, without the start of Node that its npm command adds.
	backlog := func(args ...string) *exec.Cmd {
		command := exec.Command(programs[0], args...)
		command.Dir = repository
		return command
	}
	output(b, backlog("init", "peer", "--defaults", "--integration-mode=none", "--check-branches=false", "--include-remote=false"))
	tasks := map[string]string{}
	for id := 1; id <= 1000; id++ {
		tasks[fmt.Sprintf("backlog/tasks/task-%d - Task.md", id)] = fmt.Sprintf(
			"---\nid: TASK-%d\ntitle: %s\nstatus: To Do\nassignee: []\ncreated_date: '2026-08-10'\nlabels: []\ndependencies: []\n---\n\n## Description\n\n%s\n",
			id, w.text(6), w.text(50))
	}
	testkit.Commit(b, repository, tasks)
	t.time(rowShow, peerColumn, medianOf(11, func() { output(b, backlog("task", "view", "500", "--plain")) }))

	const port = "16420"
	peer, server := caller{b: b, url: "http://127.0.0.1:" + port}, backlog("browser", "--no-open", "--port", port)
	printed, err := server.StdoutPipe()
	require.NoError(b, err)
	t.time(rowStart, peerColumn, timed(func() {
		background(b, server)
		// Polling its port while it starts can keep it from ever listening.
		for lines := bufio.NewScanner(printed); lines.Scan(); {
			if strings.Contains(lines.Text(), port) {
				break
			}
		}
		peer.do("GET", "/api/task/TASK-500", nil)
	}))
	time.Sleep(5 * time.Second)
	t.set(rowMemory, peerColumn, "%d MB", memory(b, server.Process.Pid, "VmRSS"))
	t.time(rowList, peerColumn, medianOf(11, peer.getter("/api/tasks")))
	t.rate(rowCreate, peerColumn, 50, timed(func() {
		for range 50 {
			peer.do("POST", "/api/tasks", rig.Fields{"title": w.text(6), "description": w.text(50)})
		}
	}))
	// Last, since it is still answering these long after wrk has left.
	t.set(rowRead, peerColumn, "%.0f/s", peer.wrk("/api/task/TASK-%s", []int64{500}))
}
