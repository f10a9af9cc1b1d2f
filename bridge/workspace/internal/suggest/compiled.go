package suggest

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (p *project) golang() {
	module := p.nearest("go.mod")
	// A module above counts only for a folder that is plainly Go's.
	if module != "go.mod" && len(p.glob("*.go")) == 0 || !p.source(module) {
		return
	}
	if top := path.Dir(module); p.has(path.Join(top, "go.sum")) && !p.has(path.Join(top, "vendor", "modules.txt")) {
		p.setUp("go mod download")
		p.goProxy()
	}
	// Only setup can fill the build cache. Code that does not compile is the agent's to mend.
	p.setUp("go test -run='^$' ./... || true")
	p.check("go test ./...")
}

func (p *project) goProxy() {
	const usual = "https://proxy.golang.org"
	saved := cmp.Or(userFile(p.env["GOENV"]), userFile(p.configDir(), "go", "env"), userFile(p.macConfigDir(), "go", "env"))
	variable := func(name string) string { return cmp.Or(p.env[name], setting(saved, "", name)) }
	var proxies []string
	for _, proxy := range strings.FieldsFunc(variable("GOPROXY"), func(r rune) bool { return r == ',' || r == '|' }) {
		if address := p.allow(proxy); address != "" {
			proxies = append(proxies, address)
		}
	}
	if mirrors := strings.Join(proxies, ","); mirrors == "" || mirrors == usual {
		p.allow(usual)
	} else {
		p.Env["GOPROXY"] = mirrors
	}
	// A mirror relays the checksum database too.
	switch database := variable("GOSUMDB"); {
	case database == "off":
		p.Env["GOSUMDB"] = database
	case database == "sum.golang.google.cn":
		p.Env["GOSUMDB"] = database
		p.allow("https://" + database)
	case p.Env["GOPROXY"] == "":
		p.allow("https://sum.golang.org")
	}
}

func (p *project) cargo() {
	if !p.source("Cargo.toml") {
		return
	}
	// Cargo takes a mirror from no variable, and the sandbox has a CARGO_HOME of its own.
	home := cmp.Or(p.env["CARGO_HOME"], filepath.Join(p.env["HOME"], ".cargo"))
	mirror := p.cargoMirror(".cargo/config.toml", p.text(p.nearest(".cargo/config.toml")))
	if mirror == "" {
		if mirror = p.cargoMirror("Your Cargo configuration", cmp.Or(userFile(home, "config"), userFile(home, "config.toml"))); mirror != "" {
			p.setUp(fmt.Sprintf(`mkdir -p "$CARGO_HOME" && echo 'source = { crates-io.replace-with = "mirror", mirror.registry = "%s" }' >"$CARGO_HOME/config.toml"`, mirror))
		}
	}
	if mirror == "" {
		p.allow("https://index.crates.io")
	}
	p.allow("https://static.crates.io")
	if lock := p.nearest("Cargo.lock"); p.source(lock) {
		p.allowLocked(p.text(lock), `source = "(?:git|sparse)\+`)
		p.setUp("cargo fetch --locked")
	} else {
		p.setUp("cargo fetch")
	}
	p.check("cargo test")
}

// cargoMirror allows and returns the registry that a configuration puts in place of crates.io.
func (p *project) cargoMirror(file, text string) string {
	var config struct {
		Source map[string]struct {
			ReplaceWith string `toml:"replace-with"`
			Registry    string
		}
		Registries map[string]struct{ Index string }
	}
	p.parseText(file, text, &config, toml.Unmarshal)
	name := config.Source["crates-io"].ReplaceWith
	address, sparse := strings.CutPrefix(cmp.Or(config.Source[name].Registry, config.Registries[name].Index), "sparse+")
	if address = p.allow(address); sparse && address != "" {
		return "sparse+" + address
	}
	return address
}
