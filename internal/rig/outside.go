package rig

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/store"
)

// Outside is a jsonl harness whose bridge the test plays.
type Outside struct {
	rig                 *Rig
	Name, Inbox, Outbox string
}

// AddOutside adds a jsonl harness.
func (r *Rig) AddOutside(name string) *Outside {
	r.T.Helper()
	dir := r.T.TempDir()
	o := &Outside{r, name, filepath.Join(dir, "events.jsonl"), filepath.Join(dir, "outbox")}
	r.Must("POST", "/v1/harnesses", Fields{"name": name, "driver": "jsonl", "inbox": o.Inbox, "outbox": o.Outbox}, nil)
	return o
}

// Dispatch creates and approves a Quest for this harness.
func (o *Outside) Dispatch(more ...Fields) *app.Quest {
	o.rig.T.Helper()
	return o.rig.Approve(o.rig.Create("Do it", append(more, Fields{"harness": o.Name})...).ID)
}

// Line returns an event such as "started" or "completed" of a dispatch, with its line break.
func Line(dispatchID, what string, payload ...Fields) string {
	line, _ := json.Marshal(Fields{
		"schema": "kaiwu.event/v1", "id": dispatchID + "-" + what, "type": "execution." + what, "title": "It " + what,
		"occurred_at": "2026-08-10T10:00:00+08:00", "payload": merged(Fields{"dispatch_id": dispatchID}, payload),
	}, json.Deterministic(true))
	return string(line) + "\n"
}

// Append adds text to the Inbox as it is.
func (o *Outside) Append(text ...string) {
	o.rig.T.Helper()
	file, err := os.OpenFile(o.Inbox, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(o.rig.T, err)
	defer file.Close()
	_, err = file.WriteString(strings.Join(text, ""))
	require.NoError(o.rig.T, err)
}

// Send appends text, and syncs.
func (o *Outside) Send(text ...string) (counts store.SyncCounts) {
	o.rig.T.Helper()
	if len(text) > 0 {
		o.Append(text...)
	}
	o.rig.Must("POST", "/v1/harnesses/"+o.Name+"/sync", nil, &counts)
	return counts
}
