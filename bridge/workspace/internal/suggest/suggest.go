// Package suggest reads a project's lockfiles and the user's choice of mirrors,
// and proposes what makes its tests run in the sandbox. It runs no program.
package suggest

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/ini.v1"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
)

// project is a folder of a repository, and the suggestion so far.
type project struct {
	protocol.Suggestion
	root   *os.Root
	subdir string
	env    map[string]string
	notes  []protocol.Note
}

// For looks at the folder subdir of the repository at root. Environment is the
// user's, as NAME=value. The notes name the files that are malformed.
func For(root, subdir string, environment []string) (*protocol.Suggestion, []protocol.Note, error) {
	files, err := os.OpenRoot(root)
	if err != nil {
		return nil, nil, err
	}
	defer files.Close()
	p := &project{Suggestion: protocol.Suggestion{Env: map[string]string{}}, root: files, subdir: subdir, env: map[string]string{}}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		p.env[name] = value
	}
	p.golang()
	p.node()
	p.python()
	p.cargo()
	slices.Sort(p.Network)
	p.Network = slices.Compact(p.Network)
	return &p.Suggestion, p.notes, nil
}

func (p *project) setUp(words ...string) { p.Setup = append(p.Setup, strings.Join(words, " ")) }
func (p *project) check(words ...string) { p.Checks = append(p.Checks, strings.Join(words, " ")) }

// has and text take names from the project's folder.
func (p *project) has(name string) bool {
	_, err := p.root.Stat(path.Join(p.subdir, name))
	return err == nil
}

func (p *project) text(name string) string {
	const maxBytes = 64 << 20
	content, _ := disk.ReadRegular(p.root, path.Join(p.subdir, name), maxBytes)
	return decode(content)
}

// source is has for a file that the suggestion will name as its reason.
func (p *project) source(name string) bool {
	found := name != "" && p.has(name)
	if found {
		p.Sources = append(p.Sources, name)
	}
	return found
}

// parse reads a file of the project, and notes it if it is malformed.
func (p *project) parse(name string, into any, unmarshal func([]byte, any) error) {
	p.parseText(name, p.text(name), into, unmarshal)
}

func (p *project) parseText(name, text string, into any, unmarshal func([]byte, any) error) {
	if err := unmarshal([]byte(text), into); err != nil {
		p.notes = append(p.notes, protocol.Note{Code: "manifest_invalid", Message: fmt.Sprintf(
			"%s is malformed, so the suggestion may be incomplete: %.200s.", name, err)})
	}
}

// nearest finds name here or above, where a monorepo keeps its lockfile.
func (p *project) nearest(name string) string {
	for ; filepath.IsLocal(path.Join(p.subdir, name)); name = "../" + name {
		if p.has(name) {
			return name
		}
	}
	return ""
}

func decode(content []byte) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

func userFile(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...)) // Each is optional.
	return decode(content)
}

func (p *project) configDir() string {
	return cmp.Or(p.env["XDG_CONFIG_HOME"], filepath.Join(p.env["HOME"], ".config"))
}

func (p *project) macConfigDir() string {
	return filepath.Join(p.env["HOME"], "Library", "Application Support")
}

// setting reads one key of an .npmrc, a pip.conf or Go's env file.
func setting(text, section, key string) string {
	file, err := ini.LoadSources(ini.LoadOptions{SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true}, []byte(text))
	if err != nil {
		return ""
	}
	return file.Section(section).Key(key).Value()
}

// allow approves the host of a registry's address. It returns the address less
// its credentials and all that a shell would expand, or "" if it is none.
func (p *project) allow(address string) string {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return ""
	}
	host, err := protocol.ParseHost(parsed.Host)
	if err != nil || strings.HasPrefix(host.Name, "*") {
		return ""
	}
	p.Network = append(p.Network, host.String())
	// These send their downloads to a second host.
	if second, found := map[string]string{
		"proxy.golang.org": "storage.googleapis.com", "pypi.org": "files.pythonhosted.org", "registry.npmmirror.com": "cdn.npmmirror.com",
	}[host.Name]; found {
		p.Network = append(p.Network, second)
	}
	// Some registries take a token as a part of the path. The rest of such an
	// address fails, where the public registry might serve a stranger's package.
	plain := regexp.MustCompile(`^(/([\w.~+-]{0,14}|[a-z._-]*))*(/|$)`)
	plain.Longest()
	return parsed.Scheme + "://" + parsed.Host + plain.FindString(parsed.Path)
}

// useRegistry allows the user's mirror and points variables at it, or else allows the usual registry.
func (p *project) useRegistry(mirror, usual string, variables ...string) {
	address := p.allow(mirror)
	if address == "" || strings.TrimSuffix(address, "/") == usual {
		p.allow(usual)
		return
	}
	for _, name := range variables {
		p.Env[name] = address
	}
}

// allowLocked allows the hosts of the addresses that follow a lockfile's key.
func (p *project) allowLocked(text, key string, except ...string) {
	origins := map[string]bool{}
	for _, match := range regexp.MustCompile(key+`(https?://[^/\s"',}]+)`).FindAllStringSubmatch(text, -1) {
		origins[match[1]] = true
	}
	for origin := range origins {
		if !slices.Contains(except, origin) {
			p.allow(origin)
		}
	}
}
