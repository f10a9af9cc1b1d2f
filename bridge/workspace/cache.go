package workspace

import (
	"crypto/rand"
	"errors"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
)

// A project's dependencies count only while the edition file is there. It is
// absent during a write, so one that was cut short spoils no later attempt.
const (
	dependencies = "dependencies"
	edition      = "edition"
)

// CacheEnv returns the variables, as NAME=value, that point package managers
// at Cache, given its path inside the sandbox.
func (w *Workspace) CacheEnv(inside string) []string {
	at := func(name, folder string) string { return name + "=" + filepath.Join(inside, folder) }
	env := []string{
		at("GOMODCACHE", "go-mod"), at("GOCACHE", "go-build"),
		at("npm_config_cache", "npm"), "npm_config_logs_max=0", "npm_config_update_notifier=false",
		at("COREPACK_HOME", "corepack"), at("pnpm_config_store_dir", "pnpm"),
		at("YARN_GLOBAL_FOLDER", "yarn"), at("BUN_INSTALL_CACHE_DIR", "bun"),
		at("UV_CACHE_DIR", "uv"), "UV_LINK_MODE=copy", at("PIP_CACHE_DIR", "pip"), at("CARGO_HOME", "cargo"),
	}
	for _, folder := range []string{"", w.Subdir} {
		// This is the name before pnpm 11. npm warns of it, so only pnpm's projects get it.
		if _, found := w.known.files[path.Join(folder, "pnpm-lock.yaml")]; found {
			return append(env, at("npm_config_store_dir", "pnpm"))
		}
	}
	return env
}

func readEdition(folder string) string {
	text, _ := os.ReadFile(filepath.Join(folder, edition))
	return string(text)
}

func (c clone) cacheIsCurrent(project string) bool {
	return readEdition(project) == readEdition(c.path)
}

func lockCache(project string, how int) (*os.File, error) {
	if err := os.MkdirAll(project, 0o700); err != nil {
		return nil, err
	}
	return protocol.LockFolder(project, how)
}

// viewCache brings the clone's copy of the dependencies up to date.
func (c clone) viewCache(project string) error {
	lock, err := lockCache(project, unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer lock.Close()
	current := readEdition(project)
	if current == "" || c.cacheIsCurrent(project) {
		return os.MkdirAll(c.cache(), 0o777)
	}
	if err := disk.Mirror(filepath.Join(project, dependencies), c.cache()); err != nil {
		return err
	}
	return disk.Write(filepath.Join(c.path, edition), current)
}

// publishCache adds what setup has downloaded to the project's dependencies.
func (c clone) publishCache(project string) error {
	lock, err := lockCache(project, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	shared, spoiled := filepath.Join(project, dependencies), filepath.Join(project, edition)
	if readEdition(project) == "" {
		spoiled = shared
	}
	if err := disk.Remove(spoiled); err != nil {
		return err
	}
	if err := disk.Mirror(c.cache(), shared); err != nil {
		return errors.Join(err, disk.Remove(shared))
	}
	return disk.Write(filepath.Join(project, edition), rand.Text())
}
