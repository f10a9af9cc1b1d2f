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

func (p *project) node() {
	if !p.source("package.json") {
		return
	}
	runner := "npm"
	switch pnpmLock, npmLock := p.nearest("pnpm-lock.yaml"), p.npmLock(); {
	case (pnpmLock == "pnpm-lock.yaml" || npmLock == "" && p.nearest("pnpm-workspace.yaml") != "") && p.source(pnpmLock):
		runner = "pnpm"
		if _, err := exec.LookPath(runner); err != nil {
			runner = "npx --yes pnpm" // It also puts pnpm on the PATH of scripts.
		}
		p.setUp(runner, "install --frozen-lockfile --prefer-offline")
		p.allowLocked(p.text(pnpmLock), `tarball: '?`)
		p.npmRegistry("pnpm_config_registry", "COREPACK_NPM_REGISTRY")
	case p.source(npmLock):
		p.setUp("npm ci --prefer-offline --no-audit --no-fund")
		// npm fetches the usual registry's entries from the mirror.
		p.allowLocked(p.text(npmLock), `"resolved"\s*:\s*"`, npmRegistry)
		p.npmRegistry()
	case p.nearest("yarn.lock")+p.nearest("bun.lock")+p.nearest("bun.lockb") != "":
		return // npm would not install what these have locked.
	default:
		p.setUp("npm install --no-package-lock --prefer-offline --no-audit --no-fund")
		p.npmRegistry()
	}
	var manifest struct {
		Scripts struct {
			Test string `json:"test"`
		} `json:"scripts"`
	}
	p.parse("package.json", &manifest, readJSON)
	if manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified") {
		p.check(runner, "test")
		p.Env["CI"] = "true" // Else some test runners watch for ever.
	}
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
