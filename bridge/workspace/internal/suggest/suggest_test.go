package suggest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

type files = map[string]string

const (
	manifest = `{"scripts": {"test": "node --test"}}`
	unitTest = "import unittest\nclass T(unittest.TestCase): pass\n"
)

func suggestFor(t *testing.T, project, home files, subdir string, env ...string) *protocol.Suggestion {
	t.Helper()
	root, user := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, root, project)
	testkit.WriteFiles(t, user, home)
	found, notes, err := For(root, subdir, append(env, "HOME="+user))
	require.NoError(t, err)
	require.Empty(t, notes)
	return found
}

func TestLockfilesAndMirrorsDecideTheSuggestion(t *testing.T) {
	t.Parallel()
	goModule := files{"go.mod": "module m\n", "go.sum": ""}
	for name, c := range map[string]struct {
		project, home                files
		subdir, setup, checks, hosts string
		env                          files
	}{
		"nothing known":         {project: files{"README": ""}},
		"go":                    {project: goModule, setup: "go mod download", checks: "go test ./...", hosts: "proxy.golang.org storage.googleapis.com sum.golang.org"},
		"go with no dependency": {project: files{"go.mod": "module m\n"}, setup: "go test -run", checks: "go test ./..."},
		"go mirror": {
			project: goModule, home: files{".config/go/env": "GOPROXY=https://goproxy.cn,direct\n"},
			setup: "go mod download", checks: "go test ./...", hosts: "goproxy.cn", env: files{"GOPROXY": "https://goproxy.cn"},
		},
		"npm mirror, saved on Windows": {
			project: files{"package.json": "\ufeff" + manifest + "\r\n", "package-lock.json": `{"resolved": "https://registry.npmjs.org/a"}`},
			home:    files{".npmrc": "\ufeff; mine\r\nregistry = https://registry.npmmirror.com/\r\n"},
			setup:   "npm ci", checks: "npm test", hosts: "cdn.npmmirror.com registry.npmmirror.com",
			env: files{"CI": "true", "npm_config_registry": "https://registry.npmmirror.com"},
		},
		"npm workspace": {
			project: files{"web/app/package.json": "{}", "web/package-lock.json": `{"packages": {"app": {}, "x": {"resolved": "https://npm.example.com:8443/x"}}}`},
			subdir:  "web/app", setup: "npm ci", hosts: "npm.example.com:8443 registry.npmjs.org",
		},
		"npm beside another's lockfile": {
			project: files{"go.mod": "", "app/package.json": `{"scripts": {"test": "echo \"Error: no test specified\""}}`, "package-lock.json": "{}"},
			subdir:  "app", setup: "npm install", hosts: "registry.npmjs.org",
		},
		"pnpm": {
			project: files{"a/package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""},
			subdir:  "a", setup: "pnpm install --frozen-lockfile", hosts: "registry.npmjs.org",
		},
		"yarn 1, beside a lockfile that it has left": {
			project: files{
				"package.json": `{"packageManager": "yarn@1.22.22"}`, "package-lock.json": "{}",
				"yarn.lock": "# yarn lockfile v1\n\na@1:\n  resolved \"https://npm.example.com/a.tgz#0\"\n",
			},
			setup: "yarn install --frozen-lockfile", hosts: "npm.example.com registry.npmjs.org registry.yarnpkg.com",
		},
		"yarn 4 workspace, with a registry of its own": {
			project: files{
				"package.json": `{"packageManager": "yarn@4.9.1+sha512.00; id", "workspaces": ["a"]}`, "a/package.json": manifest, "yarn.lock": "__metadata:\n",
				".yarnrc.yml": "npmRegistryServer: 'https://npm.example.com'\nnpmScopes:\n  x:\n    npmRegistryServer: https://x.example.com\n",
			},
			home:   files{".yarnrc.yml": "npmRegistryServer: https://registry.npmmirror.com\n"},
			subdir: "a", setup: "cli-dist@4.9.1 install --immutable", checks: "npx --yes @yarnpkg/cli-dist@4.9.1 test",
			hosts: "npm.example.com registry.npmjs.org x.example.com", env: files{"CI": "true", "YARN_NPM_REGISTRY_SERVER": "https://npm.example.com"},
		},
		"below a yarn project that has no workspaces": {
			project: files{"package.json": "{}", "yarn.lock": "", "a/package.json": "{}"},
			subdir:  "a", setup: "npm install", hosts: "registry.npmjs.org",
		},
		"bun, beside the yarn.lock that it prints": {
			project: files{"package.json": manifest, "yarn.lock": "", "bun.lock": `{"packages": {"a": ["a@1", "https://npm.example.com/a.tgz"],}}`},
			setup:   "bun install --frozen-lockfile", checks: installedOrFetched("bun") + " run test",
			hosts: "npm.example.com registry.npmjs.org", env: files{"CI": "true"},
		},
		"uv": {
			project: files{
				"pyproject.toml": "[dependency-groups]\ntest = ['pytest>=8']\n", "tests/test_a.py": "\ndef test_a(): pass\n",
				"uv.lock": "name = \"pytest\"\nsdist = { url = \"https://files.pythonhosted.org/a\" }\n",
			},
			home:  files{".config/uv/uv.toml": "[[index]]\nurl = 'https://mirrors.example.cn/simple'\ndefault = true\n"},
			setup: "uv sync --frozen --group test", checks: "uv run --no-sync pytest", hosts: "files.pythonhosted.org mirrors.example.cn",
			env: files{"UV_DEFAULT_INDEX": "https://mirrors.example.cn/simple"},
		},
		"pip mirror": {
			project: files{"requirements.txt": "flask # see https://example.com\n", "tests/test_a.py": "\ndef test_a(): pass\n"},
			home:    files{".pip/pip.conf": "[global]\nindex-url = http://mirrors.aliyun.com/pypi/simple/\n"},
			setup:   ".venv/bin/pip install -r requirements.txt pytest", checks: ".venv/bin/python -m pytest", hosts: "mirrors.aliyun.com",
			env: files{"PIP_INDEX_URL": "http://mirrors.aliyun.com/pypi/simple/", "PIP_TRUSTED_HOST": "mirrors.aliyun.com"},
		},
		"python with no dependency": {
			project: files{"pyproject.toml": "[project]\nname = 'a'\n", "src/a.py": "", "tests/test_a.py": unitTest},
			checks:  "python3 -m unittest discover -s tests", env: files{"PYTHONPATH": "src"},
		},
		"cargo mirror": {
			project: files{"Cargo.toml": "", "Cargo.lock": `source = "registry+https://github.com/rust-lang/crates.io-index"`},
			home:    files{".cargo/config.toml": "[source.crates-io]\nreplace-with = 'cn'\n[source.cn]\nregistry = 'sparse+https://rsproxy.cn/index/'\n"},
			setup:   `mirror.registry = "sparse+https://rsproxy.cn/index/"`, checks: "cargo test", hosts: "rsproxy.cn static.crates.io",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found := suggestFor(t, c.project, c.home, c.subdir)
			require.Equal(t, c.setup == "", len(found.Setup) == 0)
			require.Contains(t, strings.Join(found.Setup, "\n"), c.setup)
			require.Equal(t, c.checks, strings.Join(found.Checks, "\n"))
			require.Equal(t, c.hosts, strings.Join(found.Network, " "))
			require.Equal(t, fmt.Sprint(c.env), fmt.Sprint(found.Env))
		})
	}
}

func TestAMirrorsCredentialsAreNotCopied(t *testing.T) {
	t.Parallel()
	found := suggestFor(t,
		files{"go.mod": "", "go.sum": "", "package.json": manifest, "requirements.txt": "a\n", "Cargo.toml": ""},
		files{
			".npmrc":             "registry=https://npm.example.com/SECRET0123456789abc/team/\n//npm.example.com/:_authToken=SECRET\n",
			".cargo/config.toml": "source.crates-io.replace-with = 'm'\n[registries.m]\ntoken = 'SECRET'\nindex = \"https://crates.example.com/a/';SECRET'\"\n",
		},
		"", "GOPROXY=https://me:SECRET@go.example.com/api|direct", "PIP_INDEX_URL=https://py.example.com/simple?token=SECRET")
	require.NotContains(t, fmt.Sprint(found), "SECRET")
	require.Equal(t, files{
		"CI": "true", "GOPROXY": "https://go.example.com/api", "PIP_INDEX_URL": "https://py.example.com/simple", "npm_config_registry": "https://npm.example.com/",
	}, found.Env)
}

func TestAMalformedManifestIsNamed(t *testing.T) {
	t.Parallel()
	for name, text := range (files{"package.json": `{"scripts": {},}`, "pyproject.toml": "[project", ".yarnrc.yml": "[", ".cargo/config.toml": "["}) {
		root := t.TempDir()
		testkit.WriteFiles(t, root, files{"package.json": "{}", "yarn.lock": "__metadata:", "Cargo.toml": ""})
		testkit.WriteFiles(t, root, files{name: text})
		_, notes, err := For(root, "", nil)
		require.NoError(t, err)
		require.Len(t, notes, 1)
		require.Contains(t, notes[0].Message, name+" is malformed")
	}
}
