package app

import (
	"context"
	"errors"
	"io"
	"path"
	"path/filepath"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const bundleSchema = "kaiwu.bundle/v1"

// ExportQuest writes one Quest's evidence as a signed zip file. Signing vouches
// for it, so it refuses a record that does not verify.
func (a *App) ExportQuest(ctx context.Context, id int64, out io.Writer) error {
	var quest *Quest
	var told *history
	var entries []store.Entry
	err := a.db.Snapshot(func(r store.Reader) error {
		q, err := loadQuest(r, id)
		if err != nil {
			return err
		}
		err = a.verifyChain(ctx, r, func(entry store.Entry) {
			if entry.QuestID == id {
				entries = append(entries, entry)
			}
		})
		if err != nil {
			return err
		}
		if told, err = a.verifyQuest(r, id); err != nil {
			return err
		}
		quest, err = a.view(r, q)
		return err
	})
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
	err = z.add("audit.jsonl", func(out io.Writer) error {
		for i := range entries {
			if err := writeLine(out, &entries[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := addEvidence(z, told); err != nil {
		return err
	}
	return a.seal(z)
}

func addEvidence(z *archive, told *history) error {
	for _, sent := range told.dispatches {
		folder := attemptFolder(sent.Number)
		err := firstError(z.addText(path.Join(folder, protocol.QuestFile), sent.Quest), z.addText(path.Join(folder, protocol.ApprovalFile), sent.Approval))
		if err != nil {
			return err
		}
	}
	for _, file := range told.files {
		if name := filepath.Base(file.path); name != protocol.QuestFile && name != protocol.ApprovalFile {
			if err := z.addFile(path.Join(file.folder, name), file.path); err != nil {
				return err
			}
		}
	}
	return nil
}
