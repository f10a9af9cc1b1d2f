package sandbox

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed seatbelt.sb
var seatbeltBase string

// SeatbeltVariables are those without which common tools fail under the profile.
func SeatbeltVariables(home, temp string) map[string]string {
	return map[string]string{
		// These would write to /tmp, or to the user's own temp folder.
		"TMPDIR": temp, "TMPPREFIX": temp + "/zsh", "CLAUDE_CODE_TMPDIR": temp, "xcrun_db": home + "/.xcrun_db",
		// A hidden file is refused, not absent, and Homebrew's git stops at that.
		"GIT_CONFIG_NOSYSTEM": "1",
		// FSEvents is the host's, and DSH stops if it cannot watch its own folder.
		"CHOKIDAR_USEPOLLING": "1",
		// Not every macOS has C.UTF-8.
		"LANG": cmp.Or(os.Getenv("LANG"), "en_US.UTF-8"),
	}
}

// profile is a Seatbelt profile in the making. Of the rules that match, the last decides.
type profile struct {
	strings.Builder
	definitions []string
}

// add writes rules about one path. It travels as a parameter, so it cannot be read as a rule.
func (p *profile) add(path string, rules ...string) {
	name := fmt.Sprint("PATH", len(p.definitions))
	p.definitions = append(p.definitions, "-D"+name+"="+path)
	p.WriteString(strings.ReplaceAll(strings.Join(rules, "\n"), "PATH", `(param "`+name+`")`) + "\n")
}

const (
	allowReading = "(allow file-read* file-map-executable file-clone (subpath PATH))"
	denyReading  = "(deny file-read* file-map-executable file-clone (subpath PATH))"
	denyWriting  = "(deny file-write* file-link (subpath PATH))"
)

// SeatbeltArguments returns the arguments by which sandbox-exec holds a command
// to spec on macOS.
func SeatbeltArguments(spec Spec, self string) []string {
	var p profile
	p.WriteString(seatbeltBase)
	reached := slices.AppendSeq([]string{self}, maps.Keys(spec.View.links))
	for _, rule := range spec.View.layout() {
		if rule.shown {
			p.add(rule.path, allowReading)
			reached = append(reached, rule.path)
		} else {
			p.add(rule.path, denyReading)
		}
	}
	p.add(self, allowReading)
	var own []string
	for _, mount := range spec.Mounts {
		p.addMount(mount)
		reached, own = append(reached, mount.Path), append(own, mount.Host)
	}
	// To resolve a path, a program must stat each folder and link on the way.
	for _, path := range withAncestors(reached) {
		// A profile has a size limit, and Homebrew alone has thousands of links.
		if !spec.View.shows(path) {
			p.add(path, "(allow file-read-metadata (literal PATH))")
		}
	}
	// Bun, which two harnesses are built on, opens each folder above its own.
	for _, path := range withAncestors(own) {
		p.add(path, "(allow file-read-metadata file-read-data (literal PATH))")
	}
	for _, port := range spec.Ports {
		p.addPort(port.number, !port.held)
	}
	if spec.OwnPort != 0 {
		p.addPort(spec.OwnPort, true)
	}
	if spec.Online {
		// Go checks certificates through this service, which may fetch from any host.
		p.WriteString("(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n")
	}
	return append(p.definitions, "-p", p.String())
}

func (p *profile) addMount(mount Mount) {
	if mount.Write {
		p.add(mount.Host, allowReading, "(allow file-write* file-link (subpath PATH))",
			"(allow network-bind network-inbound (local unix-socket (subpath PATH)))",
			"(allow network-outbound (remote unix-socket (subpath PATH)))",
			// The bridge goes on to use the folder by this path, so it must stay one.
			"(deny file-write-unlink (literal PATH))")
	} else {
		p.add(mount.Host, allowReading, denyWriting)
	}
	for _, name := range mount.Hidden {
		p.add(spelled(filepath.Join(mount.Host, name)), denyReading, denyWriting)
	}
}

// addPort opens a port of the host's loopback. Free to listen on any, a program
// could take the API's while KAIWU is closed, and so the tokens of its clients.
func (p *profile) addPort(number int, listen bool) {
	fmt.Fprintf(p, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", number)
	if listen {
		fmt.Fprintf(p, "(allow network-bind network-inbound (local tcp \"localhost:%d\"))\n", number)
	}
}

func withAncestors(paths []string) []string {
	all := map[string]bool{}
	for _, path := range paths {
		for ; path != "/"; path = filepath.Dir(path) {
			all[path] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}
