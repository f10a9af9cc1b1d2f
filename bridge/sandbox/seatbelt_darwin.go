package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Nests says that a harness's own sandbox can start inside this one.
const Nests = false

const ownLoopback = false

// All of /System would include /System/Volumes/Data, which is the whole disk.
var systemPaths = strings.Fields(`
	/usr /bin /sbin /nix/store /System/Library /System/iOSSupport /System/Cryptexes /System/Volumes/Preboot/Cryptexes
	/Library/Apple /Library/Developer /Library/Frameworks /Library/Java /Library/Perl /Library/Python /Library/Ruby
	/Library/Preferences/com.apple.dt.Xcode.plist /Applications/Xcode*.app
	/var/select /var/select/* /var/db/xcode_select_link /var/db/timezone /var/db/dyld
	/etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf /etc/localtime /etc/hosts /etc/passwd /etc/group /etc/services /etc/protocols`)

// Place returns where a folder of the attempt's own appears inside. Seatbelt
// mounts nothing, and matches paths without their symbolic links.
func Place(_, host string) string {
	real, _ := resolve(host)
	return real
}

// TempPlace is Place for the temp folder. It is a link for as long as the sandbox
// lasts: the folder's own path would leave no room for the name of a socket.
func TempPlace(host string) string {
	return fmt.Sprintf("/private/tmp/kaiwu-%.8x", sha256.Sum256([]byte(host)))
}

// Variables are what a command needs in this kind of sandbox.
func Variables(home, temp string) map[string]string { return SeatbeltVariables(home, temp) }

// pathBuffer is called through a variable, so that its result is on the heap,
// where it stays put while the kernel has its address.
var pathBuffer = func() *[unix.PathMax]byte { return new([unix.PathMax]byte) }

// spelled returns a path with no links as the disk spells it. Rules are matched
// and compared as text, yet case, Unicode form and /System/Volumes/Data all give
// a file other spellings.
func spelled(path string) string {
	var status unix.Stat_t
	if unix.Lstat(path, &status) != nil {
		return path
	}
	// Of a file with several names, the kernel may give any.
	if kind := status.Mode & unix.S_IFMT; kind != unix.S_IFDIR && (kind != unix.S_IFREG || status.Nlink > 1) {
		return filepath.Join(spelled(filepath.Dir(path)), filepath.Base(path))
	}
	descriptor, err := unix.Open(path, unix.O_EVTONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer unix.Close(descriptor)
	buffer := pathBuffer()
	if _, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETPATH, int(uintptr(unsafe.Pointer(buffer)))); err != nil {
		return path
	}
	return unix.ByteSliceToString(buffer[:])
}

// Program finds the program that confines.
func Program() (string, error) {
	const program = "/usr/bin/sandbox-exec"
	_, err := os.Stat(program)
	return program, err
}

// Self is where this binary appears inside.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(self)
}

func confinement(spec Spec) ([]string, []*os.File, error) {
	program, err := Program()
	if err != nil {
		return nil, nil, err
	}
	self, err := Self()
	if err != nil {
		return nil, nil, err
	}
	mounts := spec.Mounts
	spec.Mounts = nil
	for _, mount := range mounts {
		linked := mount.Path == TempPlace(mount.Host)
		if mount.Host = Place("", mount.Host); linked {
			err = os.Symlink(mount.Host, mount.Path)
		} else if mount.Host == "" || mount.Host != mount.Path {
			err = errors.New("Seatbelt cannot show a folder at another path: " + mount.Path)
		}
		if err != nil {
			return nil, nil, err
		}
		spec.Mounts = append(spec.Mounts, mount)
	}
	args := append([]string{program}, SeatbeltArguments(spec, self)...)
	return append(args, self, "bridge", SupervisorCommand), nil, nil
}

// hostSockets is empty: the profile denies every socket outside the attempt's folders.
func hostSockets() []string { return nil }

func prepareThread() {}

// takeCharge returns a sweep that signals every process that it may, which the
// profile limits to this sandbox. It first proves that limit on the bridge.
func takeCharge(bridge int) (sweep func(), err error) {
	if !errors.Is(syscall.Kill(bridge, 0), syscall.EPERM) {
		return nil, errors.New("Seatbelt does not keep signals inside the sandbox")
	}
	return func() { _ = syscall.Kill(-1, syscall.SIGKILL) }, nil
}

// afterExit ends what is left if the command killed its supervisor.
func afterExit(spec Spec, group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for _, mount := range spec.Mounts {
		if mount.Path == TempPlace(mount.Host) {
			_ = os.Remove(mount.Path)
		}
	}
}

// Remedy says how to mend a sandbox that did not start on this machine.
func Remedy() string {
	return "Seatbelt cannot start inside another sandbox. Start KAIWU from Finder or a plain terminal, not from a sandboxed app or agent."
}
