package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func TestSeatbeltProfileHoldsTheSpec(t *testing.T) {
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	shown := top + `/odd") (allow default) ("`
	testkit.WriteFiles(t, shown, map[string]string{"data/work/clone/file": ""})
	require.NoError(t, os.Symlink(shown, top+"/link"))
	view := NewView(protocol.Home(shown + "/data"))
	require.True(t, view.Show(top+"/link"))
	spec := Spec{View: view, Ports: []*Port{PortAt(4100)}, Mounts: []Mount{{Host: shown + "/data/work/home", Write: true}, {Host: shown + "/data/work/clone"}}}
	args := SeatbeltArguments(spec, "/app/kaiwu")

	profile := args[len(args)-1]
	require.NotContains(t, profile, "allow default")
	require.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
	for _, definition := range args[:len(args)-2] {
		name, path, _ := strings.Cut(strings.TrimPrefix(definition, "-D"), "=")
		profile = strings.ReplaceAll(profile, `(param "`+name+`")`, strings.NewReplacer(shown, "SHOWN", top, "TOP").Replace(path))
	}
	require.NotContains(t, profile, "(param")
	rest := profile
	for _, rule := range []string{
		"(deny default)",
		"(deny process-info*)",
		"(allow file-read* file-map-executable (subpath SHOWN))",
		"(deny file-read* file-map-executable (subpath SHOWN/data))",
		"(allow file-write* network-bind network-inbound network-outbound (subpath SHOWN/data/work/home))",
		"(allow file-read* file-map-executable (subpath SHOWN/data/work/clone))",
		"(deny file-write* (subpath SHOWN/data/work/clone))",
		"(allow file-read-metadata (literal TOP/link))",
		`(allow network-outbound (remote tcp "localhost:4100"))`,
	} {
		var found bool
		_, rest, found = strings.Cut(rest, rule)
		require.True(t, found, "%s is missing or out of order in\n%s", rule, profile)
	}
	require.Equal(t, 1, strings.Count(profile, "(remote "))
	require.NotRegexp(t, "SecurityServer|lsopen|appleevent|launchservices|trustd", profile)

	spec.Online = true
	require.Contains(t, strings.Join(SeatbeltArguments(spec, "/app/kaiwu"), " "), "trustd")
}
