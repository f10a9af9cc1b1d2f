package disk

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func clone(source *os.File, target string, mode fs.FileMode) error {
	if unix.Fclonefileat(int(source.Fd()), unix.AT_FDCWD, target, unix.CLONE_NOFOLLOW) == nil {
		return nil
	}
	return copyBytes(source, target, mode)
}
