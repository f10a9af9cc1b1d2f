package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/gateway"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/sandbox"
)

// The gateway's ports inside a sandbox that has its own loopback. They lie
// below the range that the kernel hands out, and above what projects like.
const (
	modelPort = 28417
	proxyPort = 28418
)

const agentIdentity = "[user]\n\tname = KAIWU agent\n\temail = agent@kaiwu.invalid\n"

// site is the sandbox of one attempt: its folders, what it sees of the host,
// and its gateway. Setup, harness and checks each start afresh in it.
type site struct {
	// work is the host's folder for all of it.
	work    string
	terms   protocol.Terms
	program *program
	gateway *gateway.Gateway
	view    *sandbox.View
	env     map[string]string
	// ports are those that every command gets. The model's is not among them.
	ports                  []*sandbox.Port
	home, workspace, cache sandbox.Mount
	notes                  []protocol.Note
}

// newSite prepares all that does not depend on the workspace: see enter.
func newSite(work string, view *sandbox.View, program *program, terms protocol.Terms, config gateway.Config) (*site, error) {
	s := &site{work: work, terms: terms, program: program, view: view}
	files := sandbox.HomeFiles()
	files[".gitconfig"] = agentIdentity
	var err error
	if s.home, err = s.makeFolder("home", files); err != nil {
		return nil, err
	}
	config.Wire, config.Hosts = program.target.Wire, terms.Network
	if s.gateway, err = gateway.New(config); err != nil {
		return nil, err
	}
	proxy, err := sandbox.NewPort(proxyPort)
	if err != nil {
		return nil, err
	}
	s.gateway.ServeProxy(proxy)
	s.ports = append(forwardLoopback(config.Home, terms.Network, proxy), proxy)

	s.env = view.ShowToolchains(terms.Repository.Root)
	program.show(view)
	if program.node.Path != "" {
		// Last, so that it stands in only where the user has no Node.
		s.env["PATH"] += ":" + filepath.Dir(program.node.Path)
	}
	s.showReadPaths()
	s.setBasics(proxy.URL())
	return s, nil
}

func (s *site) showReadPaths() {
	home, _ := os.UserHomeDir()
	for _, path := range s.terms.ReadPaths {
		if rest, found := strings.CutPrefix(path, "~"); found && (rest == "" || rest[0] == '/') {
			path = home + rest
		}
		if !s.view.Show(path) {
			s.notes = append(s.notes, protocol.Note{Code: "read_path_hidden", Message: fmt.Sprintf(
				"The sandbox could not read %s: it does not exist, or is one that no sandbox may see.", path)})
		}
	}
}

func (s *site) setBasics(proxy string) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); name == "TZ" || strings.HasPrefix(name, "LC_") {
			s.env[name] = value
		}
	}
	maps.Copy(s.env, map[string]string{
		"HOME": s.home.Path, "USER": sandbox.User, "LOGNAME": sandbox.User, "TERM": "dumb",
		"LANG": cmp.Or(os.Getenv("LANG"), "C.UTF-8"),
		// Node's fetch ignores the proxy variables without this.
		"NODE_USE_ENV_PROXY": "1",
		// Yarn, from version 2, reads only its own.
		"YARN_HTTP_PROXY": proxy, "YARN_HTTPS_PROXY": proxy,
	})
	// The proxy is there with no approved host too, so that refusals are listed.
	for name, value := range map[string]string{"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0"} {
		s.env[name], s.env[strings.ToUpper(name)] = value, value
	}
}

// enter gives the site its workspace and build cache, by their paths on the host.
func (s *site) enter(workspace, cache string) {
	s.workspace = sandbox.Mount{Host: workspace, Path: sandbox.Place("workspace", workspace), Write: true}
	s.cache = sandbox.Mount{Host: cache, Path: sandbox.Place("cache", cache), Write: true}
	s.env["MISE_TRUSTED_CONFIG_PATHS"] = s.workspace.Path
}

func (s *site) close() {
	s.gateway.Close()
	for _, port := range s.ports {
		port.Close()
	}
}

// dir is where commands start, inside.
func (s *site) dir() string { return filepath.Join(s.workspace.Path, s.terms.Repository.Subdir) }

// makeFolder makes a writable folder of the site's that starts with files.
func (s *site) makeFolder(name string, files map[string]string) (sandbox.Mount, error) {
	host := filepath.Join(s.work, name)
	if err := os.MkdirAll(host, 0o700); err != nil {
		return sandbox.Mount{}, err
	}
	root, err := os.OpenRoot(host)
	if err != nil {
		return sandbox.Mount{}, err
	}
	defer root.Close()
	for path, content := range files {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(path), 0o700))
		if !strings.HasSuffix(path, "/") {
			err = errors.Join(err, root.WriteFile(path, []byte(content), 0o700))
		}
	}
	return sandbox.Mount{Host: host, Path: sandbox.Place(name, host), Write: true}, err
}

// makeTemp makes one start's temp folder. None is used twice: mount points may
// be made in it, and an earlier command could have left links in their way.
func (s *site) makeTemp() (sandbox.Mount, error) {
	host, err := os.MkdirTemp(s.work, "tmp")
	return sandbox.Mount{Host: host, Path: sandbox.TempPlace(host), Write: true}, err
}

// spec is what every start has in common. Later variables win over earlier ones.
func (s *site) spec(args []string, temp sandbox.Mount, write bool, variables ...map[string]string) sandbox.Spec {
	env := maps.Clone(s.env)
	maps.Copy(env, sandbox.Variables(s.home.Path, temp.Path))
	for _, more := range slices.Insert(variables, 0, s.terms.Env) {
		maps.Copy(env, more)
	}
	workspace := s.workspace
	workspace.Write = write
	spec := sandbox.Spec{
		Args: args, Dir: s.dir(), View: s.view, Ports: slices.Clone(s.ports), Online: len(s.terms.Network) > 0,
		Mounts: []sandbox.Mount{temp, s.home, s.cache, workspace},
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = append(spec.Env, name+"="+env[name])
	}
	return spec
}

// run runs a command that is not the harness, and so has no way to the model.
func (s *site) run(ctx context.Context, output io.Writer, args ...string) (exitCode int, err error) {
	temp, err := s.makeTemp()
	if err != nil {
		return 0, err
	}
	spec := s.spec(args, temp, true)
	spec.Output = output
	process, err := sandbox.Start(ctx, spec)
	if err != nil {
		return 0, err
	}
	return process.Wait(), nil
}
