package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

func TestADeliveryThatGoesOnRemovesNoFileASecondTime(t *testing.T) {
	p := newProject(t, files{"button.js": "same\n"})
	a := p.attempt("mv button.js moved; mv moved Button.js")
	real, err := exec.LookPath("git")
	require.NoError(t, err)
	folder, path := t.TempDir(), os.Getenv("PATH")
	dying := fmt.Sprintf("#!/bin/sh\nls '%s' | grep -q Button && kill -9 $$\nexec '%s' \"$@\"", p.root, real)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "git"), []byte(dying), 0o700))
	t.Setenv("PATH", folder+":"+path)
	_, err = deliver(t.Context(), p.home, a.request(protocol.DeliverMerge))
	requireProblem(p, err, protocol.ProblemUnfinished)
	t.Setenv("PATH", path)
	p.sh("[ -e button.js ] || ln Button.js button.js")

	a.accept()

	require.Equal(t, "same\nsame", p.sh("cat button.js Button.js"))
}
