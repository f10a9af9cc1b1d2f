package bridge_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/sandbox"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

func TestToolchainsInTheHomeWorkAndTheRestIsHidden(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	home := q.useHome(map[string]string{
		".ssh/id_ed25519": "SECRET", ".aws/credentials": "SECRET", ".cargo/credentials.toml": "SECRET", ".npmrc": "SECRET",
		".local/share/app/token": "SECRET", "lib/notes": "SECRET", "code/app/.env": "SECRET",
		".config/mise/config.toml":        "[env]\nTOKEN='SECRET'\n[tools]\nnode='24'\n",
		".nvm/versions/node/v24/lib/name": "nvm\n", ".rustup/name": "rustup\n", ".pyenv/version": "pyenv\n",
		"conda/conda-meta/history": "", "conda/ssl/name": "conda\n", ".local/share/uv/tools/ruff/pyvenv.cfg": "uv\n",
	})
	for path, body := range map[string]string{
		".nvm/versions/node/v24/bin/first": `cat "${0%/*}/../lib/name"`, "bin/first": "echo wrong order",
		".cargo/bin/rust": `cat "$RUSTUP_HOME/name"`, ".pyenv/shims/py": `cat "$PYENV_ROOT/version"`,
		"conda/bin/snake": `cat "${0%/*}/../ssl/name"`, ".local/share/fnm/node-versions/v22/bin/fast": "echo fnm",
		".local/share/uv/tools/ruff/bin/lint": `cat "$(dirname "$(readlink -f "$0")")/../pyvenv.cfg"`,
		"code/app/bin/app":                    "echo app", ".local/bin/plain": "",
	} {
		writeProgram(t, filepath.Join(home, path), body)
	}
	runtime := t.TempDir()
	require.NoError(t, os.Symlink("../share/uv/tools/ruff/bin/lint", home+"/.local/bin/lint"))
	require.NoError(t, os.Symlink(home+"/.local/share/fnm/node-versions/v22", runtime+"/multishell"))
	path := strings.ReplaceAll("~/.nvm/versions/node/v24/bin:~/bin:~/.cargo/bin:~/.pyenv/shims:~/conda/bin:~/.local/bin:~/code/app/bin:~:.:", "~", home)
	q.env = append(q.env, "PATH="+path+runtime+"/multishell/bin:/usr/bin:/bin", "XDG_RUNTIME_DIR="+runtime, "RUSTUP_HOME=", "PYENV_ROOT=", "NVM_DIR=", "FNM_DIR=")
	q.requireEverywhere("first; rust; py; snake; lint; fast; app; cat ~/.config/mise/config.toml; grep -rl SECRET ~ "+home+
		"; touch "+home+"/.cargo/bin/x 2>/dev/null && echo wrote",
		"nvm\nrustup\npyenv\nconda\nuv\nfnm\napp\n[tools]\nnode='24'\n")
}

func TestNamedPathsAreReadableButForDataKeyringsAndSockets(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	home := q.useHome(map[string]string{"notes/a": "SHOWN", ".local/share/keyrings/login.keyring": "SHOWN", "run/bus": "SHOWN"})
	q.home = protocol.Home(filepath.Join(home, strings.Repeat("long-", 30), "data"))
	testkit.WriteFiles(t, string(q.home), map[string]string{"signing.key": "SHOWN"})
	short, err := os.MkdirTemp("/tmp", "agent")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(short) })
	listener, err := net.Listen("unix", short+"/agent.sock")
	require.NoError(t, err)
	defer listener.Close()
	q.env = append(q.env, "XDG_RUNTIME_DIR="+home+"/run")
	q.terms.ReadPaths = []string{"~", short, string(q.home), q.home.SigningKey(), "~/.local/share/keyrings", "/"}
	result := q.requireEverywhere(fmt.Sprintf("grep -rl SHOWN %s; ls %s; test -S %[2]s/agent.sock && echo socket", home, short), home+"/notes/a\nagent.sock\n")
	require.Len(t, result.Notes, 4)
}

func TestSandboxHasNoRightsEvenWhenRootStartsIt(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.terms.ReadPaths = []string{"/etc"}
	q.requireEverywhere(`grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status | tr -d '\t'
		for file in /etc/shadow /etc/gshadow /proc/1/environ; do head -c1 $file >/dev/null 2>&1 && echo read $file; done
		for file in /proc/sys/kernel/core_pattern /usr /etc /; do test -w $file && echo writable $file; done
		ls -d /home/*/.ssh /run/dbus /var/log 2>/dev/null; tr '\0' ' ' </proc/1/cmdline; sed 1,2d /proc/net/dev | grep -o ' lo:'`,
		"CapPrm:0000000000000000\nCapEff:0000000000000000\nNoNewPrivs:1\n/kaiwu/kaiwu bridge supervise  lo:\n")
}

func TestOnlyRootIsDeniedACgroupNamespace(t *testing.T) {
	t.Parallel()
	want := "user\ncgroup\n"
	if os.Geteuid() == 0 {
		want = "user\n"
	}
	newQuest(t).requireEverywhere("unshare --user echo user; unshare --user --cgroup echo cgroup 2>/dev/null", want)
}

func TestOnlyTheHarnessHasAWayToTheModel(t *testing.T) {
	t.Parallel()
	_, outputs := newQuest(t).everywhere(`(: </dev/tcp/127.0.0.1/28417) 2>/dev/null && echo port; env | grep stand-in-; test -e /kaiwu/state && echo state; echo end`)
	require.Equal(t, []string{"end\n", "port\nstate\nend\n", "end\n"}, outputs)
}

func TestOwnLoopbackAndApprovedHostsWorkAndOthersAreRefused(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	serve := func(address, answer string, start func(*httptest.Server)) *httptest.Server {
		listener, err := net.Listen("tcp", address+":0")
		require.NoError(t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, answer+"\n")
		})}}
		start(server)
		t.Cleanup(server.Close)
		return server
	}
	plain, secure := (*httptest.Server).Start, (*httptest.Server).StartTLS
	far, near := serve("127.0.0.2", "far", plain), serve("127.0.0.1", "near", secure)
	refused, unnamed, api := serve("127.0.0.2", "REACHED", plain), serve("127.0.0.1", "REACHED", plain), serve("127.0.0.1", "REACHED", plain)
	authority := filepath.Join(q.useHome(map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: near.Certificate().Raw})),
	}), "ca.pem")
	testkit.WriteFiles(t, string(q.home), map[string]string{"api.json": `{"url":"` + api.URL + `"}`})
	node, err := runtimes.FindNode(t.Context())
	require.NoError(t, err)
	q.env = append(q.env, "SSL_CERT_FILE="+authority, "NODE_EXTRA_CA_CERTS=", "CURL_CA_BUNDLE=", "PATH="+filepath.Dir(node.Path)+":/usr/bin:/bin")
	q.terms.Network = []string{far.Listener.Addr().String(), near.Listener.Addr().String(), api.Listener.Addr().String()}
	result := q.requireEverywhere(fmt.Sprintf(`curl -sS %[1]s %[2]s; curl -sf %s %s %[5]s; curl -sf --noproxy '' %[5]s; curl -sf --noproxy '*' %[1]s
		node --no-warnings -e 'const own = require("http").createServer((_, r) => r.end("own\n")).listen(0, async () => {
			for (const url of [%[1]q, %[2]q, "http://localhost:" + own.address().port]) process.stdout.write(await (await fetch(url)).text())
			process.exit() })'`, far.URL, near.URL, refused.URL, unnamed.URL, api.URL), "far\nnear\nfar\nnear\nown\n")
	require.Equal(t, []string{refused.Listener.Addr().String()}, result.RefusedHosts)
}

// dropRoot has an ordinary user run the bridge.
func (q *quest) dropRoot() {
	t := q.t
	if os.Geteuid() == 0 {
		// Root lends its installs, in mounts of the test's own, and hands over the rest.
		home := q.useHome(nil)
		installed, _ := runtimes.Locate("dsh")
		node, err := runtimes.FindNode(t.Context())
		require.NoError(t, err)
		q.env = append(q.env, "XDG_CACHE_HOME=", "PATH=/usr/bin:/bin")
		q.wrapper = []string{"unshare", "--mount", "sh", "-ec", `
			mkdir -p ~/.cache/kaiwu/runtimes ~/.cache/kaiwu/node; chown -R 4321:4321 "${HOME%/*}"
			mount --bind -o ro "$0" ~/.cache/kaiwu/runtimes; mount --bind -o ro "$1" ~/.cache/kaiwu/node; cp "$2" ~/kaiwu; shift 2
			exec setpriv --reuid 4321 --regid 4321 --clear-groups ~/kaiwu "$@"`, filepath.Dir(installed.Dir), node.Root()}
		require.Equal(t, filepath.Dir(home), filepath.Dir(string(q.home)))
	}
}

func TestOrdinaryUserCanRunAnAttempt(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Run("id -un >who"))
	q.dropRoot()
	q.complete()
	require.Contains(t, q.evidence(protocol.PatchFile), "+agent")
}

// useHome gives the bridge a home of the test's own, and keeps the installed harness.
func (q *quest) useHome(files map[string]string) string {
	home := q.t.TempDir()
	testkit.WriteFiles(q.t, home, files)
	cache, err := os.UserCacheDir()
	require.NoError(q.t, err)
	q.env = append(q.env, "HOME="+home, "XDG_CACHE_HOME="+cache, "XDG_DATA_HOME=", "XDG_CONFIG_HOME=")
	return home
}

// A harness's own sandbox nests in another way when root starts KAIWU's.
func TestConformanceAsAnOrdinaryUser(t *testing.T) {
	onEveryPreset(t, []scripted.Step{scripted.Run("id -un >who")}, func(t *testing.T, q *quest) {
		q.dropRoot()
		q.complete()
		require.Contains(t, q.evidence(protocol.PatchFile), "+"+sandbox.User)
	})
}
