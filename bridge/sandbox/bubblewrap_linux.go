package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/protocol"

	"golang.org/x/sys/unix"
)

// Nests says that a harness's own sandbox can start inside this one, unless
// the machine forbids it.
const Nests = true

const ownLoopback = true

// Of /etc, only what programs need in order to run: the rest may hold passwords.
var systemPaths = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /sys/devices/system/cpu
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/ca-certificates /var/lib/ca-certificates
	/etc/pki/ca-trust /etc/pki/java /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/crypto-policies
	/etc/localtime /etc/timezone /etc/os-release /etc/debian_version /etc/services /etc/protocols /etc/mime.types
	/etc/fonts /etc/java* /etc/maven/m2.conf /etc/maven/logging /etc/php /etc/php.ini /etc/php.d /etc/R`)

// Place returns where a folder of the attempt's own appears inside. It is the
// same for every attempt, so caches and scripts that hold a path stay valid.
func Place(name, _ string) string { return filepath.Join("/kaiwu", name) }

// TempPlace is Place for the temp folder.
func TempPlace(string) string { return "/tmp" }

// Variables are what a command needs in this kind of sandbox.
func Variables(_, temp string) map[string]string { return map[string]string{"TMPDIR": temp} }

// spelled has nothing to do where a path has one spelling.
func spelled(path string) string { return path }

// Program finds the program that confines.
func Program() (string, error) {
	path, err := hostpath.New().Find("bwrap")
	if err != nil {
		return "", errors.New("bubblewrap (bwrap) is not installed")
	}
	return path, nil
}

// Self is where this binary appears inside.
func Self() (string, error) { return Place("kaiwu", ""), nil }

// confinement returns the command line that starts the supervisor, and the
// files that it names by the descriptors after controlDescriptor.
func confinement(spec Spec) (args []string, files []*os.File, err error) {
	bwrap, err := Program()
	if err != nil {
		return nil, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	// Root appears as an ordinary user: with no capability, user 0 could not
	// start a nested sandbox.
	uid, gid := cmp.Or(os.Geteuid(), 1000), cmp.Or(os.Getegid(), 1000)
	args = []string{
		bwrap, "--unshare-all", "--unshare-user", "--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(gid), "--cap-drop", "ALL",
		"--hostname", "kaiwu", "--as-pid-1", "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev", "--dir", "/tmp",
	}
	// pass returns the descriptor from which bubblewrap can read a short content.
	var passErr error
	pass := func(content string) string {
		reader, writer, err := os.Pipe()
		if err == nil {
			files = append(files, reader)
			_, err = writer.WriteString(content)
			err = errors.Join(err, writer.Close())
		}
		passErr = errors.Join(passErr, err)
		return strconv.Itoa(controlDescriptor + len(files))
	}
	if os.Geteuid() == 0 {
		// The kernel lets root's user id alone write /proc/sys, whose settings run programs.
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--seccomp", pass(rootFilter()))
	}
	// The private /tmp comes first, since what is shown may lie under the host's.
	for _, mount := range spec.Mounts {
		bind := "--ro-bind"
		if mount.Write {
			bind = "--bind"
		}
		args = append(args, bind, mount.Host, mount.Path)
		for _, name := range mount.Hidden {
			inside := filepath.Join(mount.Path, name)
			if info, err := os.Lstat(filepath.Join(mount.Host, name)); err == nil && info.IsDir() {
				args = append(args, "--tmpfs", inside, "--remount-ro", inside)
				continue
			}
			// A copy of nothing, since git stops at a device in a work tree.
			args = append(args, "--ro-bind-data", pass(""), inside)
		}
	}
	args = append(args, spec.View.arguments(spec.Mounts)...)
	for path, content := range identityFiles(uid, gid) {
		if !spec.View.shows(path) {
			args = append(args, "--file", pass(content), path)
		}
	}
	inside, _ := Self()
	return append(args, "--ro-bind", self, inside, "--remount-ro", "/", "--", inside, "bridge", SupervisorCommand), files, passErr
}

func (v *View) arguments(mounts []Mount) []string {
	var args, seals []string
	for _, rule := range v.layout() {
		switch info, err := os.Lstat(rule.path); {
		case err != nil:
		case rule.shown:
			args = append(args, "--ro-bind", rule.path, rule.path)
		case info.IsDir():
			args, seals = append(args, "--tmpfs", rule.path), append(seals, "--remount-ro", rule.path)
			// Codex works out the other paths that should lead to /tmp, and fails if one does not.
			for _, mount := range mounts {
				if host, _ := resolve(mount.Host); mount.Path == TempPlace("") && protocol.Within(host, rule.path) {
					args = append(args, "--bind", host, host)
				}
			}
		default:
			args = append(args, "--ro-bind", os.DevNull, rule.path)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(v.links)) {
		if !v.shows(link) && link != TempPlace("") {
			args = append(args, "--symlink", v.links[link], link)
		}
	}
	return append(args, seals...)
}

func identityFiles(uid, gid int) map[string]string {
	return map[string]string{
		"/etc/passwd": fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:%d:%d::%s:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
			User, uid, gid, Place("home", "")),
		"/etc/group":         fmt.Sprintf("root:x:0:\n%s:x:%d:\nnogroup:x:65534:\n", User, gid),
		"/etc/hosts":         "127.0.0.1 localhost kaiwu\n::1 localhost ip6-localhost\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	}
}

// hostSockets lists the sockets that programs of the host listen on. A
// read-only mount does not keep a program from connecting to one.
func hostSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	var sockets []string
	for line := range strings.Lines(string(table)) {
		if _, path, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); found {
			sockets = append(sockets, "/"+path)
		}
	}
	slices.Sort(sockets)
	var real []string
	for _, socket := range slices.Compact(sockets) {
		path, _ := resolve(socket)
		if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
			real = append(real, path)
		}
	}
	return real
}

// prepareThread sheds what a sandbox would inherit from the thread that starts it.
func prepareThread() {
	// The kernel's session keyring can hold Kerberos tickets and disk keys. Where
	// this call is forbidden, as in containers, so is reading them.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	// On a read-only mount devices still work, but root, their owner, cannot change
	// the host's /dev/null. In a container that forbids this, /dev is not the host's.
	if os.Geteuid() == 0 && unix.Unshare(unix.CLONE_NEWNS) == nil && unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") == nil {
		_ = unix.Mount("", "/dev", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID, "")
	}
}

// takeCharge keeps the command from tracing the supervisor. There is nothing to
// sweep: the kernel ends a namespace's processes with its first.
func takeCharge(int) (sweep func(), err error) {
	if os.Getpid() != 1 {
		return nil, errors.New("this is not the first process of a sandbox")
	}
	return func() {}, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

func afterExit(Spec, int) {}

// Remedy says how to mend a sandbox that did not start on this machine.
func Remedy() string { return remedy(os.DirFS("/proc/sys")) }

func remedy(settings fs.FS) string {
	if _, err := Program(); err != nil {
		return "Install bubblewrap: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
	}
	is := func(setting, value string) bool {
		text, _ := fs.ReadFile(settings, setting)
		return strings.TrimSpace(string(text)) == value
	}
	switch self, _ := os.Executable(); {
	case is("user/max_user_namespaces", "0"):
		return "User namespaces are off. Run `sudo sysctl -w user.max_user_namespaces=15000`, and keep that setting in /etc/sysctl.d/."
	case is("kernel/unprivileged_userns_clone", "0"):
		return "User namespaces are for root alone. Run `sudo sysctl -w kernel.unprivileged_userns_clone=1`, and keep that setting in /etc/sysctl.d/."
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor keeps KAIWU from making user namespaces, as on Ubuntu 24.04. Install KAIWU's .deb, or allow this copy with " +
			"`echo 'abi <abi/4.0>, profile kaiwu-local \"" + self + "\" flags=(unconfined) { userns, }' | " +
			"sudo tee /etc/apparmor.d/kaiwu-local && sudo apparmor_parser -r /etc/apparmor.d/kaiwu-local` and start KAIWU again."
	}
	return "Make `bwrap --unshare-all --ro-bind / / --proc /proc true` work. It needs user namespaces, which a container " +
		"must be started to allow, as with `docker run --privileged`."
}
