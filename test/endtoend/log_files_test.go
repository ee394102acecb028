package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// logFile is a file that a collector follows into a lake, as examples/files.yaml does.
type logFile struct {
	collector *distro.Collector
	lake      string
	file      *os.File
	written   int
}

func followFile(t *testing.T) *logFile {
	lake, logs := t.TempDir(), t.TempDir()
	c := collector(t, settings{"url": lake, "commit": settings{"interval": "100ms"}})
	c.Flags = []string{"--feature-gates", "stanza.synchronousLogEmitter"}
	example := readYAML(t, "examples/files.yaml")
	c.Set(example["extensions"], "extensions")
	c.Set(t.TempDir(), "extensions", "file_storage", "directory")
	c.Set(example["receivers"].(settings)["file_log"], "receivers", "file_log")
	c.Set([]string{filepath.Join(logs, "*.log")}, "receivers", "file_log", "include")
	c.Set([]string{"file_storage"}, "service", "extensions")
	c.Set([]string{"otlp", "file_log"}, "service", "pipelines", "logs", "receivers")
	file, err := os.Create(filepath.Join(logs, "app.log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return &logFile{collector: c, lake: lake, file: file}
}

func (f *logFile) write(t *testing.T, lines int) {
	for range lines {
		_, err := fmt.Fprintln(f.file, "line", f.written, strings.Repeat(".", 100))
		require.NoError(t, err)
		f.written++
	}
}

const countLines = "select count(*), count(distinct otel_body) from logs"

func (f *logFile) awaitEveryLine(t *testing.T) {
	eventually(t, func() bool {
		counts, _ := distro.Answer(t.Context(), distro.Program("lakehouse"), f.lake, countLines)
		return strings.HasSuffix(counts, fmt.Sprint(",", f.written))
	})
}

func TestEachLineOfAFileIsStoredOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	f := followFile(t)
	for range 3 {
		f.write(t, 200) // The collector is down meanwhile.
		require.NoError(t, f.collector.Start())
		f.awaitEveryLine(t)
		require.NoError(t, f.collector.Stop())
	}
	require.Equal(t, "600,600", answer(t, f.lake, countLines))
}

func TestNoLineOfAFileIsLostToAFullJournalOrACrash(t *testing.T) {
	t.Parallel()
	f := followFile(t)
	c := f.collector
	c.Set("128KiB", "exporters", "lakehouse", "journal", "max_size")
	c.Set("100ms", "receivers", "file_log", "retry_on_failure", "initial_interval")
	c.Set("debug", "service", "telemetry", "logs", "level") // Only that tells of the receiver's retries.
	inTheWay := filepath.Join(f.lake, "logs")
	require.NoError(t, os.WriteFile(inTheWay, nil, 0o600))
	f.write(t, 2000)

	isRefused := func() bool {
		starts := strings.Split(c.Log(), "Starting otelcol-lakehouse")
		return strings.Contains(starts[len(starts)-1], "Will retry the request")
	}
	for _, end := range []func(){c.Kill, func() { _ = c.Stop() }} {
		require.NoError(t, c.Start())
		eventually(t, isRefused)
		end()
	}
	require.NoError(t, os.Remove(inTheWay))
	require.NoError(t, c.Start())
	f.awaitEveryLine(t)
}
