package suggest

import (
	"cmp"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const yarnRegistry = "https://registry.yarnpkg.com"

// yarn returns the command of the Yarn that wrote the lockfile.
func (p *project) yarn(lock string) string {
	text := p.text(lock)
	p.npmRegistry("COREPACK_NPM_REGISTRY")
	if !strings.Contains(text, "__metadata:") {
		// The variable for Yarn 1's cache would also move the cache that a later Yarn's project has committed.
		p.setUp(installedOrFetched("yarn"), `install --frozen-lockfile --prefer-offline --cache-folder "$YARN_GLOBAL_FOLDER/v1"`)
		p.allowLocked(text, `resolved "?`)
		if p.Env["COREPACK_NPM_REGISTRY"] == "" {
			p.allow(yarnRegistry)
		}
		return installedOrFetched("yarn")
	}
	// The `yarn` on PATH is usually version 1, which refuses such a project.
	version := regexp.MustCompile(`@\d+\.\d+\.\d+`).FindString(p.manifestBeside(lock).PackageManager)
	runner := "npx --yes @yarnpkg/cli-dist" + version
	p.setUp(runner, "install --immutable")
	own := p.text(p.nearest(".yarnrc.yml"))
	p.allowLocked(own, `(?m)^\s+npmRegistryServer:\s*["']?`)
	mirror := cmp.Or(p.yarnServer(".yarnrc.yml", own), p.yarnServer("Your own .yarnrc.yml", userFile(p.env["HOME"], ".yarnrc.yml")), p.Env["npm_config_registry"])
	p.useRegistry(mirror, yarnRegistry, "YARN_NPM_REGISTRY_SERVER")
	return runner
}

func (p *project) yarnServer(name, settings string) string {
	var file struct {
		Server string `yaml:"npmRegistryServer"`
	}
	p.parseText(name, settings, &file, yaml.Unmarshal)
	return file.Server
}
