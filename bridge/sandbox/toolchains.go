package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
)

// manager is a program that keeps toolchains in a folder of the user's.
type manager struct {
	// variable names the folder. The sandbox has another home, so it is set there.
	variable string
	// usual are its places when the variable is not set. $DATA is XDG_DATA_HOME.
	usual []string
}

// Cargo's home is not here: it holds credentials, and its bin is on PATH.
var managers = []manager{
	{"NVM_DIR", []string{"$HOME/.nvm", "$HOME/.config/nvm"}},
	{"FNM_DIR", []string{"$DATA/fnm", "$HOME/.fnm", "$HOME/Library/Application Support/fnm"}},
	{"VOLTA_HOME", []string{"$HOME/.volta"}},
	{"PYENV_ROOT", []string{"$HOME/.pyenv"}},
	{"RBENV_ROOT", []string{"$HOME/.rbenv"}},
	{"RUSTUP_HOME", []string{"$HOME/.rustup"}},
	{"MISE_DATA_DIR", []string{"$DATA/mise"}},
	{"ASDF_DATA_DIR", []string{"$HOME/.asdf"}},
	{"GOROOT", nil},
	{"JAVA_HOME", nil},
	{"DEVELOPER_DIR", nil},
}

// wholeInstalls are the marks of a folder that holds one toolchain and nothing
// else: a conda prefix, a virtual environment, Go, a JDK.
var wholeInstalls = []string{"conda-meta", "pyvenv.cfg", "pkg/tool", "lib/jrt-fs.jar"}

// codeFolders are the parts of any other prefix that its programs need.
var codeFolders = []string{
	"bin", "lib", "lib64", "libexec", "include", "share", "Frameworks",
	"Cellar", "opt", "etc/ca-certificates", "etc/openssl@3",
}

// certificateVariables name the user's own authorities, for one tool or another.
var certificateVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// ShowToolchains shows what the user's PATH, version managers and certificate
// variables lead to, and returns the variables by which they work inside. What
// lies in the user's checkout is left out: the attempt has a clone of its own.
func (v *View) ShowToolchains(checkout string) map[string]string {
	env := map[string]string{}
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), v.home+"/.local/share")
	expand := strings.NewReplacer("$HOME", v.home, "$DATA", data).Replace
	for _, manager := range managers {
		for _, place := range append([]string{os.Getenv(manager.variable)}, manager.usual...) {
			if folder := expand(place); v.showApart(folder) {
				env[manager.variable] = folder
				break
			}
		}
	}
	var path []string
	// A PATH with no Python of uv's on it still finds one by this folder.
	uvPythons, _ := filepath.Glob(data + "/uv/python/*/bin")
	for _, folder := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), []string{"/usr/local/bin", "/usr/bin", "/bin"}, uvPythons) {
		real, _ := resolve(folder)
		if slices.Contains(path, folder) || real == "" || checkout != "" && checkout != v.home && protocol.Within(real, checkout) {
			continue
		}
		if v.showPrograms(folder, real) {
			path = append(path, folder)
		}
	}
	env["PATH"] = strings.Join(path, ":")
	for _, name := range certificateVariables {
		if file := cmp.Or(os.Getenv(name), os.Getenv("SSL_CERT_FILE")); v.showApart(file) {
			env[name] = file
		}
	}
	for _, folder := range filepath.SplitList(os.Getenv("SSL_CERT_DIR")) {
		if v.showApart(folder) {
			env["SSL_CERT_DIR"] = os.Getenv("SSL_CERT_DIR")
		}
	}
	return env
}

// showApart is Show for a path that nobody approved: it must not bring the
// whole home with it.
func (v *View) showApart(path string) bool {
	real, _ := resolve(path)
	return real != "" && !protocol.Within(v.home+"/.local/share", real) && v.Show(path)
}

// showPrograms shows a folder of PATH, with the installs that it links into.
func (v *View) showPrograms(folder, real string) bool {
	known := v.shows(real) && real != "/usr/local/bin"
	if !v.showApart(folder) {
		return false
	}
	if known || v.showPrefix(real) {
		return true
	}
	entries, _ := os.ReadDir(real)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			v.ShowProgram(filepath.Join(real, entry.Name()))
		}
	}
	return true
}

// ShowProgram shows a program or script with the install that it is part of.
func (v *View) ShowProgram(path string) {
	real, _ := resolve(path)
	if info, err := os.Stat(real); err != nil || !info.Mode().IsRegular() {
		return
	}
	if known := v.shows(real); !v.Show(path) || known {
		return
	}
	if top, _, found := strings.Cut(real, "/node_modules/"); found {
		v.Show(top + "/node_modules")
	} else {
		v.showPrefix(filepath.Dir(real))
	}
}

// ShowCommand shows what a command line of the user's names: its files with
// their installs, and the npm package around a script.
func (v *View) ShowCommand(args []string) {
	for _, arg := range args {
		v.ShowProgram(arg)
		real, _ := resolve(arg)
		if !v.showApart(arg) {
			continue
		}
		for _, folder := range []string{filepath.Dir(real), filepath.Dir(filepath.Dir(real))} {
			if _, err := os.Stat(filepath.Join(folder, "package.json")); err == nil && v.showApart(folder) {
				break
			}
		}
	}
}

// showPrefix shows the install around a bin folder, and says if it showed all of it.
func (v *View) showPrefix(bin string) bool {
	if name := filepath.Base(bin); name != "bin" && name != "condabin" {
		return false
	}
	prefix := filepath.Dir(bin)
	for _, mark := range wholeInstalls {
		if _, err := os.Stat(filepath.Join(prefix, mark)); err == nil && v.showApart(prefix) {
			// A virtual environment links to the Python that it was made from.
			v.ShowProgram(filepath.Join(bin, "python"))
			return true
		}
	}
	// Beside ~/bin lie the user's own folders, whatever they are called.
	if prefix != v.home {
		for _, name := range codeFolders {
			v.showApart(filepath.Join(prefix, name))
		}
	}
	return false
}

// HomeFiles returns what a private home starts with, by relative path: the
// versions that the user's managers choose when a project names none.
func HomeFiles() map[string]string {
	files := map[string]string{}
	home, _ := os.UserHomeDir()
	if versions, err := os.ReadFile(home + "/.tool-versions"); err == nil {
		files[".tool-versions"] = string(versions)
	}
	if settings, err := os.ReadFile(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config") + "/mise/config.toml"); err == nil {
		files[".config/mise/config.toml"] = toolsTable(string(settings))
	}
	return files
}

// toolsTable keeps only [tools] of mise's settings: [env] often holds secrets.
func toolsTable(settings string) string {
	var kept strings.Builder
	keep := false
	for line := range strings.Lines(strings.TrimPrefix(settings, "\ufeff")) {
		if header := strings.TrimSpace(line); strings.HasPrefix(header, "[") {
			keep = strings.HasPrefix(header, "[tools]") || strings.HasPrefix(header, "[tools.")
		}
		if keep {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
