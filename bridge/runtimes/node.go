package runtimes

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/protocol"
)

// Node is a Node.js that the harnesses can run on.
type Node struct {
	// Path is the program itself: no link, and no version manager's shim.
	Path    string
	Version string
}

// Root is the folder that holds the Node's bin and lib.
func (n Node) Root() string { return filepath.Dir(filepath.Dir(n.Path)) }

// npm returns npm's script, or nothing: distributions package it apart.
func (n Node) npm() string {
	guard := hostpath.New()
	onPath, _ := guard.Find("npm")
	for _, link := range []string{filepath.Join(filepath.Dir(n.Path), "npm"), filepath.Join(n.Root(), "lib/node_modules/npm/bin/npm-cli.js"), onPath} {
		if script, err := filepath.EvalSymlinks(link); err == nil && strings.HasSuffix(script, ".js") && !guard.Exposed(link) {
			return script
		}
	}
	return ""
}

// FindNode returns the first suitable Node: KAIWU's own, then those on PATH,
// then those of the version managers. Its error is a ProblemNodeMissing.
func FindNode(ctx context.Context) (Node, error) {
	var tried, unsuitable []string
	for folder := range nodeFolders {
		node, runs := inspectNode(ctx, folder, tried)
		if !runs {
			continue
		}
		if isSuitable(node.Version) {
			return node, nil
		}
		tried, unsuitable = append(tried, node.Path), append(unsuitable, node.Version+" at "+node.Path)
	}
	if len(unsuitable) == 0 {
		return Node{}, nodeMissing("The harnesses need Node 22.19 or a later 22, or 24 or newer, and no Node was found.")
	}
	return Node{}, nodeMissing("The harnesses need Node 22.19 or a later 22, or 24 or newer. Found only " + strings.Join(unsuitable, ", ") + ".")
}

func nodeMissing(message string) error {
	return &protocol.Problem{
		Code: protocol.ProblemNodeMissing, Message: message,
		Remedy: "Run `kaiwu harness install dsh --node`, which puts the official Node in KAIWU's cache folder, " +
			"or install Node 24 yourself, such as with `nvm install 24` or `brew install node`.",
	}
}

func inspectNode(ctx context.Context, folder string, tried []string) (Node, bool) {
	link := filepath.Join(folder, "node")
	path, err := filepath.EvalSymlinks(link)
	// A shim picks its Node by the folder that it runs in, which is the agent's.
	isShim := !strings.HasPrefix(filepath.Base(path), "node") || filepath.Base(filepath.Dir(path)) == "shims"
	if err != nil || isShim || slices.Contains(tried, path) || hostpath.New().Exposed(link) {
		return Node{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	ask := exec.CommandContext(ctx, path, "--version")
	ask.Env = []string{}
	version, err := ask.Output()
	return Node{Path: path, Version: strings.TrimPrefix(strings.TrimSpace(string(version)), "v")}, err == nil
}

func isSuitable(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major >= 24 || major == 22 && minor >= 19)
}

var homebrewPrefixes = []string{"/opt/homebrew", "/home/linuxbrew/.linuxbrew", "/usr/local"}

// nodeFolders yields lazily, so that the usual case lists no folder.
func nodeFolders(yield func(string) bool) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if own, err := ownNodeDir(); err == nil {
		folders = slices.Insert(folders, 0, filepath.Join(own, "bin"))
	}
	for _, folder := range folders {
		if !yield(folder) {
			return
		}
	}
	home, _ := os.UserHomeDir()
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), home+"/.local/share")
	managers := [][2]string{
		{cmp.Or(os.Getenv("NVM_DIR"), home+"/.nvm"), "versions/node/*/bin"},
		{cmp.Or(os.Getenv("FNM_DIR"), data+"/fnm"), "node-versions/*/installation/bin"},
		{home + "/.fnm", "node-versions/*/installation/bin"},
		{home + "/Library/Application Support/fnm", "node-versions/*/installation/bin"},
		{cmp.Or(os.Getenv("MISE_DATA_DIR"), data+"/mise"), "installs/node/*/bin"},
		{cmp.Or(os.Getenv("ASDF_DATA_DIR"), home+"/.asdf"), "installs/nodejs/*/bin"},
		{cmp.Or(os.Getenv("VOLTA_HOME"), home+"/.volta"), "tools/image/node/*/bin"},
	}
	for _, prefix := range homebrewPrefixes {
		managers = append(managers, [2]string{prefix, "opt/node*/bin"})
	}
	for _, manager := range managers {
		versions, _ := fs.Glob(os.DirFS(manager[0]), manager[1])
		for _, version := range slices.Backward(versions) {
			if !yield(filepath.Join(manager[0], version)) {
				return
			}
		}
	}
}

func ownNodeDir() (string, error) {
	cache, err := protocol.CacheDir()
	return filepath.Join(cache, "node"), err
}
