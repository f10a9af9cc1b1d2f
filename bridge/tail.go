package bridge

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const tailInterval = 25 * time.Millisecond

// tail reads a file that a running harness appends to.
type tail struct {
	ctx             context.Context
	folder, pattern string
	ended           <-chan struct{}
	// last is set for the one more look that follows the harness's end.
	last bool
	file *os.File
}

func (t *tail) Read(into []byte) (int, error) {
	for t.ctx.Err() == nil {
		if t.file == nil {
			t.open()
		}
		if t.file != nil {
			if size, err := t.file.Read(into); !errors.Is(err, io.EOF) {
				return size, err
			}
		}
		if t.last {
			break
		}
		select {
		case <-t.ended:
			t.last = true
		case <-time.After(tailInterval):
		}
	}
	return 0, io.EOF
}

func (t *tail) open() {
	root, err := os.OpenRoot(t.folder)
	if err != nil {
		return
	}
	defer root.Close()
	if names, _ := fs.Glob(root.FS(), t.pattern); len(names) > 0 {
		t.file, _ = openRegular(root.OpenFile, names[0])
	}
}

func (t *tail) Close() error {
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}

// openRegular opens a file that someone else chose, and is not held up by a pipe.
func openRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) (*os.File, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errors.New(name + " is not a regular file")
	}
	return file, nil
}

// readStart returns at most limit bytes of such a file.
func readStart(open func(string, int, fs.FileMode) (*os.File, error), name string, limit int64) ([]byte, error) {
	file, err := openRegular(open, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
