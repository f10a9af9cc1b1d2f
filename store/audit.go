package store

import (
	"crypto/ed25519"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
)

// The kinds of audit entry. A bridge chooses an event's type and title, so
// only the kind tells what KAIWU itself recorded.
const (
	KindDecision = "decision"
	KindEvent    = "event"
)

// Entry is one link of the audit chain, and one row of a timeline.
type Entry struct {
	Seq     int64          `json:"seq"`
	At      time.Time      `json:"at" doc:"When KAIWU recorded it. An event's own time is in its data."`
	Kind    string         `json:"kind" enum:"decision,event"`
	Type    string         `json:"type"`
	Title   string         `json:"title"`
	Actor   protocol.Actor `json:"actor"`
	Project string         `json:"project,omitempty"`
	QuestID int64          `json:"quest_id,omitzero"`
	Attempt int            `json:"attempt,omitzero"`
	Status  string         `json:"status,omitempty" doc:"The Quest's status afterwards."`
	Harness string         `json:"harness,omitempty"`
	EventID string         `json:"event_id,omitempty"`
	Data    jsontext.Value `json:"data,omitzero" doc:"The whole event, or what was decided."`
	Hash    Hash           `json:"hash"`
}

// Hash is a SHA-256, written in hexadecimal.
type Hash [sha256.Size]byte

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("%.80q is not a SHA-256", text)
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// Link returns the hash that the entry must have when it follows previous.
func (e *Entry) Link(previous Hash) Hash {
	covered := append(make([]byte, 0, 512), previous[:]...)
	for _, number := range []int64{e.Seq, e.At.UnixMilli(), e.QuestID, int64(e.Attempt)} {
		covered = binary.BigEndian.AppendUint64(covered, uint64(number)) //nolint:gosec // Only the bits matter.
	}
	for _, text := range []string{e.Kind, e.Type, e.Title, e.Actor.Name, e.Actor.Channel, e.Project, e.Status, e.Harness, e.EventID} {
		covered = append(binary.BigEndian.AppendUint64(covered, uint64(len(text))), text...)
	}
	data := sha256.Sum256(e.Data)
	return sha256.Sum256(append(covered, data[:]...))
}

// Head is the signed end of the chain.
type Head struct {
	Seq       int64  `json:"seq"`
	Hash      Hash   `json:"hash"`
	Signature []byte `json:"signature"`
}

func (h Head) message() []byte {
	return fmt.Appendf(nil, "kaiwu.audit/v1 %d %x", h.Seq, h.Hash[:])
}

// SignedBy reports whether key signed this head.
func (h Head) SignedBy(key ed25519.PublicKey) bool {
	return ed25519.Verify(key, h.message(), h.Signature)
}

// Head returns the stored head, unchecked, and the number of the newest entry
// at that same moment. A missing head is the zero Head, which no key signed.
func (r Reader) Head() (head Head, last int64, err error) {
	var hash []byte
	err = r.sql.QueryRow(`SELECT last, coalesce(seq, 0), hash, signature
		FROM (SELECT coalesce(max(seq), 0) AS last FROM audit) LEFT JOIN audit_head`).Scan(&last, &head.Seq, &hash, &head.Signature)
	copy(head.Hash[:], hash)
	return head, last, err
}

// headToExtend returns what the next entry follows. Extending a head that is
// not ours would put our signature on a forgery, so the chain then goes on
// from a hash that nothing has, and stays broken at that place for good.
func (db *DB) headToExtend() (Head, error) {
	head, last, err := Reader{db.writer}.Head()
	if public, _ := db.key.Public().(ed25519.PublicKey); head.Seq < last || !head.SignedBy(public) {
		head = Head{Seq: last, Hash: sha256.Sum256([]byte("broken"))}
	}
	return head, err
}

func (tx *Tx) signHead(key ed25519.PrivateKey) error {
	tx.head.Signature = ed25519.Sign(key, tx.head.message())
	return tx.exec(`REPLACE INTO audit_head VALUES (1, ?, ?, ?)`, tx.head.Seq, tx.head.Hash[:], tx.head.Signature)
}

// ErrDuplicate means that the harness already has an event with this id.
var ErrDuplicate = errors.New("duplicate event")

// Record appends an entry to the chain.
func (tx *Tx) Record(e Entry) error {
	e.Seq, e.At = tx.head.Seq+1, time.UnixMilli(e.At.UnixMilli()).UTC()
	// An export is JSON, so it could not repeat bytes that are not UTF-8.
	e.Title, e.Actor.Name = strings.ToValidUTF8(e.Title, "\ufffd"), strings.ToValidUTF8(e.Actor.Name, "\ufffd")
	e.Hash = e.Link(tx.head.Hash)
	result, err := tx.tx.Exec(`INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (harness, event_id) WHERE event_id != '' DO NOTHING`,
		e.Seq, e.At.UnixMilli(), e.Kind, e.Type, e.Title, e.Actor.Name, e.Actor.Channel, e.Project,
		e.QuestID, e.Attempt, e.Status, e.Harness, e.EventID, e.Hash[:], string(e.Data))
	if err != nil {
		return err
	}
	if inserted, err := result.RowsAffected(); err != nil {
		return err
	} else if inserted == 0 {
		return ErrDuplicate
	}
	tx.head = Head{Seq: e.Seq, Hash: e.Hash}
	tx.entries = append(tx.entries, e)
	return nil
}

// EventData returns the stored event with this identity.
func (r Reader) EventData(harness, eventID string) (data []byte, err error) {
	err = r.sql.QueryRow(`SELECT data FROM audit WHERE harness = ? AND event_id = +? AND event_id != ''`, harness, eventID).Scan(&data)
	return data, notFound(err)
}

// EntryFilter selects a page of the chain. Zero fields select everything.
type EntryFilter struct {
	QuestID       int64
	Project       string
	After, Before int64
	NewestFirst   bool
	NoProgress    bool
	// Entries with more than MaxData bytes of data come without it.
	MaxData int
	Limit   int
}

// pageBytes ends a page early, so that large events cannot fill the memory.
const pageBytes = 8 << 20

// Entries returns a page of the chain. Only an empty page means the end.
func (r Reader) Entries(filter EntryFilter) ([]Entry, error) {
	page, _, err := r.appendPage(nil, filter)
	return page, err
}

func (r Reader) appendPage(page []Entry, filter EntryFilter) (_ []Entry, full bool, _ error) {
	var where conditions
	where.add(true, `seq > ?`, filter.After)
	where.add(filter.Before != 0, `seq < ?`, filter.Before)
	where.add(filter.QuestID != 0, `quest_id = +? AND quest_id != 0`, filter.QuestID)
	where.add(filter.Project != "", `project = ?`, filter.Project)
	where.add(filter.NoProgress, `type != ?`, protocol.EventProgress)
	order, maxData := "seq", math.MaxInt32
	if filter.NewestFirst {
		order = "seq DESC"
	}
	if filter.MaxData != 0 {
		maxData = filter.MaxData
	}
	query := `SELECT seq, at, kind, type, title, actor, channel, project, quest_id, attempt, status, harness, event_id, hash,
		iif(octet_length(data) <= ?, data, NULL) FROM audit` + where.clause() + ` ORDER BY ` + order
	size := 0
	for entry, err := range rows(r, scanEntry, query, append([]any{maxData}, where.args...)...) {
		if err != nil {
			return nil, false, err
		}
		page = append(page, entry)
		if size += len(entry.Data); size > pageBytes || len(page) == filter.Limit {
			return page, true, nil
		}
	}
	return page, false, nil
}

// EachEntry visits the entries that filter selects, oldest first, a page at a
// time. visit may query.
func (r Reader) EachEntry(filter EntryFilter, visit func(Entry) error) (err error) {
	filter.Limit = 1000
	var page []Entry
	for full := true; full; {
		if page, full, err = r.appendPage(page[:0], filter); err != nil {
			return err
		}
		for _, entry := range page {
			if err := visit(entry); err != nil {
				return err
			}
			filter.After = entry.Seq
		}
	}
	return nil
}

// Snapshot runs read on the record as it is now, while writers go on.
func (db *DB) Snapshot(read func(Reader) error) error {
	open, err := db.readers.Begin()
	if err != nil {
		return err
	}
	defer open.Rollback() //nolint:errcheck // Nothing was written.
	return read(Reader{open})
}

// KnownQuests returns, in order, each Quest that is stored or that an entry names.
func (r Reader) KnownQuests() ([]int64, error) {
	return list(r, scanValue[int64], `SELECT id FROM quest_documents UNION SELECT quest_id FROM audit WHERE quest_id != 0 ORDER BY 1`)
}

func scanEntry(row *sql.Rows) (Entry, error) {
	var e Entry
	var at int64
	var hash sql.RawBytes
	err := row.Scan(&e.Seq, &at, &e.Kind, &e.Type, &e.Title, &e.Actor.Name, &e.Actor.Channel, &e.Project,
		&e.QuestID, &e.Attempt, &e.Status, &e.Harness, &e.EventID, &hash, (*[]byte)(&e.Data))
	e.At = time.UnixMilli(at).UTC()
	copy(e.Hash[:], hash)
	return e, err
}
