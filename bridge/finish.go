package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/sandbox"
	"kaiwu/bridge/workspace"
)

// finish writes the final event for an attempt that ended with cause, and only
// then frees the lock and removes the workspace.
func (a *attempt) finish(cause error) error {
	if a.site != nil {
		a.site.close()
		a.payload.Usage, a.payload.RefusedHosts = a.site.gateway.Usage(), a.site.gateway.RefusedHosts()
		a.payload.Notes = append(a.payload.Notes, a.site.notes...)
	}
	if a.workspace != nil {
		a.payload.Notes = append(a.payload.Notes, a.workspace.Notes...)
	}
	if a.isCancelled() {
		cause = errCancelled
	} else if cause != nil {
		// A full disk shows as any failure at all, of git, setup or the harness.
		cause = cmp.Or(checkDisk(a.home), cause)
	}
	removeWork := func() error { return workspace.Remove(a.home, a.dispatchID) }
	if isDiskFull(cause) {
		_ = removeWork()
	}
	cause = cmp.Or(cause, a.sealEvidence())
	err := a.conclude(cause)
	if isDiskFull(err) {
		_ = removeWork()
		err = a.conclude(cause)
	}
	_ = a.lock.Close()
	// An install cannot prune while attempts run, so the last of them does.
	defer runtimes.Prune()
	switch err = errors.Join(err, removeWork()); {
	case errors.Is(cause, errCancelled):
		return errors.Join(cause, err)
	case cause != nil:
		return a.verdict(a.payload, err)
	}
	return err
}

func (a *attempt) conclude(cause error) error {
	kind, status := protocol.EventCompleted, protocol.StatusCompleted
	if errors.Is(cause, errCancelled) {
		kind, status = protocol.EventCancelled, protocol.StatusCancelled
	} else if cause != nil {
		kind, status = protocol.EventFailed, protocol.StatusFailed
		a.blame(&a.payload, a.classify(cause))
	}
	// The event is the record; status.json only mirrors it.
	_ = protocol.WriteStatus(a.dir, status)
	return a.send(a.dispatchID+"-"+status, kind, status, a.payload)
}

func (a *attempt) classify(cause error) *protocol.Failure {
	if failure, ok := errors.AsType[*protocol.Failure](cause); ok {
		return failure
	}
	if _, ok := errors.AsType[*sandbox.UnavailableError](cause); ok {
		return &protocol.Failure{Reason: protocol.ReasonSandboxUnavailable, Message: cause.Error(), Remedy: sandboxRemedy()}
	}
	failure := &protocol.Failure{Reason: protocol.ReasonSetupFailed, Message: cause.Error(), Remedy: "Run `kaiwu doctor`, mend what it or this message names, and retry."}
	if a.phase == protocol.PhaseWorking || a.phase == protocol.PhaseChecking {
		failure.Reason = protocol.ReasonHarnessFailed
	}
	if isDiskFull(cause) {
		failure.Message = fmt.Sprintf("the disk that holds %s is full", a.home)
		failure.Remedy = "Free some space on that disk, then retry. Your repository was not touched."
	}
	return failure
}

// sealEvidence makes the evidence durable, and pins each file by its hash.
func (a *attempt) sealEvidence() error {
	files, errs := make([]protocol.File, len(a.evidence)), make([]error, len(a.evidence))
	var sealing sync.WaitGroup
	for i, name := range a.evidence {
		sealing.Go(func() {
			path := filepath.Join(a.dir, name)
			if err := protocol.Flush(path); err == nil {
				files[i], errs[i] = protocol.HashFile(path)
			} else if !errors.Is(err, fs.ErrNotExist) {
				errs[i] = err
			}
		})
	}
	err := protocol.Flush(a.dir)
	sealing.Wait()
	a.payload.Files = slices.DeleteFunc(files, func(file protocol.File) bool { return file.Name == "" })
	return errors.Join(errors.Join(errs...), err)
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// checkDisk returns ENOSPC if the data folder's disk is as good as full.
func checkDisk(home protocol.Home) error {
	const leastBytes = 256 << 10
	var disk unix.Statfs_t
	if unix.Statfs(string(home), &disk) != nil || disk.Blocks == 0 {
		return nil
	}
	free := disk.Bavail
	if unix.Geteuid() == 0 {
		free = disk.Bfree
	}
	if free*uint64(disk.Bsize) < leastBytes || disk.Files > 0 && disk.Ffree == 0 {
		return syscall.ENOSPC
	}
	return nil
}
