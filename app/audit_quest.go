package app

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// pinnedFile is a file of the data folder whose hash is in the chain.
type pinnedFile struct {
	path, sha256 string
	seq          int64
	// folder is where a bundle holds it.
	folder string
}

// history is a Quest as its entries alone tell it.
type history struct {
	quest      store.Quest
	dispatches []dispatchRecord
	files      []pinnedFile
	last       int64
}

func attemptFolder(number int) string { return fmt.Sprintf("attempt-%d", number) }

func (h *history) add(home protocol.Home, entry store.Entry) error {
	q := &h.quest
	q.Status, h.last = entry.Status, entry.Seq
	if entry.Kind == store.KindEvent {
		return h.addEvent(home, entry)
	}
	switch entry.Type {
	case "quest.created", "quest.edited":
		var edit questEdit
		var into any = &edit
		if entry.Type == "quest.created" {
			into = &edit.Spec
		}
		err := json.Unmarshal(entry.Data, into)
		q.Brief = edit.Spec.Brief
		return err
	case entryApproved:
		approval := new(store.Approval)
		err := json.Unmarshal(entry.Data, approval)
		q.Approvals, q.Decision = append(q.Approvals, approval), nil
		if frozen := approval.Terms.Repository.Uncommitted; frozen != nil {
			h.pin(entry, fmt.Sprintf("approval-%d", approval.ID), home.Path(frozen.Bundle), frozen.SHA256)
		}
		return err
	case entryDispatched:
		return h.addDispatch(home, entry)
	case "quest." + StatusCompleted, "quest." + StatusRejected, "quest." + StatusCancelled:
		q.Decision = nil
		return json.Unmarshal(entry.Data, &q.Decision)
	}
	return nil
}

// addDispatch pins no file of an outside bridge, whose folder is its own to move.
func (h *history) addDispatch(home protocol.Home, entry store.Entry) error {
	var record dispatchRecord
	err := json.Unmarshal(entry.Data, &record)
	h.dispatches = append(h.dispatches, record)
	h.quest.Attempts = append(h.quest.Attempts, &store.Attempt{Dispatch: record.Dispatch, Outcome: store.Outcome{Status: protocol.StatusQueued}})
	dir := filepath.Join(home.Outbox(record.Harness), record.DispatchID)
	if unpublished := protocol.Exists(stagedDir(dir)) && !protocol.Exists(dir); !record.SelfReported && !record.Unsent && !unpublished {
		h.pin(entry, attemptFolder(record.Number), filepath.Join(dir, protocol.QuestFile), protocol.Hash([]byte(record.Quest)))
		h.pin(entry, attemptFolder(record.Number), filepath.Join(dir, protocol.ApprovalFile), protocol.Hash([]byte(record.Approval)))
	}
	return err
}

func (h *history) addEvent(home protocol.Home, entry store.Entry) error {
	event, err := protocol.ParseEvent(entry.Data)
	if err != nil || entry.Attempt > len(h.quest.Attempts) {
		return brokenEntry(entry.Seq, "is no event of an attempt of Quest %d", entry.QuestID)
	}
	attempt := h.quest.Attempts[entry.Attempt-1]
	wasActive := attempt.Active()
	if project(attempt, event); wasActive {
		for _, file := range attempt.Files {
			path := filepath.Join(home.Outbox(attempt.Harness), attempt.DispatchID, filepath.Base(file.Name))
			h.pin(entry, attemptFolder(attempt.Number), path, file.SHA256)
		}
	}
	return nil
}

func (h *history) pin(entry store.Entry, folder, path, sha256 string) {
	h.files = append(h.files, pinnedFile{path, sha256, entry.Seq, folder})
}

// verifyQuest holds a Quest's files, and all that KAIWU shows and acts on, to
// its entries. Those must be proven already.
func (a *App) verifyQuest(r store.Reader, id int64) (*history, error) {
	h := new(history)
	if err := r.EachEntry(store.EntryFilter{QuestID: id}, func(entry store.Entry) error { return h.add(a.Home, entry) }); err != nil {
		return h, err
	}
	for _, pinned := range h.files {
		found, err := protocol.HashFile(pinned.path)
		what := "changed"
		if errors.Is(err, fs.ErrNotExist) {
			what = "removed"
		} else if err != nil {
			return h, err
		}
		if found.SHA256 != pinned.sha256 {
			message := fmt.Sprintf("%s, which entry %d of Quest %d vouches for, was %s.", pinned.path, pinned.seq, id, what)
			return h, &Tampering{Seq: pinned.seq, File: pinned.path, Message: message}
		}
	}
	differs := func(what string) error {
		return &Tampering{Seq: h.last, QuestID: id, Message: fmt.Sprintf("Quest %d is not as the audit records it: %s.", id, what)}
	}
	stored, err := r.Quest(id)
	switch told := &h.quest; {
	case h.last == 0:
		return h, differs("no entry created it")
	case err != nil:
		return h, differs(fmt.Sprintf("it cannot be read (%s)", err))
	case !a.same(stored.Brief, told.Brief):
		return h, differs("its text was changed")
	case !slices.EqualFunc(stored.Approvals, told.Approvals, a.sameApproval):
		return h, differs("an approval was added, changed or removed")
	case !a.same(stored.Decision, told.Decision):
		return h, differs("its decision was changed")
	case !a.same(stored.Attempts, told.Attempts):
		return h, differs("an attempt was added, changed or removed; `kaiwu harness sync --replay` rebuilds the outcomes")
	case stored.Status != told.Status || deriveStatus(stored) != told.Status:
		return h, differs("it should be " + told.Status)
	}
	return h, nil
}

// sameApproval leaves out how it ended, which shows in the Quest's status.
func (a *App) sameApproval(stored, told *store.Approval) bool {
	told.Ended = stored.Ended
	return a.same(stored, told)
}

// same allows for keys, which an entry holds masked.
func (a *App) same(stored, told any) bool {
	one, oneErr := store.Encode(stored)
	other, otherErr := store.Encode(told)
	return oneErr == nil && otherErr == nil && (bytes.Equal(one, other) || bytes.Equal(a.masker().Mask(one), a.masker().Mask(other)))
}
