package main

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// BenchmarkInvestigate asks the built commands, and each of the explorer's routes, about all of the month's
// ten million logs or spans. The routes are also asked on a bucket, with a cold cache.
func BenchmarkInvestigate(b *testing.B) {
	dir := month(b, "month-144", 144)
	period := []string{"--since", monthStart.Format(time.RFC3339), "--until", monthEnd.Format(time.RFC3339)}
	early, late := someLoggedTrace(b, dir, monthStart), someLoggedTrace(b, dir, lastDay)
	for _, c := range []struct {
		name, want string
		arguments  []string
	}{
		{"patterns", "timed out", []string{"patterns"}},
		{"context", "timed out", []string{"logs", "--level", "error", "--context", "5"}},
		{"context-weeks-apart", late, []string{
			"logs", "--trace", early, "--trace", late, "--context", "5", "--format", "json",
		}},
		{"compare", "Selected", []string{"compare", "--errors"}},
		{"services", "checkout", []string{"services", "--operations", "--step", "1d"}},
	} {
		b.Run("command/"+c.name, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				peak = max(peak, runWatched(b, c.want, slices.Concat(c.arguments, []string{dir}, period)...))
			}
			b.ReportMetric(peak, "peak-MiB")
		})
	}
	questions := explorersQuestions(b, dir, someTrace(b, dir, "2026-01-15"))
	b.Run("disk", func(b *testing.B) { askNewServers(b, dir, questions) })
	b.Run("bucket", func(b *testing.B) { askNewServers(b, newDistantBucket(b, dir).url, questions) })
}

func someLoggedTrace(b *testing.B, dir string, day time.Time) string {
	id, err := distro.Answer(b.Context(), distro.Program("lakehouse"), dir,
		"select max(otel_trace_id) from logs where otel_date = '"+day.Format(time.DateOnly)+"'")
	require.NoError(b, err)
	return id
}

func explorersQuestions(b *testing.B, dir, trace string) []question {
	const root = "/explorer/api/"
	period := []any{"from", monthStart.Format(time.RFC3339), "to", monthEnd.Format(time.RFC3339)}
	server, err := distro.Serve(dir)
	require.NoError(b, err)
	defer func() { require.NoError(b, server.Stop()) }()
	var found struct {
		Logs, Spans []struct{ ID, Service string }
	}
	for _, route := range []string{"trace/" + trace, "logs"} {
		body, err := server.Get(root+route, "to", "2026-01-15T12:00:00Z")
		require.NoError(b, err)
		require.NoError(b, json.Unmarshal(body, &found))
	}
	log, span := found.Logs[0], found.Spans[0]
	return []question{
		{"logs", root + "logs", "timed out", append(period, "q", "level:error")},
		{"volume", root + "logs/volume", "ERROR", period},
		{"fields", root + "logs/fields", "checkout", period},
		{"patterns", root + "logs/patterns", "timed out", period},
		{"context", root + "logs/context", log.ID, []any{"id", log.ID, "service", log.Service}},
		{"services", root + "services", "/api/cart", append(period, "operations", true)},
		{"calls", root + "services/calls", "checkout", period},
		{"traces", root + "traces", "checkout", append(period, "q", "status:error")},
		{"durations", root + "traces/durations", "errors", period},
		{"compare", root + "traces/compare", "Selected", period},
		{"trace", root + "trace/" + trace, span.ID, nil},
		{"span", root + "trace/" + trace + "/span/" + span.ID, span.Service, nil},
	}
}

// askNewServers starts one for each question, so that the peak of its memory is that question's.
func askNewServers(b *testing.B, lake string, questions []question) {
	for _, q := range questions {
		b.Run(q.name, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				b.StopTimer()
				server, err := distro.Serve(lake, "--cache-dir", b.TempDir())
				require.NoError(b, err)
				b.StartTimer()
				q.ask(b, server)
				b.StopTimer()
				peak = max(peak, distro.PeakMiB(server.Command.Process.Pid))
				require.NoError(b, server.Stop())
				b.StartTimer()
			}
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}
