package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/api"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const rowLaunch = "Window: launch to the finished first screen"

// browse has Chromium time a scene of frontend/bench/screens.ts, which prints milliseconds by row.
func browse(b *testing.B, r *rig.Rig, t *table, column string, scene ...string) {
	var link api.Link
	r.Must("POST", "/v1/links", nil, &link)
	command := exec.Command("node", append([]string{"bench/screens.ts", link.URL}, scene...)...)
	command.Dir = filepath.Join(testkit.Root(), "frontend")
	gjson.Parse(output(b, command)).ForEach(func(row, milliseconds gjson.Result) bool {
		t.time("Browser: "+row.String(), column, time.Duration(milliseconds.Float()*float64(time.Millisecond)))
		return true
	})
}

func (g *growing) measureScreens() {
	running := g.outside.Dispatch(rig.Fields{"constraints": []string{g.words[41]}})
	browse(g.b, g.Rig, g.table, g.column, "store", fmt.Sprint(running.ID), running.Attempts[0].DispatchID, g.outside.Inbox, g.words[41])
	g.Act(running.ID, "cancel")
	g.outside.Send()
}

func (g *growing) measureWindow() {
	g.time(rowLaunch, g.column, launch(g.b, built("bin", "kaiwu"), g.Env))
	g.time(rowLaunch, floorColumn, launch(g.b, built("bin", "empty-window"), g.Env))
}

// launch times a window from its start until the screen first shows the text that it ends up with.
func launch(b *testing.B, program string, env []string) time.Duration {
	frames := b.TempDir()
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1280x820x24", "-fbdir", frames, "-nolisten", "tcp")
	printed, err := server.StdoutPipe()
	require.NoError(b, err)
	defer background(b, server)()
	display, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(b, err)
	screen, err := os.Open(filepath.Join(frames, "Xvfb_screen0"))
	require.NoError(b, err)
	defer screen.Close()
	return median(5, func() time.Duration {
		window := exec.Command(program)
		window.Env = append(env[:len(env):len(env)], "DISPLAY=:"+strings.TrimSpace(display), "NO_AT_BRIDGE=1")
		start := time.Now()
		defer background(b, window)()
		var moments []time.Duration
		var samples [][]byte
		for time.Since(start) < 3*time.Second {
			moments, samples = append(moments, time.Since(start)), append(samples, sampleRows(screen))
			time.Sleep(10 * time.Millisecond)
		}
		for i, sample := range samples {
			if hasTheInkOf(sample, samples[len(samples)-1]) {
				return moments[i]
			}
		}
		require.Fail(b, "the window showed no text")
		return 0
	})
}

// sampleRows reads every twelfth row of the screen, which crosses every line of text.
func sampleRows(screen *os.File) []byte {
	const rowBytes, rows, step = 1280 * 4, 820, 12
	sample := make([]byte, rows/step*rowBytes)
	for row := range rows / step {
		_, _ = screen.ReadAt(sample[row*rowBytes:(row+1)*rowBytes], int64((row*step+2)*rowBytes))
	}
	return sample
}

func hasTheInkOf(sample, final []byte) bool {
	ink, same := 0, 0
	for i, value := range final {
		// The bare screen is black, and backgrounds are light.
		if value > 0 && value < 160 {
			if ink++; sample[i] == value {
				same++
			}
		}
	}
	return ink > 100 && same*100 >= ink*95
}
