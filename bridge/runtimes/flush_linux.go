package runtimes

import (
	"os"

	"golang.org/x/sys/unix"
)

// flushDisk keeps a power cut from leaving empty files under a finished name.
func flushDisk(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}
