package bench

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

// The rows that a floor or the peer also has.
const (
	rowRead   = "REST: read one Quest"
	rowList   = "REST: list 1,000"
	rowCreate = "REST: create, one client"
	rowIngest = "Inbox: ingest"
	rowShow   = "CLI: `quest show`"
	rowStart  = "Start to first answer"
	rowMemory = "Idle memory"
)

const (
	outsideName = "outside"
	// One Quest in ten is run, and each run has a hundred events.
	runShare, eventsPerRun = 10, 100
)

// growing is a store that is filled through the API and the Inbox, and measured at each size.
type growing struct {
	*rig.Rig
	*table
	*writer
	b       *testing.B
	api     caller
	outside *rig.Outside
	column  string
	quests  int
	run     []int64
}

func BenchmarkStore(b *testing.B) {
	g := &growing{Rig: rig.Start(b), table: newTable(b), writer: newWriter(), b: b}
	g.outside = g.AddOutside(outsideName)
	g.api = caller{b, g.URL, g.Token(app.ScopeOperate)}
	for _, size := range []int{*largest / 100, *largest / 10, *largest} {
		g.column = fmt.Sprint(size, " Quests")
		g.grow(size)
		g.measureProcess()
		g.measureReads()
		g.measureClients()
		g.measureRecord()
	}
	measureFloors(b, g.table)
	measurePeer(b, g.table, g.writer)
	if g.Stop(); *keep != "" {
		output(b, exec.Command("cp", "-a", g.Home.Path(), *keep))
	}
}

func (g *growing) grow(size int) {
	bodies := make([]rig.Fields, size-g.quests)
	for i := range bodies {
		bodies[i] = g.quest()
	}
	created := make([][]byte, len(bodies))
	g.rate(rowCreate, g.column, len(bodies), timed(func() {
		for i, body := range bodies {
			created[i] = g.api.do("POST", "/v1/quests", body)
		}
	}))
	var dispatches []string
	next := 0
	g.time("REST: approve, until it is in the Outbox", g.column, medianOf(len(created)/runShare, func() {
		quest := gjson.ParseBytes(created[next])
		next, g.run = next+runShare, append(g.run, quest.Get("id").Int())
		approved := g.api.do("POST", rig.QuestPath(quest.Get("id").Int(), "/approve"), rig.Fields{"digest": quest.Get("digest").String()})
		dispatches = append(dispatches, gjson.GetBytes(approved, "attempts.0.dispatch_id").String())
	}))
	g.quests = size
	g.ingest(dispatches)
}

// ingest has fifty attempts at a time write their events in turn, while KAIWU is away.
func (g *growing) ingest(dispatches []string) {
	g.Stop()
	file, err := os.OpenFile(g.outside.Inbox, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(g.b, err)
	out, at := bufio.NewWriter(file), time.Now()
	for first := 0; first < len(dispatches); first += 50 {
		for step := range eventsPerRun {
			kind := map[int]string{0: "started", eventsPerRun - 1: "completed"}[step]
			if kind == "" {
				kind = "progress"
			}
			for _, dispatch := range dispatches[first:min(first+50, len(dispatches))] {
				at = at.Add(time.Millisecond)
				fmt.Fprintf(out, `{"schema":"kaiwu.event/v1","id":"%s-%d","type":"execution.%s","title":%q,"project_slug":"sample","occurred_at":%q,`+
					`"payload":{"dispatch_id":%[1]q,"result":%[6]q,"usage":{"input_tokens":%[2]d}}}`+"\n",
					dispatch, step, kind, g.text(5), at.Format(time.RFC3339Nano), g.text(12))
			}
		}
	}
	require.NoError(g.b, out.Flush())
	require.NoError(g.b, file.Close())
	events := len(dispatches) * eventsPerRun
	g.rate(rowIngest, g.column, events, timed(func() {
		g.restart()
		require.Equal(g.b, events, g.outside.Send().Stored)
	}))
	g.set("Inbox: peak memory meanwhile", g.column, "%d MB", memory(g.b, g.PID(), "VmHWM"))
}

func (g *growing) restart() {
	g.Serve()
	g.api.url = g.URL
}

// memory returns a line of the process's status, in MB.
func memory(b *testing.B, pid int, field string) int {
	_, rest, _ := strings.Cut(testkit.ReadFile(b, fmt.Sprintf("/proc/%d/status", pid)), field+":")
	kilobytes, err := strconv.Atoi(strings.Fields(rest)[0])
	require.NoError(b, err)
	return kilobytes / 1000
}

// processorTime sums the threads of a process.
func processorTime(b *testing.B, pid int) (total time.Duration) {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	require.NoError(b, err)
	for _, thread := range threads {
		nanoseconds, _ := strconv.Atoi(strings.Fields(testkit.ReadFile(b, fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name())))[0])
		total += time.Duration(nanoseconds)
	}
	return total
}

func (g *growing) anyQuest() string { return fmt.Sprint(g.run[g.IntN(len(g.run))]) }

func (g *growing) measureProcess() {
	g.time(rowStart, g.column, median(9, func() time.Duration {
		g.Stop()
		return timed(func() {
			g.restart()
			g.api.do("GET", "/v1/quests/"+g.anyQuest(), nil)
		})
	}))
	const rest = 5 * time.Second
	time.Sleep(time.Second)
	before := processorTime(g.b, g.PID())
	time.Sleep(rest)
	g.set(rowMemory, g.column, "%d MB", memory(g.b, g.PID(), "VmRSS"))
	g.set("Idle processor", g.column, "%.3f %%", 100*(processorTime(g.b, g.PID())-before).Seconds()/rest.Seconds())
}

func (g *growing) measureReads() {
	g.set(rowRead, g.column, "%.0f/s", g.api.wrk("/v1/quests/%s", g.run[:1]))
	g.set("REST: read a random Quest", g.column, "%.0f/s", g.api.wrk("/v1/quests/%s", upTo(g.quests)))
	g.set("REST: read a random Quest that has run", g.column, "%.0f/s", g.api.wrk("/v1/quests/%s", g.run))
	g.time(rowList, g.column, medianOf(31, g.api.getter("/v1/quests?limit=1000")))
	slowest := func(row string, paths ...string) {
		var worst time.Duration
		for _, path := range paths {
			took := medianOf(7, g.api.getter(path))
			if worst = max(worst, took); testing.Verbose() {
				fmt.Fprintln(os.Stderr, "   ", took, path)
			}
		}
		g.time(row, g.column, worst)
	}
	const list = "/v1/quests?"
	slowest("REST: filter, the slowest of 8", list+"status=failed", list+"status=queued,awaiting_result_confirmation&sort=updated", list+"harness=codex",
		list+"project=sample&risk=high&sort=priority", list+"status=awaiting_approval&sort=priority", list+"status=awaiting_approval&sort=updated",
		list+"path="+g.Repo+"/README.md", list+"risk=low&status=awaiting_result_confirmation")
	var searches []string
	// Even words are English and odd ones Chinese; the first are the most common.
	for _, words := range []string{g.words[0], g.words[1], g.words[40], g.words[41], g.words[9000], g.words[9001], g.words[2] + " " + g.words[300], g.words[3] + g.words[5], g.words[6][:2], "absent"} {
		searches = append(searches, list+"q="+url.QueryEscape(words))
	}
	slowest("REST: search, the slowest of 10", searches...)
	slowest("REST: counts, timelines and usage, the slowest of 5", "/v1/quests/counts", "/v1/quests/counts?project=sample", "/v1/timeline?brief=true&limit=100",
		"/v1/quests/"+g.anyQuest()+"/timeline", "/v1/usage")
	g.time("REST: approval card", g.column, medianOf(11, g.api.getter("/v1/quests/2/terms")))
}

func (g *growing) measureClients() {
	command := func(args ...string) time.Duration {
		return median(21, func() time.Duration {
			prepared := g.Command(args...)
			return timed(func() { output(g.b, prepared) })
		})
	}
	g.time(rowShow, g.column, command("quest", "show", g.anyQuest()))
	g.time("CLI: `quest list`", g.column, command("quest", "list"))
	g.time("CLI: `quest create`", g.column, command("quest", "create", "--title", g.text(5), "--draft"))
	desktop := func(args ...string) time.Duration {
		return medianOf(21, func() {
			prepared := exec.Command(built("bin", "kaiwu"), args...)
			prepared.Env = g.Env
			output(g.b, prepared)
		})
	}
	g.time("CLI, desktop build: `quest show`", g.column, desktop("quest", "show", g.anyQuest()))
	g.time("CLI, desktop build: `--version`", g.column, desktop("--version"))

	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(g.b.Context(), &sdk.CommandTransport{Command: g.Command("mcp")}, nil)
	require.NoError(g.b, err)
	g.time("MCP: `get_quest`", g.column, medianOf(51, func() {
		result, err := session.CallTool(g.b.Context(), &sdk.CallToolParams{Name: "get_quest", Arguments: rig.Fields{"id": g.run[g.IntN(len(g.run))]}})
		require.NoError(g.b, err)
		require.False(g.b, result.IsError, result.Content)
	}))
	require.NoError(g.b, session.Close())

	g.measureStream()
	g.measureScreens()
	g.Stop()
	g.time("CLI: `quest show`, with no app running", g.column, command("quest", "show", g.anyQuest()))
	g.measureWindow()
	g.restart()
}

func (g *growing) measureStream() {
	var samples []time.Duration
	var written time.Time
	for event, err := range g.Client.Events(g.b.Context()) {
		require.NoError(g.b, err)
		if event.Type == api.EventChange {
			samples = append(samples, time.Since(written))
		}
		if len(samples) == 21 {
			break
		}
		time.Sleep(20 * time.Millisecond)
		written = time.Now()
		g.outside.Append(rig.Line(fmt.Sprint(written.UnixNano()), "progress"))
	}
	g.outside.Send()
	g.time("Inbox line to an event-stream client", g.column, middle(samples))
}

func (g *growing) measureRecord() {
	var tasks strings.Builder
	for range 200 {
		fmt.Fprintf(&tasks, "- [ ] %s\n", g.text(9))
	}
	g.time("Import 200 tasks", g.column, timed(func() {
		g.api.do("POST", "/v1/quests/import", app.TaskList{Project: rig.Project, Markdown: tasks.String()})
	}))
	g.time("Audit: verify", g.column, timed(func() { require.True(g.b, g.Verdict().OK) }))
	g.time("Audit: export all", g.column, timed(g.api.getter("/v1/audit/export")))
	g.time("Audit: export one Quest", g.column, timed(g.api.getter("/v1/quests/"+g.anyQuest()+"/bundle")))
	g.time("Backup", g.column, timed(g.api.getter("/v1/backup")))
	g.time("Inbox: replay", g.column, timed(func() { g.api.do("POST", "/v1/harnesses/outside/sync?replay=true", nil) }))
	g.outside.Send()
}
