package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
)

func TestGuarantee4NothingStartsWithoutASandbox(t *testing.T) {
	t.Parallel()
	broken := writeScript(t, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
	requireNothingStartsAfter(t, "/v1/settings", rig.Fields{"path": filepath.Dir(broken) + ":" + os.Getenv("PATH")}, protocol.ReasonSandboxUnavailable)
}
