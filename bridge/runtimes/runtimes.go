// Package runtimes puts the pinned harnesses, and the Node that they need, in
// the user's cache folder, and finds them there.
//
// Each folder of locks/ is one runtime. In its package.json, config.harness
// names the dependency that gives the version, and config.program lists files
// under node_modules, of which the first that exists is started. Each may hold
// ${os}, ${cpu} and a *.
package runtimes

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
)

//go:embed locks
var locks embed.FS

const (
	manifestFile = "package.json"
	lockFile     = "package-lock.json"
)

// Runtime is a finished install.
type Runtime struct {
	Version string
	// Dir holds all of it, and never changes: another lockfile gets another Dir.
	Dir string
	// Program is a native program, or a script for Node.
	Program string
}

// NeedsNode says whether the program is a script.
func (r Runtime) NeedsNode() bool { return strings.HasSuffix(r.Program, ".js") }

// Command starts the harness. A native program does not use node.
func (r Runtime) Command(node Node) []string {
	if r.NeedsNode() {
		return []string{node.Path, r.Program}
	}
	return []string{r.Program}
}

// pin is what one runtime is made from.
type pin struct {
	name, version, program string
	manifest, lock         []byte
}

func loadPin(name string) (pin, error) {
	manifest, err := locks.ReadFile("locks/" + name + "/" + manifestFile)
	if err != nil {
		folders, _ := locks.ReadDir("locks")
		var names []string
		for _, folder := range folders {
			names = append(names, folder.Name())
		}
		return pin{}, &protocol.Problem{
			Code: protocol.ProblemFailed, Message: fmt.Sprintf("KAIWU has no pinned version of %q.", name),
			Remedy: "It can install " + strings.Join(names, ", ") + ". Install any other harness yourself.",
		}
	}
	lock, err := locks.ReadFile(path.Join("locks", name, lockFile))
	if err != nil {
		return pin{}, err
	}
	return parsePin(name, manifest, lock)
}

func parsePin(name string, manifest, lock []byte) (pin, error) {
	var fields struct {
		Config       map[string]string `json:"config"`
		Dependencies map[string]string `json:"dependencies"`
	}
	err := json.Unmarshal(manifest, &fields)
	program := strings.NewReplacer("${os}", runtime.GOOS, "${cpu}", nodeCPU()).Replace(fields.Config["program"])
	return pin{name, fields.Dependencies[fields.Config["harness"]], program, manifest, lock}, err
}

// nodeCPU is Node's name for this processor.
func nodeCPU() string { return strings.Replace(runtime.GOARCH, "amd64", "x64", 1) }

func (p pin) dir() (string, error) {
	all, err := folder()
	return filepath.Join(all, fmt.Sprintf("%s-%s-%.12s", p.name, p.version, protocol.Hash(p.lock))), err
}

func (p pin) in(dir string) (Runtime, bool) {
	for pattern := range strings.FieldsSeq(p.program) {
		if matches, _ := fs.Glob(os.DirFS(dir), "node_modules/"+pattern); len(matches) > 0 {
			return Runtime{Version: p.version, Dir: dir, Program: filepath.Join(dir, matches[0])}, true
		}
	}
	return Runtime{}, false
}

// Version is the pinned version of a harness, or empty if it has none.
func Version(name string) string {
	pinned, _ := loadPin(name)
	return pinned.version
}

// Locate finds the finished install of a harness's pinned version, and keeps
// another KAIWU from pruning it.
func Locate(name string) (Runtime, bool) {
	pinned, err := loadPin(name)
	if err != nil {
		return Runtime{}, false
	}
	dir, err := pinned.dir()
	if err != nil {
		return Runtime{}, false
	}
	installed, found := pinned.in(dir)
	if found {
		claim(dir)
	}
	return installed, found
}
