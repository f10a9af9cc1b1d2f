package descriptors_test

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func TestABridgeDoesNotHoldAPipeThatItInherits(t *testing.T) {
	t.Parallel()
	read, write, err := os.Pipe()
	require.NoError(t, err)
	defer read.Close()
	bridge := exec.Command(testkit.Binary(t), "bridge", protocol.Inspect.Name)
	bridge.Env, bridge.ExtraFiles = []string{"KAIWU_HOME=" + t.TempDir()}, []*os.File{write}
	// It lives for as long as it waits for its request.
	request, err := bridge.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, bridge.Start())
	defer bridge.Wait() //nolint:errcheck // It fails for want of a request.
	defer request.Close()
	require.NoError(t, write.Close())

	require.NoError(t, read.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err = read.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	_, err = request.Write([]byte(" "))
	require.NoError(t, err, "the bridge still runs")
}
