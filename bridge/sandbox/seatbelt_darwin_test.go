package sandbox

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func TestDataFolderStaysHiddenHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	top, _ := resolve(t.TempDir())
	data := top + "/Donn\u00e9es"
	require.NoError(t, os.Mkdir(data, 0o700))
	for _, spelling := range []string{top + "/donn\u00e9es", top + "/Donne\u0301es", "/System/Volumes/Data" + data} {
		require.False(t, NewView(protocol.Home(data)).Show(spelling), spelling)
		require.False(t, NewView(protocol.Home(spelling)).Show(data), spelling)
	}
}
