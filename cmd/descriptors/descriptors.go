// Package descriptors deals with open files that would pass to every child.
// Go opens none such, but Wails does: a pipe for each answer to the page. In a
// child, one would keep its answer from ever ending, and could reach a sandbox.
package descriptors

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// inheritable lists them, apart from the three standard streams.
func inheritable() []int {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	var found []int
	for _, name := range names {
		descriptor, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0); descriptor > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			found = append(found, descriptor)
		}
	}
	return found
}

// CloseInherited is for a process of KAIWU's own that has just started.
func CloseInherited(keep ...int) {
	for _, descriptor := range inheritable() {
		if !slices.Contains(keep, descriptor) {
			_ = unix.Close(descriptor)
		}
	}
}

// Withhold keeps those that are open now from a program about to be started.
func Withhold() {
	for _, descriptor := range inheritable() {
		unix.CloseOnExec(descriptor)
	}
}
