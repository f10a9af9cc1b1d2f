package store

import (
	"cmp"
	"database/sql"
	"math"
	"time"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
)

// Harness is one that the user added, or what they changed of a preset.
type Harness struct {
	protocol.Target
	Inbox string `json:"inbox,omitempty"`
}

// Harnesses returns the stored harnesses by name.
func (r Reader) Harnesses() ([]Harness, error) {
	return list(r, scanDocument[Harness], `SELECT document FROM harnesses ORDER BY name`)
}

// SaveHarness adds or replaces a harness.
func (tx *Tx) SaveHarness(harness Harness) error {
	return tx.exec(`REPLACE INTO harnesses VALUES (?, ?)`, harness.Harness, document{harness})
}

// DeleteHarness forgets a harness. Its attempts and events stay.
func (tx *Tx) DeleteHarness(name string) error {
	return tx.exec(`DELETE FROM harnesses WHERE name = ?`, name)
}

// Cursor is how far an Inbox has been stored, and how to know that file again.
type Cursor struct {
	protocol.Position
	// Mark hashes the first and the last bytes that were read.
	Mark     string `json:"mark"`
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	// OpenLine is the hash under which the line at Position was set aside, with no end yet.
	OpenLine string `json:"open_line,omitempty"`
	// Unreported sums the syncs that nobody asked for, until somebody does.
	Unreported SyncCounts `json:"unreported"`
}

// SyncCounts say what became of the lines of an Inbox.
type SyncCounts struct {
	Stored     int `json:"stored"`
	Duplicates int `json:"duplicates"`
	Rejected   int `json:"rejected"`
}

// Cursor returns the zero Cursor for an Inbox that was never read.
func (r Reader) Cursor(harness string) (cursor Cursor, err error) {
	err = r.loadInto(&cursor, `SELECT document FROM inbox_cursors WHERE harness = ?`, harness)
	return cursor, err
}

// SaveCursor belongs in the transaction that stores the lines before it.
func (tx *Tx) SaveCursor(harness string, cursor Cursor) error {
	return tx.exec(`REPLACE INTO inbox_cursors VALUES (?, ?)`, harness, document{cursor})
}

// RejectedLine is a line of an Inbox that was set aside.
type RejectedLine struct {
	ID      int64     `json:"id"`
	Harness string    `json:"harness"`
	Line    int64     `json:"line"`
	Cause   string    `json:"cause"`
	Text    string    `json:"text" doc:"The start of the line."`
	At      time.Time `json:"at"`
}

// Reject sets a line aside, once for each hash.
func (tx *Tx) Reject(line RejectedLine, hash string) error {
	return tx.exec(`INSERT INTO rejected_lines (harness, hash, document) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
		line.Harness, hash, document{line})
}

// Unreject forgets a line that was set aside.
func (tx *Tx) Unreject(harness, hash string) error {
	return tx.exec(`DELETE FROM rejected_lines WHERE harness = ? AND hash = ?`, harness, hash)
}

// RejectedLines returns the newest lines with an id below before, unless that is 0.
func (r Reader) RejectedLines(harness string, before int64, limit int) ([]RejectedLine, error) {
	scan := func(row *sql.Rows) (line RejectedLine, err error) {
		var id int64
		var text sql.RawBytes
		if err := row.Scan(&id, &text); err != nil {
			return line, err
		}
		err = json.Unmarshal(text, &line)
		line.ID = id
		return line, err
	}
	return list(r, scan, `SELECT id, document FROM rejected_lines WHERE +harness = ? AND id < ? ORDER BY id DESC LIMIT ?`,
		harness, cmp.Or(before, math.MaxInt64), limit)
}

// CountRejected counts the lines of a harness that were set aside.
func (r Reader) CountRejected(harness string) (count int, err error) {
	err = r.sql.QueryRow(`SELECT count(*) FROM rejected_lines WHERE harness = ?`, harness).Scan(&count)
	return count, err
}
