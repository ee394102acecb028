package upgrade

import (
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var release = flag.String("release", "", "a checkout of the earlier release, in which make build has run")

type settings = distro.Settings

// A build is a checkout with its programs.
type build struct {
	t   *testing.T
	dir string
}

func builds(t *testing.T) (earlier, today build) {
	if *release == "" {
		t.Skip("run it with make upgrade")
	}
	avoidMidnight()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	return build{t, *release}, build{t, root}
}

func (b build) path(name string) string { return filepath.Join(b.dir, name) }

func (b build) start(c *distro.Collector) {
	b.t.Helper()
	c.Program = b.path("bin/otelcol-lakehouse")
	b.t.Cleanup(c.Kill)
	require.NoError(b.t, c.Start())
}

func (b build) run(arguments ...string) string {
	b.t.Helper()
	out, err := distro.Run(b.t.Context(), b.path("bin/lakehouse"), arguments...)
	require.NoError(b.t, err)
	return out
}

func (b build) answer(lake, sql string) string {
	b.t.Helper()
	rows, err := distro.Answer(b.t.Context(), b.path("bin/lakehouse"), lake, sql)
	require.NoError(b.t, err)
	return rows
}

// awaitRows waits until a table has some.
func (b build) awaitRows(lake, table string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		count, err := distro.Answer(b.t.Context(), b.path("bin/lakehouse"), lake, "select count(*) from "+table)
		return err == nil && count != "0"
	}, time.Minute, 100*time.Millisecond)
}

// requireOnce fails unless the lake is sound, and holds the logs of so many distro.NumberedLogs, each once.
func (b build) requireOnce(lake string, requests int) {
	b.t.Helper()
	require.Equal(b.t, fmt.Sprint(10*requests, ",", 10*requests),
		b.answer(lake, "select count(*), count(distinct otel_body) from logs"))
	b.run("verify", lake)
}

// eachLake runs a test for both formats, on a disk and in a bucket that takes 50 ms over each request.
func eachLake(t *testing.T, test func(t *testing.T, lake, format string)) {
	slow := func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(50 * time.Millisecond)
		return true
	}
	for _, format := range []string{"delta", "hive"} {
		t.Run(format+" on a disk", func(t *testing.T) { test(t, t.TempDir(), format) })
		t.Run(format+" in a bucket", func(t *testing.T) { test(t, loopback.S3(t, slow), format) })
	}
}

// avoidMidnight waits for the next UTC day if this one could end during a test. The tests archive only today's rows.
func avoidMidnight() {
	const longestTest = 5 * time.Minute
	left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour))
	if left < longestTest {
		time.Sleep(left + time.Second)
	}
}

func todaysDate() string { return time.Now().UTC().Format(time.DateOnly) }
