package disk

import (
	"io/fs"
	"os"
)

func clone(source *os.File, target string, mode fs.FileMode) error {
	return copyBytes(source, target, mode)
}
