package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

// story is a clean Inbox of one attempt, a line for each event.
func story(dispatchID string) []string {
	lines := []string{
		rig.Line(dispatchID, "started", rig.Fields{"session_id": "s-1"}),
		rig.Line(dispatchID, "progress", rig.Fields{"usage": rig.Fields{"input_tokens": 10}}),
		rig.Line(dispatchID, "waiting", rig.Fields{"usage": rig.Fields{"input_tokens": 20, "output_tokens": 5}}),
		rig.Line(dispatchID, "completed", rig.Fields{"result": "完成 a/b"}),
	}
	for i, line := range lines {
		lines[i] = strings.Replace(line, "T10:00:00", fmt.Sprintf("T10:0%d:00", i), 1)
	}
	return lines
}

// told is all that events decide of a Quest with one attempt.
type told struct {
	Status  string
	Outcome store.Outcome
	Events  int
}

func toldOf(r *rig.Rig, id int64) told {
	quest := r.Quest(id)
	return told{quest.Status, quest.Attempts[0].Outcome, strings.Count(r.Text(rig.QuestPath(id, "/timeline")), `"kind":"event"`)}
}

func cleanlyTold(r *rig.Rig, outside *rig.Outside) told {
	quest := outside.Dispatch()
	outside.Send(story(quest.Attempts[0].DispatchID)...)
	clean := toldOf(r, quest.ID)
	require.Equal(r.T, []any{app.StatusAwaitingConfirmation, "完成 a/b", int64(25), 4}, []any{clean.Status, clean.Outcome.Result, clean.Outcome.Usage.TotalTokens, clean.Events})
	return clean
}

func setAside(r *rig.Rig, outside *rig.Outside) []store.RejectedLine {
	var page struct {
		Items []store.RejectedLine `json:"items"`
	}
	r.Must("GET", "/v1/harnesses/"+outside.Name+"/rejected", nil, &page)
	slices.Reverse(page.Items)
	return page.Items
}

func TestEachWayOfWritingAnInboxGivesTheCleanState(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	clean := cleanlyTold(r, outside)
	for name, respell := range map[string]*strings.Replacer{
		"byte order marks": strings.NewReplacer(`{"id"`, "\ufeff"+`{"id"`),
		"CRLF":             strings.NewReplacer("\n", "\r\n"),
		"blank lines":      strings.NewReplacer("\n", " \n\n\t\r\n"),
		"spaces":           strings.NewReplacer(`":`, `" : `, `,"`, `, "`),
		"escapes":          strings.NewReplacer("/", `\/`, "完", `\u5B8C`),
		"times in UTC":     strings.NewReplacer("T10:", "t02:", ":00+08:00", ":00.000000z"),
		"a space for T":    strings.NewReplacer("T10:", " 07:", "+08:00", "+05:00"),
		"nulls":            strings.NewReplacer(`"payload":{`, `"status":null,"summary":null,"project_slug":null,"payload":{"error":null,`),
		"unknown fields":   strings.NewReplacer(`"payload":{`, `"vendor":{"a":[1]},"payload":{"step":3,`),
		"loose counts":     strings.NewReplacer(`:20,`, `:20.0,`, `:5}`, `:"5"},"files":["a.go"]`),
		"megabytes":        strings.NewReplacer(`"payload":{"dispatch_id"`, `"log":"`+strings.Repeat("x", 2<<20)+`","payload":{"dispatch_id"`),
		"no final newline": strings.NewReplacer(`completed"}`+"\n", `completed"}`),
	} {
		quest := outside.Dispatch()
		text := strings.Join(story(quest.Attempts[0].DispatchID), "")
		require.NotEqual(t, text, respell.Replace(text), name)
		require.Equal(t, store.SyncCounts{Stored: 4}, outside.Send(respell.Replace(text)), name)
		require.Equal(t, clean, toldOf(r, quest.ID), name)
		require.Equal(t, store.SyncCounts{Duplicates: 1}, outside.Send("\n", respell.Replace(story(quest.Attempts[0].DispatchID)[0])), name)
	}
	quest := outside.Dispatch()
	outside.Send(story(strings.ToUpper(quest.Attempts[0].DispatchID))...)
	require.Equal(t, clean, toldOf(r, quest.ID), "a UUID in capitals")
}

func TestNoOrderRepeatChunkingOrRotationChangesTheState(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	clean, rotations := cleanlyTold(r, outside), 0
	rapid.Check(t, func(t *rapid.T) {
		quest := outside.Dispatch()
		lines := story(quest.Attempts[0].DispatchID)
		order := rapid.Permutation(append([]int{0, 1, 2, 3}, rapid.SliceOfN(rapid.IntRange(0, 3), 0, 4).Draw(t, "repeats")...)).Draw(t, "order")
		for _, i := range order {
			line := rapid.SampledFrom([]string{"", "\ufeff", "\n"}).Draw(t, "before") + lines[i]
			cut := rapid.IntRange(0, len(line)).Draw(t, "cut")
			outside.Send(line[:cut])
			outside.Append(line[cut:])
			written, err := os.ReadFile(outside.Inbox)
			require.NoError(t, err)
			rotated := fmt.Sprint(outside.Inbox, ".", rotations)
			switch rotations++; rapid.SampledFrom([]string{"", "", "rename", "copy and truncate", "truncate", "rewrite", "replace"}).Draw(t, "then") {
			case "rename":
				require.NoError(t, os.Rename(outside.Inbox, rotated))
			case "copy and truncate":
				require.NoError(t, os.WriteFile(rotated, written, 0o600))
				require.NoError(t, os.Truncate(outside.Inbox, 0))
			case "truncate":
				outside.Send()
				require.NoError(t, os.Truncate(outside.Inbox, 0))
			case "rewrite":
				backwards := slices.Collect(strings.Lines(string(written)))
				slices.Reverse(backwards)
				require.NoError(t, os.WriteFile(outside.Inbox, []byte(strings.Join(backwards, "")), 0o600))
			case "replace":
				require.NoError(t, os.WriteFile(outside.Inbox+".new", written, 0o600))
				require.NoError(t, os.Rename(outside.Inbox+".new", outside.Inbox))
			}
		}
		outside.Send()
		require.Equal(t, clean, toldOf(r, quest.ID))
		r.Must("POST", "/v1/harnesses/outside/sync?replay=true", nil, nil)
		require.Equal(t, clean, toldOf(r, quest.ID))
		require.Empty(t, setAside(r, outside))
	})
	require.Nil(t, r.Verdict().Fault)
}

func TestAnInboxThatWasRotatedTwiceWhileKAIWUWasOffLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	clean, quest := cleanlyTold(r, outside), outside.Dispatch()
	r.Stop()

	for i, line := range story(quest.Attempts[0].DispatchID) {
		if outside.Append(line); i < 3 {
			require.NoError(t, os.Rename(outside.Inbox, fmt.Sprint(outside.Inbox, ".", 3-i)))
		}
	}
	testkit.WriteFiles(t, filepath.Dir(outside.Inbox), map[string]string{"events-other.jsonl": "not ours\n", "events.jsonl.4.gz": "\x1f\x8b\n"})
	r.Serve()

	require.Equal(t, store.SyncCounts{Stored: 4}, outside.Send())
	require.Equal(t, clean, toldOf(r, quest.ID))
}

func TestACopiedAndTruncatedInboxThatStartsTheSameWayLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	lines := story(outside.Dispatch().Attempts[0].DispatchID)
	outside.Send(lines[0])
	r.Stop()

	testkit.WriteFiles(t, filepath.Dir(outside.Inbox), map[string]string{"events.jsonl.1": lines[0] + lines[1], "events.jsonl": lines[0] + lines[2]})
	r.Serve()

	require.Equal(t, store.SyncCounts{Stored: 2}, outside.Send())
}

func TestABadLineIsSetAsideWithItsNumberAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	quest := outside.Dispatch()
	lines := story(quest.Attempts[0].DispatchID)

	counts := outside.Send(lines[0], "\n", "Traceback (most recent call last):\n", lines[1][:40]+"\n", strings.Replace(lines[1], "+08:00", "", 1),
		lines[3], strings.Replace(lines[3], "完成", "Forged", 1), strings.Repeat("[", 1_000_000)+"\n")

	require.Equal(t, store.SyncCounts{Stored: 2, Rejected: 5}, counts)
	r.Must("POST", "/v1/harnesses/outside/sync?replay=true", nil, nil)
	rejected := setAside(r, outside)
	require.Len(t, rejected, 5)
	for i, cause := range []string{"not valid JSON at byte 1", "not valid JSON", "RFC 3339", "other content", "not a JSON object"} {
		require.Equal(t, []int64{3, 4, 5, 7, 8}[i], rejected[i].Line)
		require.Contains(t, rejected[i].Cause, cause)
	}
	require.Equal(t, "Traceback (most recent call last):", rejected[0].Text)
	require.Equal(t, "完成 a/b", r.Quest(quest.ID).Attempts[0].Result)
	var harness app.Harness
	r.Must("GET", "/v1/harnesses/outside", nil, &harness)
	require.Equal(t, 5, harness.RejectedLines)
}

func TestABadLineThatArrivesInPiecesIsSetAsideOnceAndWhole(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	lines := story(outside.Dispatch().Attempts[0].DispatchID)

	require.Equal(t, store.SyncCounts{Stored: 1, Rejected: 1}, outside.Send(lines[0], "DEB"))
	require.Equal(t, "DEB", setAside(r, outside)[0].Text)
	require.Zero(t, outside.Send("UG "))
	require.Equal(t, store.SyncCounts{Stored: 1}, outside.Send(lines[3], lines[1]))

	rejected := setAside(r, outside)
	require.Len(t, rejected, 1)
	require.Equal(t, "DEBUG "+strings.TrimSpace(lines[3]), rejected[0].Text)
	require.EqualValues(t, 2, rejected[0].Line)
}

func TestLateAndForeignEventsAreKeptAndMoveNothing(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside, other := r.AddOutside("outside"), r.AddOutside("other")
	quest := outside.Dispatch()
	first := quest.Attempts[0].DispatchID
	outside.Send(rig.Line(first, "failed", rig.Fields{"error": "No credit"}))
	second := r.Retry(quest.ID).Attempts[1].DispatchID

	require.Equal(t, 3, outside.Send(rig.Line(first, "started"), rig.Line(first, "completed"), rig.Line("unknown", "completed")).Stored)
	require.Equal(t, 1, other.Send(rig.Line(second, "completed")).Stored)

	quest = r.Quest(quest.ID)
	require.Equal(t, app.StatusQueued, quest.Status)
	require.Equal(t, "No credit", quest.Attempts[0].Failure.Message)
	require.Equal(t, protocol.StatusQueued, quest.Attempts[1].Status)
	// The other harness has not used up the id.
	outside.Send(rig.Line(second, "completed"))
	require.Equal(t, app.StatusAwaitingConfirmation, r.Quest(quest.ID).Status)
}

func TestNoValueInAnEventSpoilsTheRecord(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	for _, at := range []string{"9999-12-31T23:59:59-08:00", "0000-01-01T00:00:00+08:00"} {
		dispatchID := outside.Dispatch().Attempts[0].DispatchID
		line := strings.NewReplacer("2026-08-10T10:00:00+08:00", at, "It ", `\u0000\ud83d\u2028`, `"n":0`, `"n":1e999,"m":-0.10`).
			Replace(rig.Line(dispatchID, "completed", rig.Fields{"n": 0, "usage": rig.Fields{"input_tokens": int64(1<<63 - 1)}}))
		deep := strings.Replace(rig.Line(dispatchID, "progress"), "{", `{"deep":`+strings.Repeat("[", 9999)+strings.Repeat("]", 9999)+",", 1)
		require.Equal(t, store.SyncCounts{Stored: 1, Rejected: 1}, outside.Send(line, deep))
	}

	for _, path := range []string{"/v1/usage", "/v1/timeline", "/v1/quests"} {
		require.NotEmpty(t, r.Text(path))
	}
	require.Nil(t, r.Verdict().Fault)
	require.Nil(t, verifyText(t, r.Text("/v1/audit/export")).Fault)
}

func TestASyncReadsOnlyWhatIsNewAndAReplayReadsAll(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	var lines []string
	for i := range 2500 {
		lines = append(lines, rig.Line(fmt.Sprint("other-", i), "progress"))
	}
	require.Equal(t, store.SyncCounts{Stored: 2500}, outside.Send(lines...))
	r.Stop()

	// Only a sync that read the old part again could find this.
	spoiled := strings.Replace(strings.Join(lines, ""), `{"id":"other-1000-`, `!"id":"other-1000-`, 1)
	require.NoError(t, os.WriteFile(outside.Inbox, []byte(spoiled+rig.Line("new", "progress")), 0o600))
	r.Serve()

	require.Equal(t, store.SyncCounts{Stored: 1}, outside.Send())
	require.Zero(t, outside.Send())
	var counts store.SyncCounts
	r.Must("POST", "/v1/harnesses/outside/sync?replay=true", nil, &counts)
	require.Equal(t, store.SyncCounts{Duplicates: 2500, Rejected: 1}, counts)
}

func TestAReplayRebuildsAttemptsFromTheRecordWithNoInbox(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	quest := outside.Dispatch()
	r.Act(quest.ID, "cancel")
	outside.Send(rig.Line(quest.Attempts[0].DispatchID, "completed"))
	outside.Send(story(r.Retry(quest.ID).Attempts[1].DispatchID)...)
	before := r.Quest(quest.ID)
	require.NoError(t, os.Remove(outside.Inbox))
	tamper(t, r.Home, `UPDATE attempts SET document = json_set(document, '$.status', 'running', '$.result', 'lost');
		UPDATE quest_documents SET document = json_set(document, '$.status', 'running')`)
	require.Contains(t, r.Verdict().Fault.Message, "--replay")

	r.Must("POST", "/v1/harnesses/outside/sync?replay=true", nil, nil)

	require.Equal(t, before, r.Quest(quest.ID))
	require.Nil(t, r.Verdict().Fault)
}

func TestSecretsInAnInboxAndInAQuestNeverEnterTheRecord(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside, token := r.AddOutside("outside"), r.Token(app.ScopeRead)
	quest := outside.Dispatch()
	dispatchID, escaped := quest.Attempts[0].DispatchID, strings.ReplaceAll(rig.Key, "-", `\u002d`)

	counts := outside.Send(
		strings.Replace(rig.Line(dispatchID, "started"), "It ", escaped, 1),
		rig.Line(dispatchID, "failed", rig.Fields{"error": rig.Key + " " + token, rig.Key: `{"key":"` + escaped + `"}`}),
		`{"broken": "`+escaped+"\n", strings.Repeat("x", 1000)+rig.Key+"\n", `{"schema":"`+rig.Key+`"}`+"\n")

	require.Equal(t, store.SyncCounts{Stored: 2, Rejected: 3}, counts)
	require.Equal(t, "[masked] [masked]", r.Quest(quest.ID).Attempts[0].Failure.Message)
	for _, fields := range []rig.Fields{{"goal": "Use " + rig.Key}, {"title": token}, {"checks": []string{"curl " + strings.ReplaceAll(rig.Key, "-", "%2D")}}} {
		require.Equal(t, "contains_secret", r.Refused(422, "POST", "/v1/quests", rig.Draft("Do it", fields)).Code)
	}
	r.Stop()
	database := testkit.ReadFile(t, r.Home.Database())
	require.Contains(t, database, protocol.Masked)
	require.NotContains(t, database, rig.Key[len("sk-rig-"):][:12])
	require.NotContains(t, database, token)
}

func TestAKeyStoredAfterAnApprovalIsNotDispatched(t *testing.T) {
	t.Parallel()
	const laterKey = "sk-later-0123456789"
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	first := outside.Dispatch()
	quest := outside.Dispatch(rig.Fields{"goal": "Use " + laterKey, "depends_on": []int64{first.ID}})
	r.Stop()
	r.Env = append(r.Env, "DEEPSEEK_API_KEY="+laterKey)
	r.Serve()

	outside.Send(rig.Line(first.Attempts[0].DispatchID, "completed"))
	r.Act(first.ID, "accept", rig.Fields{"attempt": 1})

	attempt := r.Await(quest.ID, app.StatusFailed).Attempts[0]
	require.Contains(t, attempt.Failure.Message, "stored key")
	require.NoDirExists(t, filepath.Join(outside.Outbox, attempt.DispatchID))
	require.Nil(t, r.Verdict().Fault)
}

func TestCachedInputThatABridgeCountsApartMakesNoCostNegative(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	quest := outside.Dispatch(rig.Fields{"model": "deepseek-v4-flash"})

	outside.Send(rig.Line(quest.Attempts[0].DispatchID, "completed", rig.Fields{"usage": rig.Fields{"input_tokens": 10, "cached_input_tokens": 9000}}))

	require.Positive(t, *r.Quest(quest.ID).Cost)
}
