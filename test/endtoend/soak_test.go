package endtoend

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var soakFor = flag.Duration("soak", 0, "how long TestSoak runs")

// TestSoak runs three collectors on one bucket through kills and outages. The first is
// never killed, so that a leak has the whole time to show.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("run it with make soak")
	}
	var down atomic.Bool
	lake := loopback.S3(t, func(w http.ResponseWriter, _ *http.Request) bool {
		failing := down.Load()
		if failing {
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		}
		return !failing
	})
	cold, page := t.TempDir(), distro.FreeAddress()
	collectors := []*distro.Collector{
		soakCollector(t, lake, cold, page),
		soakCollector(t, lake, cold, distro.FreeAddress()),
		soakCollector(t, lake, cold, distro.FreeAddress()),
	}
	ctx, cancel := context.WithTimeout(t.Context(), *soakFor)
	defer cancel()
	pause := func(d time.Duration) bool {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}

	var running sync.WaitGroup
	var acknowledged atomic.Int64
	for i, c := range collectors {
		running.Go(func() {
			for n := 0; pause(100 * time.Millisecond); n++ {
				r := numbered(fmt.Sprint(i, "-", n))
				first := r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
				first.SetSeverityNumber(plog.SeverityNumberError)
				body, _ := r.Proto()
				// As an SDK does, it resends until it is answered.
				for tries := 0; c.Post("/otlp/shop/web/"+secret+"/v1/logs", body) != nil && tries < 300; tries++ {
					time.Sleep(200 * time.Millisecond)
				}
				acknowledged.Add(1)
			}
		})
	}
	var levels [4][]float64
	running.Go(func() {
		for pid := collectors[0].Command.Process.Pid; pause(*soakFor / 120); {
			for i, level := range measure(t, pid, page) {
				levels[i] = append(levels[i], level)
			}
		}
	})
	kills, outages := 0, 0
	for pause(rand.N(40 * time.Second)) {
		if rand.N(3) == 0 {
			down.Store(true)
			pause(rand.N(30 * time.Second))
			down.Store(false)
			outages++
		} else {
			victim := collectors[1+rand.N(2)]
			victim.Kill()
			require.NoError(t, victim.Start())
			kills++
		}
	}
	running.Wait()
	for _, c := range collectors {
		require.NoError(t, c.Stop())
	}

	requests := acknowledged.Load()
	t.Logf("%d requests, %d kills, %d outages", requests, kills, outages)
	lakehouse(t, "archive", lake, "--to", cold, "--date", time.Now().UTC().Format(time.DateOnly))
	lakehouse(t, "archive", lake, "--to", cold)
	for _, where := range []string{lake, cold} {
		require.Equal(t, fmt.Sprint(10*requests, ",", 10*requests),
			answer(t, where, "select count(*), count(distinct otel_body) from logs"))
		require.Equal(t, fmt.Sprint(requests, ",", requests),
			answer(t, where, "select count(*), count(distinct body) from errors"))
		lakehouse(t, "verify", where)
	}
	require.Equal(t, "0", answer(t, lake,
		"select count(*) - count(distinct (path, commit_version)) from commitinfosnapshots"))
	for i, name := range []string{"MiB", "goroutines", "file handles", "live files"} {
		quarter := len(levels[i]) / 4
		early, late := median(levels[i][quarter:2*quarter]), median(levels[i][3*quarter:])
		t.Logf("%s: %.0f in the second quarter, %.0f in the last", name, early, late)
		require.LessOrEqual(t, late, 1.5*early+10, name)
	}
}

func soakCollector(t *testing.T, lake, cold, page string) *distro.Collector {
	c := collector(t, settings{
		"url": lake, "commit": settings{"interval": "3s"}, "journal": settings{"directory": t.TempDir()},
		"deduplicate": "3m", "retention": "72h", "promote": []any{settings{"attribute": "user.id"}},
		"upkeep": settings{"interval": "20s", "vacuum_after": "1h"},
		"tables": []any{settings{"name": "logs"}, settings{
			"name": "errors", "signals": []string{"logs"}, "streams": []string{"shop/web"},
			"where": "log.severity_number >= 17",
			"columns": []any{settings{
				"name": "body", "type": "template", "template": settings{"content": "std.asciiUpper(Body('body'))"},
			}},
		}},
		"archive": settings{
			"url": cold, "analytics": true, "replicas": []string{filepath.Join(t.TempDir(), "replica")},
		},
		"observe": settings{"tables": []string{"self"}, "interval": "1m", "snapshot_versions": 1},
		"status":  settings{"endpoint": page},
	})
	withStreams(c)
	require.NoError(t, c.Start())
	return c
}

func measure(t *testing.T, pid int, page string) [4]float64 {
	var status struct{ Goroutines float64 }
	tables := []struct{ Files float64 }{{}}
	getJSON(t, "http://"+page+"/api/status", &status)
	getJSON(t, "http://"+page+"/api/tables", &tables)
	handles, _ := os.ReadDir(fmt.Sprint("/proc/", pid, "/fd"))
	text, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status"))
	_, rest, _ := strings.Cut(string(text), "VmRSS:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return [4]float64{kib / 1024, status.Goroutines, float64(len(handles)), tables[0].Files}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
