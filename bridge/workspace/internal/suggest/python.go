package suggest

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const pythonIndex = "https://pypi.org/simple"

type pyproject struct {
	Project struct {
		Name         string
		Dependencies []string
		Dynamic      []string
		Extras       map[string][]any `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry map[string]any
		UV     uvSettings
	}
}

type uvSettings struct {
	IndexURL string `toml:"index-url"`
	Index    []struct {
		URL     string
		Default bool
	}
}

func (s uvSettings) defaultIndex() string {
	for _, index := range s.Index {
		if index.Default {
			return index.URL
		}
	}
	return s.IndexURL
}

func (p *project) python() {
	described := p.source("pyproject.toml") || p.source("setup.py")
	var manifest pyproject
	p.parse("pyproject.toml", &manifest, toml.Unmarshal)
	if lock := p.nearest("uv.lock"); described && p.source(lock) {
		p.uv(manifest, p.text(lock))
		return
	}
	var wanted []string
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "requirements-test.txt", "test-requirements.txt"} {
		if p.source(name) {
			wanted = append(wanted, "-r", name)
			p.allowLocked(p.text(name), `(?m)^[^#\n]*?`)
		}
	}
	if !described && wanted == nil {
		return
	}
	tests := p.pythonTests()
	// With nothing to install, the project needs no network at all.
	if wanted == nil && !strings.HasPrefix(tests, "pytest") && !p.hasDependencies(manifest) {
		if p.has("src") {
			p.Env["PYTHONPATH"] = "src"
		}
		p.checkPython("python3", tests)
		return
	}
	if extra := withPytest(manifest.Project.Extras); extra != "" {
		wanted = append(wanted, "-e", "'.["+extra+"]'")
	} else if manifest.Project.Name != "" || manifest.Tool.Poetry != nil || p.has("setup.py") {
		wanted = append(wanted, "-e", ".")
	}
	if strings.HasPrefix(tests, "pytest") {
		wanted = append(wanted, "pytest")
	}
	p.setUp("python3 -m venv .venv && echo '*' >.venv/.gitignore")
	p.setUp(append([]string{".venv/bin/pip install"}, wanted...)...)
	p.useRegistry(p.pipIndex(), pythonIndex, "PIP_INDEX_URL")
	if host, plain := strings.CutPrefix(p.Env["PIP_INDEX_URL"], "http://"); plain {
		p.Env["PIP_TRUSTED_HOST"], _, _ = strings.Cut(host, "/")
	}
	p.checkPython(".venv/bin/python", tests)
}

func (p *project) hasDependencies(manifest pyproject) bool {
	return len(manifest.Project.Dependencies) > 0 || slices.Contains(manifest.Project.Dynamic, "dependencies") || manifest.Tool.Poetry != nil ||
		strings.Contains(p.text("setup.py")+p.text("setup.cfg"), "install_requires")
}

func (p *project) uv(manifest pyproject, lock string) {
	sync := []string{"uv sync --frozen"}
	if group := withPytest(manifest.Groups); group != "" {
		sync = append(sync, "--group", group)
	} else if extra := withPytest(manifest.Project.Extras); extra != "" {
		sync = append(sync, "--extra", extra)
	}
	p.setUp(sync...)
	// A frozen sync downloads from where the lockfile says; the index is for build tools.
	p.allowLocked(lock, `\b(?:url|git) = "`)
	var user uvSettings
	p.parseText("Your uv.toml", userFile(p.configDir(), "uv", "uv.toml"), &user, toml.Unmarshal)
	p.useRegistry(cmp.Or(p.env["UV_DEFAULT_INDEX"], p.env["UV_INDEX_URL"], manifest.Tool.UV.defaultIndex(), user.defaultIndex(), p.pipIndex()),
		pythonIndex, "UV_DEFAULT_INDEX")
	if tests := p.pythonTests(); strings.Contains(lock, `name = "pytest"`) && tests != "" {
		p.check("uv run --no-sync pytest")
	} else if !strings.HasPrefix(tests, "pytest") {
		p.checkPython("uv run --no-sync python", tests)
	}
}

// withPytest returns the first of some lists of requirements that has pytest.
func withPytest(lists map[string][]any) string {
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		if strings.Contains(fmt.Sprint(lists[name]), "pytest") && regexp.MustCompile(`^\w[\w.-]*$`).MatchString(name) {
			return name
		}
	}
	return ""
}

func (p *project) checkPython(python, tests string) {
	if tests != "" {
		p.check(python, "-m", tests)
	}
}

// pythonTests returns the module that runs the tests, with its arguments. It
// is unittest only where that surely finds them, since it passes on finding none.
func (p *project) pythonTests() string {
	for _, folder := range []string{"tests", "test", "."} {
		var code string
		for _, name := range p.glob(folder + "/test*.py") {
			code += p.text(name)
		}
		nested := len(p.glob(folder+"/*/test*.py"))+len(p.glob(folder+"/*_test.py")) > 0
		switch {
		case code == "" && !nested:
			continue
		case !strings.Contains(code, "TestCase") || strings.Contains(code, "pytest") || strings.Contains(code, "\ndef test") || p.has(folder+"/conftest.py"):
			return "pytest"
		case folder == "." || p.has(folder+"/__init__.py"):
			return "unittest"
		}
		return "unittest discover -s " + folder
	}
	return ""
}

func (p *project) glob(pattern string) []string {
	folder, err := fs.Sub(p.root.FS(), path.Clean(p.subdir))
	if err != nil {
		return nil
	}
	names, _ := fs.Glob(folder, path.Clean(pattern))
	return names
}

func (p *project) pipIndex() string {
	index := p.env["PIP_INDEX_URL"]
	for _, text := range []string{
		userFile(p.env["PIP_CONFIG_FILE"]), userFile(p.macConfigDir(), "pip", "pip.conf"), userFile(p.configDir(), "pip", "pip.conf"),
		userFile(p.env["HOME"], ".pip", "pip.conf"), userFile("/etc/pip.conf"),
	} {
		index = cmp.Or(index, setting(text, "install", "index-url"), setting(text, "global", "index-url"), setting(text, "global", "index_url"))
	}
	return index
}
