package sandbox

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
)

// View is what a sandbox may read of the host: the system, and then only what
// is shown to it. Of the rules above a path, the deepest decides.
type View struct {
	home string
	// rules holds paths with no symbolic link: true is shown, false is covered.
	rules map[string]bool
	// links are the symbolic links on the way to what is shown, by their path.
	links map[string]string
	// secret folders stay hidden whatever is named.
	secret []string
}

// NewView shows the system and hides the data folders, wherever they lie.
func NewView(data ...protocol.Home) *View {
	v := &View{rules: map[string]bool{}, links: map[string]string{}}
	home, _ := os.UserHomeDir()
	usual, _ := protocol.DefaultHome()
	shared := cmp.Or(os.Getenv("XDG_DATA_HOME"), home+"/.local/share")
	secrets := []string{
		string(usual), os.Getenv("XDG_RUNTIME_DIR"),
		shared + "/keyrings", shared + "/kwalletd", home + "/.local/share/keyrings", home + "/.gnome2/keyrings", home + "/.dbus",
		home + "/Library/Keychains", "/Library/Keychains",
		"/run/user", "/run/dbus", "/run/systemd", "/tmp/.X11-unix", "/tmp/.ICE-unix", "/proc", "/dev",
	}
	for _, folder := range data {
		secrets = append(secrets, string(folder))
	}
	for _, path := range secrets {
		if real, _ := resolve(path); real != "" {
			v.secret = append(v.secret, real)
			v.rules[real] = false
		}
	}
	if v.home, _ = resolve(home); v.home != "" && v.home != "/" {
		v.rules[v.home] = false
	}
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			v.Show(path)
		}
	}
	return v
}

// Show makes a file or folder readable, and says whether it now is. It refuses
// a secret folder, a socket, a device, and the folders that the sandbox replaces.
func (v *View) Show(path string) bool {
	real, links := resolve(path)
	if real == "" || slices.Contains([]string{"/", "/run", "/tmp", "/private/tmp", Place("", "")}, real) ||
		slices.ContainsFunc(v.secret, func(secret string) bool { return protocol.Within(real, secret) }) {
		return false
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	v.show(real, links)
	return true
}

// Lend is Show for a path of KAIWU's own choosing, which may lie in the data folder.
func (v *View) Lend(path string) {
	if real, links := resolve(path); real != "" {
		v.show(real, links)
	}
}

func (v *View) show(real string, links map[string]string) {
	maps.Copy(v.links, links)
	if !v.shows(real) {
		v.rules[real] = true
	}
}

func (v *View) shows(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if shown, decided := v.rules[path]; decided {
			return shown
		}
	}
	return false
}

// rule is one step of laying out a view.
type rule struct {
	path  string
	shown bool
}

// layout lists the rules that change something, each after those above it.
func (v *View) layout() []rule {
	whole := View{rules: maps.Clone(v.rules)}
	for _, path := range slices.Concat(hostSockets(), v.rootsOwn()) {
		whole.rules[path] = false
	}
	var rules []rule
	for _, path := range slices.Sorted(maps.Keys(whole.rules)) {
		if shown := whole.rules[path]; shown != whole.shows(filepath.Dir(path)) {
			rules = append(rules, rule{path, shown})
		}
	}
	return rules
}

// rootsOwn lists the settings that an ordinary user could not read. Root owns
// them, so it needs no capability to read them.
func (v *View) rootsOwn() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	folders := []string{"/usr/etc", "/usr/local/etc"}
	for path, shown := range v.rules {
		if shown && (protocol.Within(path, "/etc") || protocol.Within(path, "/private/etc")) {
			folders = append(folders, path)
		}
	}
	var private []string
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() != fs.ModeSymlink {
				if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
					private = append(private, path)
				}
			}
			return nil
		})
	}
	return private
}

// resolve returns an absolute path without its symbolic links, and those links.
// The path is empty if it leads nowhere.
func resolve(path string) (string, map[string]string) {
	const mostLinks = 40
	if !filepath.IsAbs(path) {
		return "", nil
	}
	real, links := "/", map[string]string{}
	for rest, followed := strings.Split(path, "/"), 0; len(rest) > 0; {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || followed > mostLinks {
			return "", nil
		}
		if info.Mode().Type() != fs.ModeSymlink {
			real = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", nil
		}
		if filepath.IsAbs(target) {
			real = "/"
		}
		links[next], rest = target, append(strings.Split(target, "/"), rest...)
		followed++
	}
	return spelled(real), links
}
