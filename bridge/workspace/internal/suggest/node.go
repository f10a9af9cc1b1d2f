package suggest

import (
	"cmp"
	"os/exec"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const npmRegistry = "https://registry.npmjs.org"

type packageJSON struct {
	PackageManager string         `json:"packageManager"`
	Workspaces     jsontext.Value `json:"workspaces"`
	Scripts        struct {
		Test string `json:"test"`
	} `json:"scripts"`
}

func (p *project) node() {
	if !p.source("package.json") {
		return
	}
	var manifest packageJSON
	p.parse("package.json", &manifest, readJSON)
	runner := p.installPackages(manifest)
	if manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified") {
		p.check(runner, "test")
		p.Env["CI"] = "true" // Else some test runners watch for ever.
	}
}

// installPackages returns the command that runs the project's scripts.
func (p *project) installPackages(manifest packageJSON) string {
	npmLock, pnpmLock := p.npmLock(), p.nearest("pnpm-lock.yaml")
	if pnpmLock != "pnpm-lock.yaml" && (npmLock != "" || p.nearest("pnpm-workspace.yaml") == "") {
		pnpmLock = ""
	}
	yarnLock, bunLock := p.workspaceLock("yarn.lock"), cmp.Or(p.workspaceLock("bun.lock"), p.workspaceLock("bun.lockb"))
	// A repository can keep the lockfile of a tool that it has left.
	named, _, _ := strings.Cut(manifest.PackageManager, "@")
	lock := cmp.Or(map[string]string{"npm": npmLock, "yarn": yarnLock, "bun": bunLock}[named], pnpmLock, npmLock, bunLock, yarnLock)
	if !p.source(lock) {
		p.setUp("npm install --no-package-lock --prefer-offline --no-audit --no-fund")
		p.npmRegistry()
		return "npm"
	}
	switch lock {
	case pnpmLock:
		p.setUp(installedOrFetched("pnpm"), "install --frozen-lockfile --prefer-offline")
		p.allowLocked(p.text(lock), `tarball: '?`)
		p.npmRegistry("pnpm_config_registry", "COREPACK_NPM_REGISTRY")
		return installedOrFetched("pnpm")
	case yarnLock:
		return p.yarn(lock)
	case bunLock:
		p.setUp(installedOrFetched("bun"), "install --frozen-lockfile")
		p.allowLocked(p.text(lock), `["@]`)
		p.allowLocked(p.text(p.nearest("bunfig.toml")), `(?m)^[^#\n]*?["']`)
		p.npmRegistry()
		return installedOrFetched("bun") + " run"
	}
	p.setUp("npm ci --prefer-offline --no-audit --no-fund")
	// npm fetches the usual registry's entries from the mirror.
	p.allowLocked(p.text(lock), `"resolved"\s*:\s*"`, npmRegistry)
	p.npmRegistry()
	return "npm"
}

func installedOrFetched(tool string) string {
	if _, err := exec.LookPath(tool); err != nil {
		return "npx --yes " + tool // It also puts the tool on the PATH of scripts.
	}
	return tool
}

// workspaceLock returns the project's lockfile, or that of a monorepo above it.
func (p *project) workspaceLock(name string) string {
	if name = p.nearest(name); path.Dir(name) != "." && p.manifestBeside(name).Workspaces == nil {
		return ""
	}
	return name
}

func (p *project) manifestBeside(lock string) (manifest packageJSON) {
	_ = readJSON([]byte(p.text(path.Join(path.Dir(lock), "package.json"))), &manifest) // There may be none.
	return manifest
}

func readJSON(text []byte, into any) error {
	return json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// npmLock returns the project's lockfile, or that of the monorepo which has it as a workspace.
func (p *project) npmLock() string {
	name := cmp.Or(p.nearest("npm-shrinkwrap.json"), p.nearest("package-lock.json"))
	if path.Dir(name) == "." {
		return name
	}
	var lock struct {
		Packages map[string]struct{} `json:"packages"`
	}
	p.parse(name, &lock, readJSON)
	if _, member := lock.Packages[strings.TrimPrefix(p.subdir, path.Join(p.subdir, path.Dir(name))+"/")]; !member {
		return ""
	}
	return name
}

// npmRegistry follows npm's order: the environment, the project, the user.
func (p *project) npmRegistry(more ...string) {
	own := p.text(p.nearest(".npmrc"))
	p.allowLocked(own, `(?m)^\s*@\S+:registry\s*=\s*"?`)
	user := userFile(cmp.Or(p.env["npm_config_userconfig"], p.env["NPM_CONFIG_USERCONFIG"], p.env["HOME"]+"/.npmrc"))
	mirror := cmp.Or(p.env["npm_config_registry"], p.env["NPM_CONFIG_REGISTRY"], setting(own, "", "registry"), setting(user, "", "registry"))
	p.useRegistry(strings.TrimSuffix(mirror, "/"), npmRegistry, append(more, "npm_config_registry")...)
}
