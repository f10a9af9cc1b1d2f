package sandbox

import (
	_ "embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed seatbelt.sb
var seatbeltBase string

// SeatbeltArguments returns the arguments by which sandbox-exec holds a command
// to spec on macOS. Paths travel as parameters, so none can be read as a rule.
// Of the rules that match, the last decides.
func SeatbeltArguments(spec Spec, self string) []string {
	var args []string
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	add := func(rule, path string) {
		name := fmt.Sprint("PATH", len(args))
		args = append(args, "-D"+name+"="+path)
		profile.WriteString(strings.ReplaceAll(rule, "PATH", `(param "`+name+`")`) + "\n")
	}
	reached := slices.AppendSeq([]string{self}, maps.Keys(spec.View.links))
	for _, rule := range spec.View.layout() {
		if rule.shown {
			add("(allow file-read* file-map-executable (subpath PATH))", rule.path)
			reached = append(reached, rule.path)
		} else {
			add("(deny file-read* file-map-executable (subpath PATH))", rule.path)
		}
	}
	add("(allow file-read* file-map-executable (literal PATH))", self)
	for _, mount := range spec.Mounts {
		add("(allow file-read* file-map-executable (subpath PATH))", mount.Host)
		if mount.Write {
			add("(allow file-write* network-bind network-inbound network-outbound (subpath PATH))", mount.Host)
			// The bridge goes on to use the folder by this path, so it must stay one.
			add("(deny file-write-unlink (literal PATH))", mount.Host)
		} else {
			add("(deny file-write* (subpath PATH))", mount.Host)
		}
		for _, name := range mount.Hidden {
			add("(deny file-read* file-write* (subpath PATH))", filepath.Join(mount.Host, name))
		}
		reached = append(reached, mount.Host)
	}
	// To resolve a path, a program must stat each folder and link on the way.
	onTheWay := map[string]bool{}
	for _, path := range reached {
		for ; path != "/"; path = filepath.Dir(path) {
			onTheWay[path] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(onTheWay)) {
		add("(allow file-read-metadata (literal PATH))", path)
	}
	for _, port := range spec.Ports {
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port.number)
	}
	if spec.Online {
		// Go checks certificates through this service, which may fetch from any host.
		profile.WriteString("(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n")
	}
	return append(args, "-p", profile.String())
}
