package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

// readableProfile returns the profile with its parameters in place.
func readableProfile(t *testing.T, spec Spec, abbreviations ...string) string {
	args := SeatbeltArguments(spec, "/app/kaiwu")
	profile := args[len(args)-1]
	require.NotContains(t, profile, "allow default")
	require.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
	for _, definition := range args[:len(args)-2] {
		name, path, _ := strings.Cut(strings.TrimPrefix(definition, "-D"), "=")
		profile = strings.ReplaceAll(profile, `(param "`+name+`")`, strings.NewReplacer(abbreviations...).Replace(path))
	}
	require.NotContains(t, profile, "(param")
	return profile
}

func TestSeatbeltProfileHoldsTheSpec(t *testing.T) {
	t.Parallel()
	top, _ := resolve(t.TempDir())
	shown := top + `/odd") (allow default) ("`
	testkit.WriteFiles(t, shown, map[string]string{"data/work/clone/plugin": ""})
	require.NoError(t, os.Symlink(shown, top+"/link"))
	view := NewView(protocol.Home(shown + "/data"))
	require.True(t, view.Show(top+"/link"))
	temp, clone := shown+"/data/work/temp", shown+"/data/work/clone"
	spec := Spec{View: view, Mounts: []Mount{{Host: temp, Path: "/short/temp", Write: true}, {Host: clone, Path: clone, Hidden: []string{"plugin"}}}}

	profile := readableProfile(t, spec, shown, "SHOWN", top, "TOP")
	rest := profile
	for _, rule := range []string{
		"(deny default)",
		"(deny file-link file-clone",
		"(deny system-fcntl (fcntl-command 80 110))",
		"(deny process-info*)",
		"(allow file-read* file-map-executable file-clone (subpath SHOWN))",
		"(deny file-read* file-map-executable file-clone (subpath SHOWN/data))",
		"(allow file-write* file-link (subpath SHOWN/data/work/temp))",
		"(allow network-outbound (remote unix-socket (subpath SHOWN/data/work/temp)))",
		"(allow file-read* file-map-executable file-clone (subpath SHOWN/data/work/clone))",
		"(deny file-write* file-link (subpath SHOWN/data/work/clone))",
		"(deny file-read* file-map-executable file-clone (subpath SHOWN/data/work/clone/plugin))",
		"(allow file-read-metadata file-read-data (literal SHOWN/data/work))",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, rule)
		require.True(t, found, "%s is missing or out of order in\n%s", rule, profile)
	}
	require.Contains(t, profile, "(allow file-read-metadata (literal TOP/link))")
	require.Contains(t, profile, "(allow file-read-metadata (literal /short/temp))")
	require.Equal(t, 1, strings.Count(profile, "(allow file-write*"))
	require.NotRegexp(t, "SecurityServer|lsopen|appleevent|launchservices|trustd|localhost", profile)

	spec.Online = true
	require.Contains(t, readableProfile(t, spec), "trustd")
}

func TestSeatbeltLetsAProgramListenOnlyWhereItWasApproved(t *testing.T) {
	t.Parallel()
	gateway := PortAt(4100)
	gateway.held = true
	profile := readableProfile(t, Spec{View: NewView(), Ports: []*Port{gateway, PortAt(5432)}, OwnPort: 50000})
	var rules []string
	for rule := range strings.Lines(profile) {
		if strings.HasPrefix(rule, "(allow network") {
			rules = append(rules, strings.TrimSpace(rule))
		}
	}
	require.Equal(t, []string{
		`(allow network-outbound (remote tcp "localhost:4100"))`,
		`(allow network-outbound (remote tcp "localhost:5432"))`,
		`(allow network-bind network-inbound (local tcp "localhost:5432"))`,
		`(allow network-outbound (remote tcp "localhost:50000"))`,
		`(allow network-bind network-inbound (local tcp "localhost:50000"))`,
	}, rules)
}

func TestSeatbeltProfileDoesNotGrowWithEachHomebrewProgram(t *testing.T) {
	t.Parallel()
	brew, _ := resolve(t.TempDir())
	require.NoError(t, os.Mkdir(brew+"/bin", 0o755))
	rulesAfterInstalling := func(from, to int) int {
		for i := from; i < to; i++ {
			program := fmt.Sprintf("Cellar/tool%d/1.0/bin/tool%[1]d", i)
			testkit.WriteFiles(t, brew, map[string]string{program: ""})
			require.NoError(t, os.Symlink("../"+program, filepath.Join(brew, "bin", filepath.Base(program))))
		}
		view := NewView()
		require.True(t, view.showPrograms(brew+"/bin", brew+"/bin"))
		return len(SeatbeltArguments(Spec{View: view}, "/app/kaiwu"))
	}
	require.Equal(t, rulesAfterInstalling(0, 1), rulesAfterInstalling(1, 50))
}
