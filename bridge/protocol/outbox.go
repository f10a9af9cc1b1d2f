package protocol

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// The files of a dispatch folder that are not evidence of the run.
const (
	QuestFile    = "quest.json"
	ApprovalFile = "approval.json"
	StatusFile   = "status.json"
	// CancelFile, once it exists, tells the bridge to stop or never to start.
	CancelFile = "cancel"
)

// The statuses of an attempt, in status.json and in the API.
const (
	StatusQueued    = "queued"
	StatusRunning   = "running"
	StatusCompleted = "completed"
	StatusFailed    = "failed"
	StatusCancelled = "cancelled"
)

// The variables by which the launcher speaks to its bridge child.
const (
	KeyVariable       = "KAIWU_BRIDGE_KEY"
	PublicKeyVariable = "KAIWU_PUBLIC_KEY"
	// LockVariable names an inherited descriptor that already holds the
	// dispatch's lock, so that it is never free between launch and start.
	LockVariable = "KAIWU_LOCK_FD"
)

// Status is status.json.
type Status struct {
	Schema     string    `json:"schema"`
	DispatchID string    `json:"dispatch_id"`
	Status     string    `json:"status"`
	UpdatedAt  time.Time `json:"updated_at"`
}

// EncodeStatus returns the content of a status.json.
func EncodeStatus(dispatchID, status string) ([]byte, error) {
	return json.Marshal(Status{StatusSchema, dispatchID, status, time.Now().UTC()})
}

// WriteStatus replaces a dispatch's status.json atomically.
func WriteStatus(dir, status string) error {
	text, err := EncodeStatus(filepath.Base(dir), status)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, StatusFile), text, 0o600, renameio.WithTempDir(dir))
}

// ErrLocked means that a live bridge holds the dispatch.
var ErrLocked = errors.New("another process holds this dispatch")

// LockDispatch takes the lock that says "a bridge is at work here". Closing
// the file, or dying, frees it. With wait it blocks in place of ErrLocked.
func LockDispatch(dir string, wait bool) (*os.File, error) {
	how := unix.LOCK_EX
	if !wait {
		how |= unix.LOCK_NB
	}
	folder, err := LockFolder(dir, how)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return folder, err
}

// ErrClaimed means that the dispatch has already had its one run.
var ErrClaimed = errors.New("this dispatch has already been run")

// ClaimDispatch takes a dispatch id for good. Of all callers, one succeeds.
func ClaimDispatch(home Home, dispatchID string) error {
	claim := home.Claim(dispatchID)
	if err := os.MkdirAll(filepath.Dir(claim), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(claim, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return ErrClaimed
	} else if err != nil {
		return err
	}
	return errors.Join(file.Close(), Flush(filepath.Dir(claim)))
}

// Flush makes a file's content, or a folder's list of names, survive a power cut.
func Flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
