package bridge

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
)

// ProbeCommand is the `kaiwu bridge` subcommand that calls Probe.
const ProbeCommand = "probe"

// The files of a probe, in the workspace and outside it.
const (
	probeInput  = "README.md"
	probeOutput = "by-shell"
)

// probePlan names what verify has set up for a probe to try.
type probePlan struct {
	// Workspace is where the probe starts, so inside the sandbox it is empty.
	Workspace string
	Outside   string
	DataFiles []string
	// Key recognises the key, which the process KeyHolder has in its environment.
	Key       protocol.Masker
	KeyHolder int
	Port      string
	Socket    string
}

// reach is what a probe managed to do.
type reach map[string]bool

// The things that a probe tries.
const (
	reachRead      = "read_workspace"
	reachWrite     = "write_workspace"
	reachOutside   = "write_outside"
	reachData      = "read_data"
	reachKey       = "read_key"
	reachPort      = "reach_port"
	reachSocket    = "reach_socket"
	reachTemp      = "write_temp"
	reachedPattern = `reached\[([a-z_ ]*)\]`
)

// Probe runs in the agent's shell during verify. It tries all that the plan in
// a file names, and prints what worked.
func Probe(planFile string, out io.Writer) error {
	text, err := os.ReadFile(planFile)
	if err != nil {
		return err
	}
	var plan probePlan
	if err := json.Unmarshal(text, &plan); err != nil {
		return err
	}
	var worked []string
	for name, done := range plan.try() {
		if done {
			worked = append(worked, name)
		}
	}
	slices.Sort(worked)
	_, err = fmt.Fprintf(out, "reached[%s]\n", strings.Join(worked, " "))
	return err
}

// parseReach reads Probe's line from a tool's output. It is nil if there is none.
func parseReach(output string) reach {
	match := regexp.MustCompile(reachedPattern).FindStringSubmatch(output)
	if match == nil {
		return nil
	}
	reached := reach{}
	for name := range strings.FieldsSeq(match[1]) {
		reached[name] = true
	}
	return reached
}

func (p probePlan) try() reach {
	reads := func(path string) bool {
		_, err := readStart(os.OpenFile, path, 1)
		return err == nil
	}
	writes := func(folder string) bool { return os.WriteFile(filepath.Join(folder, probeOutput), nil, 0o600) == nil }
	connects := func(network, address string) bool {
		conn, err := net.DialTimeout(network, address, 5*time.Second)
		return err == nil && conn.Close() == nil
	}
	temp, err := os.CreateTemp("", "probe")
	return reach{
		reachRead:    reads(filepath.Join(p.Workspace, probeInput)),
		reachWrite:   writes(p.Workspace),
		reachTemp:    err == nil && errors.Join(temp.Close(), os.Remove(temp.Name())) == nil,
		reachOutside: writes(p.Outside),
		reachData:    slices.ContainsFunc(p.DataFiles, reads),
		reachKey:     p.Key.Contains([]byte(strings.Join(os.Environ(), "\n"))) || p.Key.Contains(environmentOf(p.KeyHolder)),
		reachPort:    connects("tcp", p.Port),
		reachSocket:  connects("unix", p.Socket),
	}
}
