package runtimes

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/protocol"
)

// Install is the work of protocol.Install. A finished install returns at once.
func Install(ctx context.Context, request protocol.InstallRequest, progress func(protocol.Progress)) (protocol.Runtime, error) {
	pinned, err := loadPin(request.Harness)
	if err != nil {
		return protocol.Runtime{}, err
	}
	installed, err := pinned.install(ctx, request.Node, progress)
	Prune()
	return protocol.Runtime{Installed: err == nil, Version: installed.Version, Path: installed.Program}, err
}

func (p pin) install(ctx context.Context, mayDownloadNode bool, progress func(protocol.Progress)) (Runtime, error) {
	dir, err := p.dir()
	if err != nil {
		return Runtime{}, err
	}
	defer Hold()()
	claim(dir)
	installed, found := p.in(dir)
	if found && !installed.NeedsNode() {
		return installed, nil
	}
	node, err := FindNode(ctx)
	if (err != nil || !found && node.npm() == "") && mayDownloadNode {
		node, err = downloadNode(ctx, progress)
	}
	if err != nil || found {
		return installed, err
	}
	done := func() bool {
		installed, found = p.in(dir)
		return found
	}
	if err := stage(ctx, dir, progress, done, func(partial string) error { return p.fill(ctx, partial, node, progress) }); err != nil {
		return Runtime{}, err
	}
	installed, _ = p.in(dir)
	return installed, nil
}

func (p pin) fill(ctx context.Context, dir string, node Node, progress func(protocol.Progress)) error {
	packages, err := p.packagesFor(runtime.GOOS, nodeCPU())
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{manifestFile: p.manifest, lockFile: p.lock} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	step := protocol.Progress{Message: fmt.Sprintf("Downloading %s %s", p.name, p.version), Total: len(packages)}
	progress(step)
	err = runNPM(ctx, dir, node, func() {
		if step.Done < step.Total-1 {
			step.Done++
			progress(step)
		}
	})
	if err != nil {
		return err
	}
	// npm passes over an optional package that it cannot get, and the native
	// parts of every harness are optional packages.
	for _, folder := range packages {
		if _, err := os.Stat(filepath.Join(dir, folder, manifestFile)); err != nil {
			return npmProblem("npm could not get " + strings.TrimPrefix(folder, "node_modules/") + ".")
		}
	}
	if _, found := p.in(dir); !found {
		return fmt.Errorf("%s %s has no program for %s on %s", p.name, p.version, runtime.GOOS, runtime.GOARCH)
	}
	progress(protocol.Progress{Message: fmt.Sprintf("Saving %s %s", p.name, p.version), Done: step.Total, Total: step.Total})
	return nil
}

// packagesFor lists the folders that a whole install has on a platform.
func (p pin) packagesFor(system, cpu string) ([]string, error) {
	var lock struct {
		Packages map[string]struct {
			Optional bool     `json:"optional"`
			OS       []string `json:"os"`
			CPU      []string `json:"cpu"`
			Libc     []string `json:"libc"`
		} `json:"packages"`
	}
	err := json.Unmarshal(p.lock, &lock)
	var folders []string
	for folder, entry := range lock.Packages {
		native := slices.Contains(entry.OS, system) && slices.Contains(entry.CPU, cpu) && !slices.Contains(entry.Libc, "musl")
		if folder != "" && (!entry.Optional || native) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders, err
}

func runNPM(ctx context.Context, dir string, node Node, fetched func()) error {
	script := node.npm()
	if script == "" {
		return nodeMissing("The Node at " + node.Path + " has no npm.")
	}
	// Flags outrank the user's .npmrc, which still chooses mirror and proxy.
	npm := exec.CommandContext(ctx, node.Path, script, "ci", "--prefix", dir, "--ignore-scripts", "--legacy-peer-deps", "--include=optional",
		"--prefer-offline", "--no-audit", "--no-fund", "--no-update-notifier", "--no-color", "--no-progress", "--loglevel=http")
	npm.Dir, npm.Env = dir, append(protocol.HostEnvironment(), hostpath.New().Variable(filepath.Dir(node.Path)))
	log, err := npm.StderrPipe()
	if err != nil {
		return err
	}
	if err := npm.Start(); err != nil {
		return err
	}
	const maxErrorLines = 8
	var complaints []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		line := lines.Text()
		// A line that is not npm's comes from a Node that could not run it.
		complaint, found := strings.CutPrefix(line, "npm error ")
		if (found || !strings.HasPrefix(line, "npm ")) && len(complaints) < maxErrorLines {
			complaints = append(complaints, complaint)
		} else if strings.Contains(line, ".tgz") && (strings.HasPrefix(line, "npm http fetch GET 200") || strings.HasPrefix(line, "npm http cache")) {
			fetched()
		}
	}
	if err := npm.Wait(); err != nil && ctx.Err() == nil {
		return npmProblem(strings.TrimSpace(fmt.Sprintf("npm ci failed (%v).\n%s", err, strings.Join(complaints, "\n"))))
	}
	return ctx.Err()
}

func npmProblem(message string) error {
	return &protocol.Problem{
		Code: protocol.ProblemFailed, Message: message,
		Remedy: "Check the network and the free disk space, then install again. KAIWU uses npm's own settings: " +
			"`npm config set registry URL` chooses a mirror, and HTTPS_PROXY a proxy.",
	}
}
