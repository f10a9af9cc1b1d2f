package protocol

import (
	"os"
	"slices"
	"strings"
)

// ProjectsVariable tells a bridge the root of each project, one a line. It takes
// no program for the host from their work trees.
const ProjectsVariable = "KAIWU_PROJECTS"

var hostVariables = strings.Fields(`
	PATH HOME USER LOGNAME SHELL LANG TZ TMPDIR EMAIL
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO
	GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
	GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM
	GNUPGHOME SSH_AUTH_SOCK SSH_ASKPASS SSH_ASKPASS_REQUIRE DISPLAY WAYLAND_DISPLAY XAUTHORITY
	NVM_DIR FNM_DIR VOLTA_HOME PYENV_ROOT RBENV_ROOT RUSTUP_HOME CARGO_HOME GOROOT GOPATH MISE_DATA_DIR ASDF_DATA_DIR
	GOENV GOPROXY GOSUMDB PIP_INDEX_URL PIP_CONFIG_FILE UV_DEFAULT_INDEX UV_INDEX_URL
	JAVA_HOME DEVELOPER_DIR KAIWU_NODE_MIRROR NODEJS_ORG_MIRROR`)

var hostPrefixes = []string{"LC_", "XDG_", "npm_config_", "NPM_CONFIG_"}

// HostEnvironment is the part of this process's environment that a bridge
// gets. It names tools, proxies, folders and what signs a commit, and holds no
// model key or token.
func HostEnvironment() []string { return HostVariables(os.Environ()) }

// HostVariables cuts any environment down to that part.
func HostVariables(environment []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(hostVariables, name) &&
			!slices.ContainsFunc(hostPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}
