package app

import (
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const bundleSchema = "kaiwu.bundle/v1"

// ExportQuest writes one Quest's evidence as a signed zip file. Signing vouches
// for it, so it refuses a record that does not verify.
func (a *App) ExportQuest(id int64, out io.Writer) error {
	quest, err := a.Quest(id)
	if err != nil {
		return err
	}
	entries, err := a.provenEntries(id)
	if fault, tampered := errors.AsType[*Tampering](err); tampered {
		return refuse(Conflict, "evidence_changed", "%s", fault.Message).fix("Restore a backup from before that.")
	} else if err != nil {
		return err
	}
	z := a.newArchive(out, bundleSchema)
	z.QuestID, z.Entries = id, int64(len(entries))
	if err := z.add("report.md", func(out io.Writer) error { return writeReport(out, quest, entries) }); err != nil {
		return err
	}
	err = z.add("audit.jsonl", func(out io.Writer) (err error) {
		for i := range entries {
			err = errors.Join(err, writeLine(out, &entries[i]))
		}
		return err
	})
	for _, entry := range entries {
		if err == nil {
			err = a.addEvidence(z, entry)
		}
	}
	if err != nil {
		return err
	}
	return a.seal(z)
}

// provenEntries returns a Quest's entries, having checked the whole chain and their files.
func (a *App) provenEntries(id int64) (entries []store.Entry, err error) {
	head, last, err := a.db.Head()
	if err != nil {
		return nil, err
	}
	var links chain
	err = a.db.EachEntry(store.EntryFilter{Before: last + 1}, func(entry store.Entry) error {
		if entry.QuestID == id {
			entries = append(entries, entry)
		}
		return links.extend(entry)
	})
	err = firstError(err, links.endsAt(head, a.PublicKey()))
	for _, entry := range entries {
		if err == nil {
			err = a.verifyFiles(entry, &Verdict{})
		}
	}
	return entries, err
}

func (a *App) addEvidence(z *archive, entry store.Entry) error {
	folder := fmt.Sprintf("attempt-%d", entry.Attempt)
	if entry.Kind == store.KindDecision && entry.Type == entryDispatched {
		var record dispatchRecord
		return firstError(json.Unmarshal(entry.Data, &record),
			z.addText(path.Join(folder, protocol.QuestFile), record.Quest), z.addText(path.Join(folder, protocol.ApprovalFile), record.Approval))
	}
	if entry.Kind == store.KindDecision {
		folder = fmt.Sprintf("approval-at-%d", entry.Seq)
	}
	files, err := a.pinnedFiles(entry)
	for _, file := range files {
		err = errors.Join(err, z.addFile(path.Join(folder, filepath.Base(file.path)), file.path))
	}
	return err
}
