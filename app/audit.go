package app

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"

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

// Tampering is an entry, a file or a Quest that is not as it was recorded.
type Tampering struct {
	Seq     int64  `json:"seq,omitzero"`
	File    string `json:"file,omitempty"`
	QuestID int64  `json:"quest_id,omitzero" doc:"A Quest that disagrees with its entries."`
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

// VerifyAudit checks every entry, then every Quest and file against the entries.
func (a *App) VerifyAudit(ctx context.Context) (Verdict, error) {
	verdict := Verdict{PublicKey: protocol.FormatPublicKey(a.PublicKey())}
	err := a.db.Snapshot(func(r store.Reader) error {
		if err := a.verifyChain(ctx, r, func(store.Entry) { verdict.Entries++ }); err != nil {
			return err
		}
		ids, err := r.KnownQuests()
		if err != nil {
			return err
		}
		var first error
		var firstSeq int64
		for _, id := range ids {
			told, err := a.verifyQuest(r, id)
			verdict.Files += len(told.files)
			if fault, tampered := errors.AsType[*Tampering](err); !tampered {
				if err := firstError(err, ctx.Err()); err != nil {
					return err
				}
			} else if first == nil || fault.Seq < firstSeq {
				first, firstSeq = fault, fault.Seq
			}
		}
		return first
	})
	return verdict.conclude(err)
}

// verifyChain shows each entry to visit, which may trust none before it returns nil.
func (a *App) verifyChain(ctx context.Context, r store.Reader, visit func(store.Entry)) error {
	head, _, err := r.Head()
	if err != nil {
		return err
	}
	var links chain
	err = r.EachEntry(store.EntryFilter{}, func(entry store.Entry) error {
		visit(entry)
		return firstError(links.extend(entry), ctx.Err())
	})
	return firstError(err, links.endsAt(head, a.PublicKey()))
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

// verifyExportedAudit checks what ExportAudit wrote, with no data folder, also
// after an editor or a mail has changed its line ends.
func verifyExportedAudit(in io.Reader) (Verdict, error) {
	var verdict Verdict
	var links chain
	var end *exportedHead
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 4*protocol.MaxEventBytes)
	// No hash covers a member that we did not write.
	strictly := json.RejectUnknownMembers(true)
	for number := 1; lines.Scan(); number++ {
		text := bytes.Trim(lines.Bytes(), " \t\ufeff")
		if len(text) == 0 {
			continue
		}
		var entry store.Entry
		var head exportedHead
		switch err := json.Unmarshal(text, &entry, strictly); {
		case end != nil:
			return verdict.conclude(&Tampering{Message: fmt.Sprintf("Line %d was added after the signed head.", number)})
		case err == nil:
			if err := links.extend(entry); err != nil {
				return verdict.conclude(err)
			}
			verdict.Entries++
		case json.Unmarshal(text, &head, strictly) == nil && head.Schema == auditSchema:
			end = &head
		default:
			return verdict.conclude(&Tampering{Seq: links.seq + 1, Message: fmt.Sprintf("Line %d is not an audit entry: %s.", number, err)})
		}
	}
	if err := lines.Err(); err != nil {
		return verdict, err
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
