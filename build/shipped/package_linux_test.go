//go:build shipped

package shipped

import (
	"debug/buildinfo"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

var dist = filepath.Join(testkit.Root(), "build", "dist")

func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = dist, env
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, output)
	return string(output)
}

func only(t *testing.T, pattern ...string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(pattern...))
	require.NoError(t, err)
	require.Len(t, found, 1, pattern)
	return found[0]
}

// unpackDeb returns the package's /usr.
func unpackDeb(t *testing.T, name string) string {
	t.Helper()
	root := t.TempDir()
	run(t, nil, "dpkg-deb", "--extract", only(t, dist, name+"_*.deb"), root)
	return filepath.Join(root, "usr")
}

// installer returns install.sh of the unpacked desktop tarball.
func installer(t *testing.T) string {
	t.Helper()
	unpacked := t.TempDir()
	run(t, nil, "tar", "--extract", "--file", only(t, dist, "kaiwu-[0-9]*.tar.gz"), "--directory", unpacked)
	return only(t, unpacked, "*", "install.sh")
}

func filesUnder(t *testing.T, root string) (files []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestEveryPackageHasItsChecksum(t *testing.T) {
	t.Parallel()
	require.Equal(t, 6, strings.Count(run(t, nil, "sha256sum", "--check", "--strict", "SHA256SUMS"), ": OK"))
}

func TestOnlyTheDesktopPackagesNeedWebKit(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"kaiwu", "kaiwu-headless"} {
		program, err := elf.Open(filepath.Join(unpackDeb(t, name), "bin", "kaiwu"))
		require.NoError(t, err)
		libraries, err := program.ImportedLibraries()
		require.NoError(t, err)
		require.NoError(t, program.Close())
		deb := run(t, nil, "dpkg-deb", "--field", only(t, dist, name+"_*.deb"), "Depends")
		rpm := run(t, nil, "rpm", "--query", "--requires", "--package", only(t, dist, name+"-[0-9]*.rpm"))

		for _, needs := range []string{strings.Join(libraries, " "), deb, rpm} {
			require.Equal(t, name == "kaiwu", strings.Contains(needs, "libwebkit2gtk-4.1"), "%s: %s", name, needs)
		}
		require.Regexp(t, `^libc6 \(>= 2\.\d+\), git \(>= 1:2\.38\), bubblewrap, socat, ripgrep`, deb)
		require.Regexp(t, `(?s)bubblewrap.*git-core >= 2\.38|git-core >= 2\.38.*bubblewrap`, rpm)
	}
}

func TestTheDesktopPackagesHoldAValidLauncherEntryAndTheirOwnVersion(t *testing.T) {
	t.Parallel()
	usr := unpackDeb(t, "kaiwu")
	inRPM := run(t, nil, "rpm", "--query", "--list", "--package", only(t, dist, "kaiwu-[0-9]*.rpm"))
	for _, file := range []string{
		"bin/kaiwu", "share/applications/kaiwu.desktop", "share/icons/hicolor/scalable/apps/kaiwu.svg", "share/doc/kaiwu/LICENSE",
		"share/metainfo/local.kaiwu.workbench.metainfo.xml", "share/bash-completion/completions/kaiwu", "share/fish/vendor_completions.d/kaiwu.fish",
	} {
		require.NotEmpty(t, testkit.ReadFile(t, usr, file))
		require.Contains(t, inRPM, "/usr/"+file+"\n")
	}
	require.Contains(t, testkit.ReadFile(t, usr, "share/zsh/vendor-completions/_kaiwu"), "#compdef kaiwu")
	require.Empty(t, run(t, nil, "desktop-file-validate", filepath.Join(usr, "share/applications/kaiwu.desktop")))
	// Newer versions fail it for having no home page, which the project lacks.
	verdict, _ := exec.Command("appstreamcli", "validate", "--no-net", "--no-color", only(t, usr, "share/metainfo/*")).CombinedOutput()
	require.Contains(t, string(verdict), "local.kaiwu.workbench")
	for _, complaint := range regexp.MustCompile(`(?m)^[EW]: .*`).FindAllString(string(verdict), -1) {
		require.Contains(t, complaint, "url-homepage-missing")
	}

	version := run(t, nil, "dpkg-deb", "--field", only(t, dist, "kaiwu_*.deb"), "Version")
	require.Equal(t, "kaiwu version "+strings.ReplaceAll(version, "~", "-"), run(t, nil, filepath.Join(usr, "bin/kaiwu"), "--version"))
}

func TestRemovingTheRPMLeavesNothingOfIt(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	rpm := func(args ...string) {
		run(t, nil, "unshare", append([]string{"--map-root-user", "rpm", "--root", root, "--dbpath", "/db", "--nodeps"}, args...)...)
	}
	rpm("--install", only(t, dist, "kaiwu-[0-9]*.rpm"))
	require.Contains(t, run(t, nil, filepath.Join(root, "usr/bin/kaiwu"), "--version"), "kaiwu version")
	rpm("--erase", "kaiwu")
	require.Empty(t, filesUnder(t, filepath.Join(root, "usr")))
	require.NoDirExists(t, filepath.Join(root, "usr/share/doc/kaiwu"))
}

func TestTheNoticesNameAllThatIsLinkedAndBundled(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"kaiwu", "kaiwu-headless"} {
		usr := unpackDeb(t, name)
		notices := testkit.ReadFile(t, usr, "share/doc/kaiwu/THIRD-PARTY-NOTICES.md")
		named := strings.Join(regexp.MustCompile(`(?m)^## .*\n`).FindAllString(notices, -1), "")
		build, err := buildinfo.ReadFile(filepath.Join(usr, "bin/kaiwu"))
		require.NoError(t, err)
		require.NotEmpty(t, build.Deps)
		for _, module := range build.Deps {
			require.Contains(t, named, "## "+module.Path+" "+module.Version+"\n")
		}
		require.Contains(t, named, "## react-dom ")
		require.NotContains(t, named, "testify")
	}
}

func TestTheAppArmorProfileCompiles(t *testing.T) {
	t.Parallel()
	profile, abi := testkit.ReadFile(t, unpackDeb(t, "kaiwu"), "share/kaiwu/apparmor-profile"), "/etc/apparmor.d/abi/4.0"
	if _, err := os.Stat(abi); err != nil {
		// AppArmor 3 can check all but the three kinds of rule that came after it.
		profile = regexp.MustCompile(`(?m)^ *(userns|mqueue|io_uring),$`).ReplaceAllString(strings.Replace(profile, "abi/4.0", "abi/3.0", 1), "")
		abi = "/etc/apparmor.d/abi/3.0"
	}
	folder := t.TempDir()
	testkit.WriteFiles(t, folder, map[string]string{"kaiwu": profile})
	run(t, nil, "/sbin/apparmor_parser", "--skip-kernel-load", "--skip-cache", "--features-file", abi, filepath.Join(folder, "kaiwu"))
}

func TestTheHeadlessPackageRunsTheDemoAndSaysThatItHasNoWindow(t *testing.T) {
	t.Parallel()
	program, env := filepath.Join(unpackDeb(t, "kaiwu-headless"), "bin/kaiwu"), rig.New(t).Env
	require.Contains(t, run(t, env, program, "demo", "--yes", "--json"), `"status":"completed"`)

	window := exec.Command(program)
	window.Env = env
	output, err := window.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "kaiwu open")
}

func TestUninstallingRemovesAllThatWasInstalledAndKeepsTheData(t *testing.T) {
	t.Parallel()
	user, install := t.TempDir(), installer(t)
	env := []string{"HOME=" + user, "PATH=" + os.Getenv("PATH"), "DBUS_SESSION_BUS_ADDRESS=disabled:"}
	run(t, env, install)
	run(t, env, install)
	run(t, env, filepath.Join(user, ".local/bin/kaiwu"), "quest", "list")
	require.Contains(t, testkit.ReadFile(t, user, ".local/share/applications/mimeinfo.cache"), "x-scheme-handler/kaiwu=kaiwu.desktop")

	run(t, env, install, "--uninstall")
	left := filesUnder(t, user)
	require.Contains(t, left, ".local/share/kaiwu/kaiwu.db")
	for _, file := range left {
		require.Regexp(t, `^\.local/share/(kaiwu/|applications/mimeinfo\.cache$)`, file)
	}
}
