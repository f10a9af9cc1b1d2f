package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/testkit"
)

var (
	largest = flag.Int("quests", 100_000, "Quests in the largest store, with ten events for each")
	seed    = flag.Uint64("seed", uint64(time.Now().Unix()), "seed of the generated text and of the order of reads")
	keep    = flag.String("keep", "", "a new folder to copy the largest data folder to, for profiling")
)

// table collects figures by row and column, and prints them as Markdown.
type table struct {
	rows, columns []string
	cells         map[[2]string]string
}

func newTable(b *testing.B) *table {
	t := &table{cells: map[[2]string]string{}}
	b.Cleanup(t.print)
	return t
}

func (t *table) set(row, column, format string, args ...any) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = fmt.Sprintf(format, args...)
	fmt.Fprintf(os.Stderr, "  %s, %s: %s\n", row, column, t.cells[[2]string{row, column}])
}

func (t *table) time(row, column string, took time.Duration) {
	switch {
	case took >= 2*time.Second:
		t.set(row, column, "%.1f s", took.Seconds())
	case took >= 20*time.Millisecond:
		t.set(row, column, "%d ms", took.Milliseconds())
	default:
		t.set(row, column, "%.1f ms", took.Seconds()*1000)
	}
}

func (t *table) rate(row, column string, count int, took time.Duration) {
	t.set(row, column, "%.0f/s", float64(count)/took.Seconds())
}

func (t *table) print() {
	fmt.Printf("\n| Work (seed %d) | %s |\n|---%s|\n", *seed, strings.Join(t.columns, " | "), strings.Repeat("|---", len(t.columns)))
	for _, row := range t.rows {
		fmt.Print("| ", row)
		for _, column := range t.columns {
			fmt.Print(" | ", t.cells[[2]string{row, column}])
		}
		fmt.Println(" |")
	}
	fmt.Println()
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// median runs sample the given number of times.
func median(times int, sample func() time.Duration) time.Duration {
	samples := make([]time.Duration, times)
	for i := range samples {
		samples[i] = sample()
	}
	return middle(samples)
}

func middle(samples []time.Duration) time.Duration {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func medianOf(times int, work func()) time.Duration {
	return median(times, func() time.Duration { return timed(work) })
}

// output runs a command that must succeed.
func output(b *testing.B, command *exec.Cmd) string {
	b.Helper()
	printed, err := command.CombinedOutput()
	require.NoError(b, err, "%s\n%s", command, printed)
	return string(printed)
}

// background starts a command, and returns what ends it. The benchmark's end does so too.
func background(b *testing.B, command *exec.Cmd) (stop func()) {
	require.NoError(b, command.Start())
	stop = func() {
		if command.ProcessState == nil {
			_ = command.Process.Signal(os.Interrupt)
			_ = command.Wait()
		}
	}
	b.Cleanup(stop)
	return stop
}

// built is a file that `make bench` has put under build/.
func built(path ...string) string {
	return filepath.Join(testkit.Root(), "build", filepath.Join(path...))
}
