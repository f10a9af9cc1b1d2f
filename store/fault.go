package store

import "strings"

// The driver's error type needs cgo, which the vet of the macOS build lacks.

// IsBusy reports that another program kept the database locked for too long.
func IsBusy(err error) bool { return err != nil && strings.Contains(err.Error(), "database is locked") }

// IsFull reports that the disk had no room for a write.
func IsFull(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "disk is full") || strings.Contains(err.Error(), "no space left"))
}
