package upgrade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// Each build in turn commits a request, archives, and is killed with another request in the journal.
// Going back to the earlier build is a rollback.
func TestEachBuildCarriesOnWhereTheOtherWasKilled(t *testing.T) {
	eachLake(t, func(t *testing.T, lake, format string) {
		earlier, today := builds(t)
		cold, replica := t.TempDir(), t.TempDir()
		c := distro.New(t.TempDir(), "lakehouse", settings{
			"url": lake, "format": format, "journal": settings{"directory": t.TempDir()},
			"commit": settings{"interval": "1h"}, "deduplicate": "1h",
		})
		if format == "delta" {
			c.Set(settings{"interval": "1h"}, "exporters", "lakehouse", "iceberg")
		}
		sent := 0
		send := func() {
			require.NoError(t, c.Send(distro.NumberedLogs(fmt.Sprint(sent))))
			sent++
		}
		for _, b := range []build{earlier, today, earlier, today} {
			b.start(c)
			if sent > 0 && b == today { // The earlier release knows only its own kind of digest.
				sent-- // The sender did not see the last answer, and the resend must be dropped.
				send()
			}
			send()
			require.NoError(t, c.Stop())
			b.run("archive", lake, "--to", cold, "--date", todaysDate())
			b.run("replicate", cold, replica)
			if format == "delta" {
				b.run("compact", lake)
				b.run("observe", lake, "self")
				b.run("iceberg", lake, "logs")
				requireMirrorIsLevel(t, lake)
			}
			for _, place := range []string{lake, cold, replica} {
				earlier.requireOnce(place, sent)
				today.requireOnce(place, sent)
			}
			require.Equal(t, fmt.Sprint(10*sent), today.answer(replica, "select sum(event_count) from logs_sources"))

			b.start(c)
			send()
			c.Kill()
			today.requireOnce(lake, sent-1)
		}
		today.run("drain", "--config", c.ConfigFile())
		today.requireOnce(lake, sent)
		if format == "delta" {
			const doubled = "select count(*) - count(distinct (path, commit_version)) from commitinfosnapshots"
			require.Equal(t, "0", today.answer(lake, doubled))
		}
	})
}

func requireMirrorIsLevel(t *testing.T, url string) {
	var stores connect.Cache
	defer stores.Close()
	lake, err := stores.Open(t.Context(), url)
	require.NoError(t, err)
	icebergtest.RequireLevel(t, lake, "logs")
}

// Three collectors write and merge one lake, and are replaced one at a time while their senders go on.
func TestARollingUpgradeLosesAndDoublesNothing(t *testing.T) {
	const together = 8 * time.Second // how long each mix of builds runs
	eachLake(t, func(t *testing.T, lake, format string) {
		earlier, today := builds(t)
		cold := t.TempDir()
		sending, stop := context.WithCancel(t.Context())
		var senders sync.WaitGroup
		defer senders.Wait()
		defer stop()
		var sent atomic.Int64
		var collectors []*distro.Collector
		for range 3 {
			c := distro.New(t.TempDir(), "lakehouse", settings{
				"url": lake, "format": format, "journal": settings{"directory": t.TempDir()}, "deduplicate": "1h",
				"commit": settings{"interval": "500ms"}, "upkeep": settings{"interval": "1s"},
				"archive": settings{"url": cold},
			})
			if format == "delta" {
				c.Set(settings{"interval": "1s"}, "exporters", "lakehouse", "iceberg")
			}
			earlier.start(c)
			collectors = append(collectors, c)
			senders.Go(func() {
				for sending.Err() == nil {
					r := distro.NumberedLogs(fmt.Sprint(sent.Add(1)))
					assert.Eventually(t, func() bool { return c.Send(r) == nil }, time.Minute, 20*time.Millisecond)
					time.Sleep(10 * time.Millisecond)
				}
			})
		}
		for i, c := range collectors {
			time.Sleep(together)
			if i == 1 {
				c.Kill()
			} else {
				require.NoError(t, c.Stop())
			}
			today.start(c)
			[]build{earlier, today}[i%2].run("archive", lake, "--to", cold, "--date", todaysDate())
		}
		time.Sleep(together)
		stop()
		senders.Wait()
		for _, c := range collectors {
			require.NoError(t, c.Stop())
		}

		t.Logf("%d requests", sent.Load())
		today.run("archive", lake, "--to", cold, "--date", todaysDate())
		for _, place := range []string{lake, cold} {
			earlier.requireOnce(place, int(sent.Load()))
			today.requireOnce(place, int(sent.Load()))
		}
		if format == "delta" {
			require.Contains(t, today.run("history", lake, "logs"), "OPTIMIZE")
			today.run("iceberg", lake, "logs")
			requireMirrorIsLevel(t, lake)
		}
	})
}

func TestAFileThatTheEarlierBuildImportedIsNotImportedAgain(t *testing.T) {
	eachLake(t, func(t *testing.T, lake, format string) {
		earlier, today := builds(t)
		config := write(t, "collector.yaml", "exporters: {lakehouse: {url: elsewhere, format: "+format+"}}")
		var lines string
		for sent, b := range []build{earlier, earlier, today, today} {
			line, err := distro.NumberedLogs(fmt.Sprint(sent)).JSON()
			require.NoError(t, err)
			lines += string(line) + "\n"
			b.run("import", lake, write(t, "growing.jsonl", lines), "--config", config)
			today.requireOnce(lake, sent+1)
		}
	})
}

// After so many files, today's build retires the oldest marks, which the earlier one could no longer see.
func TestTheEarlierBuildCannotImportAFileWhoseMarkIsRetired(t *testing.T) {
	const files = 56_000
	earlier, today := builds(t)
	lake, folder := t.TempDir(), t.TempDir()
	name := func(i int) string { return filepath.Join(folder, fmt.Sprintf("%05d.json", i)) }
	for i := range files {
		message, err := distro.NumberedLogs(fmt.Sprint(i)).JSON()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(name(i), message, 0o600))
	}
	today.run("import", lake, folder)
	require.Contains(t, today.run("history", lake, "logs", "--limit", "100"), "RETIRE POSITIONS")

	_, err := distro.Run(t.Context(), earlier.path("bin/lakehouse"), "import", lake, name(0))
	require.ErrorContains(t, err, "upgrade_lakehouse")
	today.run("import", lake, name(0))
	earlier.requireOnce(lake, files)
	today.requireOnce(lake, files)
}
