package bridge

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"kaiwu/bridge/protocol"
)

// dispatch is a folder that claims to be approved work.
type dispatch struct {
	*reporter
	dir string
	// launched says that the control plane started this bridge, for this folder.
	launched bool
	envelope *protocol.Envelope
	approval *protocol.Approval
}

// Run runs the dispatch in dir if it is approved and has never run, and records
// what came of it either way. It returns nil only for a completed attempt.
func Run(ctx context.Context, dir string) error {
	key, inherited := os.Getenv(protocol.KeyVariable), os.Getenv(protocol.LockVariable)
	_ = os.Unsetenv(protocol.KeyVariable)
	home, err := protocol.FindHome()
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	d := &dispatch{dir: dir, launched: inherited != "", reporter: &reporter{home: home, harness: adapters()[0].Driver, dispatchID: filepath.Base(dir)}}
	if outbox := filepath.Base(filepath.Dir(dir)); d.isIn(outbox) {
		d.harness = outbox
	}
	lock, err := takeLock(dir, inherited)
	if errors.Is(err, protocol.ErrLocked) {
		return d.refuseReplay(d.dispatchID, err)
	} else if err != nil {
		return fmt.Errorf("open the dispatch folder: %w", err)
	}
	defer lock.Close()
	var maskerErr error
	d.masker, maskerErr = protocol.LoadMasker(home)
	d.hide(key)
	if err := d.admit(); err != nil {
		return err
	}
	if _, preset, _ := adapterFor(d.approval.Run.Target); !d.launched {
		_ = os.Setenv(protocol.ProjectsVariable, d.approval.Terms.Repository.Root)
		for _, variable := range preset.KeyVariables {
			key = cmp.Or(key, os.Getenv(variable))
			_ = os.Unsetenv(variable)
		}
	}
	attempt := &attempt{dispatch: d, key: strings.TrimSpace(key), lock: lock}
	d.hide(attempt.key)
	if maskerErr != nil {
		return attempt.finish(fmt.Errorf("read %s, without which keys cannot be masked: %w", home.Fingerprints(), maskerErr))
	}
	return attempt.finish(attempt.run(ctx))
}

func takeLock(dir, inherited string) (*os.File, error) {
	if inherited == "" {
		return protocol.LockDispatch(dir, false)
	}
	descriptor, err := strconv.Atoi(inherited)
	if err != nil {
		return nil, fmt.Errorf("%s is not a number", protocol.LockVariable)
	}
	syscall.CloseOnExec(descriptor)
	lock := os.NewFile(uintptr(descriptor), dir)
	held, err := lock.Stat()
	if folder, _ := os.Stat(dir); err != nil || !os.SameFile(held, folder) {
		return nil, fmt.Errorf("%s does not name the lock of %s", protocol.LockVariable, dir)
	}
	return lock, nil
}

// isIn says whether the folder itself, and no copy, lies in a harness's Outbox.
func (d *dispatch) isIn(harness string) bool {
	here, err := os.Stat(d.dir)
	there, _ := os.Lstat(filepath.Join(d.home.Outbox(harness), d.dispatchID))
	return err == nil && filepath.IsLocal(harness) && os.SameFile(here, there)
}

// admit claims the dispatch for this bridge, or records and returns why not.
func (d *dispatch) admit() error {
	signedID, fault := d.verify()
	switch {
	case fault != nil:
	case signedID != d.dispatchID && d.launched:
		fault = fmt.Errorf("the approval is for dispatch %s, not for %s", signedID, d.dispatchID)
	case d.approval.Run.Target.Driver == protocol.DriverJSONL:
		// The outside bridge may still run it, so nothing is claimed.
		return d.refuseReplay(signedID, errors.New("this dispatch was approved for an outside bridge"))
	case signedID != d.dispatchID || !d.isIn(d.approval.Run.Target.Harness):
		// A copy would not carry a later cancel, and its evidence would be lost.
		d.harness = d.approval.Run.Target.Harness
		return d.refuseReplay(signedID, fmt.Errorf("this folder is a copy of dispatch %s, which can run only from its place in the Outbox", signedID))
	}
	if uuid.Validate(d.dispatchID) != nil {
		return d.refuse("refused-"+rand.Text(), cmp.Or(fault, errors.New("the folder's name is not a dispatch id")), protocol.Payload{})
	}
	if err := protocol.ClaimDispatch(d.home, d.dispatchID); errors.Is(err, protocol.ErrClaimed) {
		return d.refuseReplay(d.dispatchID, err)
	} else if err != nil {
		return fmt.Errorf("claim the dispatch: %w", err)
	}
	if fault != nil {
		if d.isIn(d.harness) {
			_ = protocol.WriteStatus(d.dir, protocol.StatusFailed)
		}
		return d.refuse(d.dispatchID+"-failed", fault, protocol.Payload{})
	}
	d.harness, d.title = d.approval.Run.Target.Harness, d.envelope.Title
	if d.envelope.Project != nil {
		d.project = d.envelope.Project.Slug
	}
	return nil
}

// verify returns the id of the dispatch that the folder's files were signed for.
func (d *dispatch) verify() (string, error) {
	key, err := d.trustedKey()
	if err != nil {
		return "", err
	}
	quest, err := readStart(os.OpenFile, filepath.Join(d.dir, protocol.QuestFile), protocol.MaxEnvelopeBytes+1)
	if err != nil {
		return "", err
	}
	approval, err := readStart(os.OpenFile, filepath.Join(d.dir, protocol.ApprovalFile), protocol.MaxEnvelopeBytes)
	if err != nil {
		return "", fmt.Errorf("nobody approved this dispatch: %w", err)
	}
	// If this fails, VerifyDispatch says why.
	var signed protocol.Approval
	_ = protocol.Verify(approval, key, &signed)
	d.envelope, d.approval, err = protocol.VerifyDispatch(signed.DispatchID, quest, approval, key)
	return signed.DispatchID, err
}

func (d *dispatch) trustedKey() (ed25519.PublicKey, error) {
	if given := os.Getenv(protocol.PublicKeyVariable); given != "" {
		return protocol.ParsePublicKey(given)
	}
	text, err := os.ReadFile(d.home.PublicKey())
	if err != nil {
		return nil, fmt.Errorf("this data folder has approved nothing: %w", err)
	}
	return protocol.ParsePublicKey(string(text))
}

// refuseReplay records a refusal that must move no attempt.
func (d *dispatch) refuseReplay(dispatchID string, cause error) error {
	return d.refuse("refused-"+rand.Text(), cause, protocol.Payload{Evidence: protocol.Evidence{RefusedDispatchID: dispatchID}})
}

func (d *dispatch) refuse(name string, cause error, payload protocol.Payload) error {
	d.blame(&payload, &protocol.Failure{Reason: protocol.ReasonNotApproved, Message: cause.Error()})
	return d.verdict(payload, d.send(name, protocol.EventFailed, protocol.StatusFailed, payload))
}
