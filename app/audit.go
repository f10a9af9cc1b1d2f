package app

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const auditSchema = "kaiwu.audit/v1"

// Verdict is the outcome of checking a record.
type Verdict struct {
	OK        bool       `json:"ok"`
	Entries   int64      `json:"entries"`
	Files     int        `json:"files"`
	PublicKey string     `json:"public_key" doc:"The key that signed it. Compare it with the one that you trust."`
	Fault     *Tampering `json:"fault,omitzero" doc:"The first thing that is wrong."`
}

// Tampering is an entry or a file that is not as it was recorded.
type Tampering struct {
	Seq     int64  `json:"seq,omitzero"`
	File    string `json:"file,omitempty"`
	Message string `json:"message"`
}

func (t *Tampering) Error() string { return t.Message }

func brokenEntry(seq int64, format string, args ...any) *Tampering {
	return &Tampering{Seq: seq, Message: fmt.Sprintf("Entry %d ", seq) + fmt.Sprintf(format, args...) + "."}
}

// conclude turns the error that ended a check into its verdict.
func (v Verdict) conclude(err error) (Verdict, error) {
	if errors.As(err, &v.Fault) {
		return v, nil
	}
	v.OK = err == nil
	return v, err
}

// chain checks entries one after another.
type chain struct {
	seq  int64
	hash store.Hash
}

func (c *chain) extend(entry store.Entry) error {
	if entry.Seq != c.seq+1 {
		return brokenEntry(c.seq+1, "was removed or moved: entry %d stands in its place", entry.Seq)
	}
	if entry.Link(c.hash) != entry.Hash {
		return brokenEntry(entry.Seq, "(%.80q) was changed or moved, or does not follow the entry before it", entry.Type)
	}
	c.seq, c.hash = entry.Seq, entry.Hash
	return nil
}

func (c *chain) endsAt(head store.Head, key ed25519.PublicKey) error {
	switch {
	case !head.SignedBy(key):
		return &Tampering{Seq: c.seq, Message: "The chain's head is missing, or is not signed by this key, so any entry may be forged."}
	case c.seq < head.Seq:
		return brokenEntry(c.seq+1, "was removed: the signed head counts %d entries", head.Seq)
	case c.seq > head.Seq:
		return brokenEntry(head.Seq+1, "was added without a signature")
	case c.hash != head.Hash:
		return brokenEntry(c.seq, "or one before it was changed, and the hashes were made again: they do not lead to the signed head")
	}
	return nil
}

// VerifyAudit checks every entry, and every file whose hash an entry holds.
func (a *App) VerifyAudit(ctx context.Context) (Verdict, error) {
	verdict := Verdict{PublicKey: protocol.FormatPublicKey(a.PublicKey())}
	head, last, err := a.db.Head()
	if err != nil {
		return verdict, err
	}
	var links chain
	var fileFault error
	err = a.db.EachEntry(store.EntryFilter{Before: last + 1}, func(entry store.Entry) error {
		if err := firstError(links.extend(entry), ctx.Err()); err != nil {
			return err
		}
		if verdict.Entries++; fileFault == nil {
			fileFault = a.verifyFiles(entry, &verdict)
		}
		return nil
	})
	// Only a sound chain can say what a file should be.
	return verdict.conclude(firstError(err, links.endsAt(head, a.PublicKey()), fileFault))
}

// pinnedFile is a file of the data folder whose hash is in the chain.
type pinnedFile struct{ path, sha256 string }

// pinnedFiles returns the files that an entry vouches for. Those of an outside
// bridge are its own to move, and the entry itself holds what was sent.
func (a *App) pinnedFiles(entry store.Entry) ([]pinnedFile, error) {
	switch {
	case entry.Kind == store.KindDecision && entry.Type == entryDispatched:
		var record dispatchRecord
		if err := json.Unmarshal(entry.Data, &record); err != nil || record.SelfReported || record.Unsent {
			return nil, err
		}
		dir := filepath.Join(a.Home.Outbox(record.Harness), record.DispatchID)
		if exists(stagedDir(dir)) {
			return nil, nil
		}
		return []pinnedFile{
			{filepath.Join(dir, protocol.QuestFile), protocol.Hash([]byte(record.Quest))},
			{filepath.Join(dir, protocol.ApprovalFile), protocol.Hash([]byte(record.Approval))},
		}, nil
	case entry.Kind == store.KindDecision && entry.Type == entryApproved:
		var approval store.Approval
		if err := json.Unmarshal(entry.Data, &approval); err != nil || approval.Terms.Repository.Uncommitted == nil {
			return nil, err
		}
		frozen := approval.Terms.Repository.Uncommitted
		return []pinnedFile{{a.Home.Path(frozen.Bundle), frozen.SHA256}}, nil
	case entry.Kind == store.KindEvent && entry.QuestID != 0 && endings[entry.Type] != "" && bytes.Contains(entry.Data, []byte(`"files"`)):
		return a.evidenceFiles(entry)
	}
	return nil, nil
}

func (a *App) evidenceFiles(entry store.Entry) (files []pinnedFile, err error) {
	e, err := a.evidenceOf(entry.QuestID, entry.Attempt)
	if err != nil {
		return nil, brokenEntry(entry.Seq, "names attempt %d of Quest %d, which is gone", entry.Attempt, entry.QuestID)
	}
	event, err := protocol.ParseEvent(entry.Data)
	if err != nil || e.SelfReported {
		return nil, err
	}
	for _, file := range event.Payload.Files {
		files = append(files, pinnedFile{filepath.Join(e.dir, filepath.Base(file.Name)), file.SHA256})
	}
	return files, nil
}

func (a *App) verifyFiles(entry store.Entry, verdict *Verdict) error {
	files, err := a.pinnedFiles(entry)
	for _, pinned := range files {
		found, err := protocol.HashFile(pinned.path)
		what := "changed"
		if errors.Is(err, fs.ErrNotExist) {
			what = "removed"
		} else if err != nil {
			return err
		}
		if found.SHA256 != pinned.sha256 {
			message := fmt.Sprintf("%s, which entry %d of Quest %d vouches for, was %s.", pinned.path, entry.Seq, entry.QuestID, what)
			return &Tampering{Seq: entry.Seq, File: pinned.path, Message: message}
		}
		verdict.Files++
	}
	return err
}

// exportedHead is the last line of an exported audit.
type exportedHead struct {
	Schema    string     `json:"schema"`
	PublicKey string     `json:"public_key"`
	Head      store.Head `json:"head"`
}

// ExportAudit writes every entry as a line of JSON, then the signed head.
func (a *App) ExportAudit(out io.Writer) error {
	head, last, err := a.db.Head()
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	err = a.db.EachEntry(store.EntryFilter{Before: last + 1}, func(entry store.Entry) error { return writeLine(buffered, &entry) })
	if err != nil {
		return err
	}
	return firstError(writeLine(buffered, exportedHead{auditSchema, protocol.FormatPublicKey(a.PublicKey()), head}), buffered.Flush())
}

func writeLine(out io.Writer, value any) error {
	line, err := store.Encode(value)
	if err == nil {
		_, err = out.Write(append(line, '\n'))
	}
	return err
}

// eachLine decodes JSONL, also after an editor or a mail has changed its line ends.
func eachLine[T any](in io.Reader, visit func(T) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 4*protocol.MaxEventBytes)
	for number := 1; lines.Scan(); number++ {
		text := bytes.Trim(lines.Bytes(), " \t\ufeff")
		if len(text) == 0 {
			continue
		}
		var value T
		if err := json.Unmarshal(text, &value); err != nil {
			return &Tampering{Message: fmt.Sprintf("Line %d is not an audit entry: %s.", number, err)}
		}
		if err := visit(value); err != nil {
			return err
		}
	}
	return lines.Err()
}

// verifyExportedAudit checks what ExportAudit wrote, with no data folder.
func verifyExportedAudit(in io.Reader) (Verdict, error) {
	var verdict Verdict
	var links chain
	var end *exportedHead
	type line struct {
		store.Entry
		exportedHead
	}
	err := eachLine(in, func(l line) error {
		if l.Schema == auditSchema {
			end = &l.exportedHead
			return nil
		}
		verdict.Entries++
		return links.extend(l.Entry)
	})
	if err != nil {
		return verdict.conclude(err)
	}
	if end == nil {
		return verdict.conclude(&Tampering{Seq: links.seq + 1, Message: "The export is cut short: its signed head is missing."})
	}
	verdict.PublicKey = end.PublicKey
	key, err := protocol.ParsePublicKey(end.PublicKey)
	if err != nil {
		return verdict.conclude(&Tampering{Message: "The export's public_key is " + err.Error() + "."})
	}
	return verdict.conclude(links.endsAt(end.Head, key))
}
