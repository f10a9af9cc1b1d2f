package service

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func TestTheLaunchAgentKeepsPathsAsTextAndLeavesAttemptsRunning(t *testing.T) {
	t.Parallel()
	config := Config{Program: "/Applications/R&D <开物>.app/kaiwu", Home: "/Users/a/Application Support/KAIWU", Addr: "127.0.0.1:7718"}
	var plist struct {
		Entries struct {
			Nodes []struct {
				XMLName xml.Name
				Text    string   `xml:",chardata"`
				Strings []string `xml:"string"`
			} `xml:",any"`
		} `xml:"dict"`
	}
	require.NoError(t, xml.Unmarshal([]byte(launchd{"/Users/a/Library"}.agent(config)), &plist))
	values := map[string][]string{}
	for nodes := plist.Entries.Nodes; len(nodes) > 0; nodes = nodes[2:] {
		require.Equal(t, "key", nodes[0].XMLName.Local)
		values[nodes[0].Text] = append([]string{nodes[1].XMLName.Local}, nodes[1].Strings...)
	}
	require.Equal(t, []string{"array", config.Program, "serve", "--service", "--addr", config.Addr}, values["ProgramArguments"])
	require.Equal(t, []string{"dict", string(config.Home)}, values["EnvironmentVariables"])
	require.Equal(t, []string{"true"}, values["AbandonProcessGroup"])
}

func TestPathsThatWouldChangeAUnitAreRefused(t *testing.T) {
	t.Parallel()
	for _, home := range []string{"/a\nExecStartPre=/bin/false", `/a"b`, "/$HOME", `/a\`, "/" + strings.Repeat("long", 30)} {
		require.Error(t, Config{Program: "/usr/bin/kaiwu", Home: protocol.Home(home)}.Check(), home)
	}
	require.NoError(t, Config{Program: "/opt/my apps/kaiwu", Home: "/home/开物/100%"}.Check())
}

func TestLogLinesCarryTheJournalsPriority(t *testing.T) {
	t.Parallel()
	var stream bytes.Buffer
	log := journalLogger(&stream)
	log.Warn("held up", "error", "one\n<0>two")
	log.Error("failed")
	require.Equal(t, "<4>msg=\"held up\" error=\"one\\n<0>two\"\n<3>msg=failed\n", stream.String())
}

func TestWithNoManagerInstallSaysWhyAndUninstallStillRemovesTheUnits(t *testing.T) {
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	manager := systemd{t.TempDir()}
	require.ErrorContains(t, manager.Install(t.Context(), Config{}), "run `kaiwu serve`")
	status, err := manager.Status(t.Context())
	require.NoError(t, err)
	require.Equal(t, notInstalled, status)

	require.NoError(t, writeFile(filepath.Join(manager.folder, serviceUnit), nil))
	require.NoError(t, manager.Uninstall(t.Context()))
	left, err := os.ReadDir(manager.folder)
	require.NoError(t, err)
	require.Empty(t, left)
}
