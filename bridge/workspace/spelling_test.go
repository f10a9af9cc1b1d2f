package workspace

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func TestARenameOfCaseAloneIsAcceptedUnlessTheUserEditedTheFile(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"button.js": "old\n"})
	a := p.attempt("rm button.js; echo new >Button.js")
	// Where case counts, a hard link gives the file its second name.
	p.sh("[ -e Button.js ] || ln button.js Button.js; echo mine >button.js")
	a.refused(protocol.ProblemOverlap)

	p.sh("echo old >button.js")
	a.accept()
	require.Equal(t, "Button.js\nnew", p.sh("git status --short; ls; cat Button.js"))
}
