package main

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const (
	rivalModule, rivalVersion = "github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs", "v1.52.2"
	rivalRecords              = 4_000_000
	allLogs                   = `{service_name=~".+"}`
	// The server remembers a count's totals, so each try names all logs in another way.
	allLogsAnew = `{service_name=~".+", service_name!="try#"}`
)

// rivalSearch is one question in both languages. Each answer must have the wanted text so many times.
// A # stands for the number of the try.
type rivalSearch struct {
	name, logQL, logsQL, want string
	times                     int
}

var rivalSearches = []rivalSearch{
	{"word", allLogs + " |~ `\\bord7f3a9c21e#\\b`", "ord7f3a9c21e#", needleWord, 3},
	{"word-that-is-nowhere", allLogs + " |~ `\\bord0c55b1e9d#\\b`", "ord0c55b1e9d#", "refused", 0},
	{
		"attribute", allLogs + ` | request_id="` + needleRequest + `"`,
		`request.id:="` + needleRequest + `"`, needleWord, 3,
	},
	{"part-of-a-word", allLogs + ` |= "` + needleWord[1:] + `"`, `~"` + needleWord[1:] + `"`, needleWord, 3},
	{
		"common-text-counted", `sum(count_over_time(` + allLogsAnew + ` |= "failed" [31d]))`,
		`~"failed" | count()`, "", 0,
	},
	{
		"count-by-service", `sum by (service_name) (count_over_time(` + allLogsAnew + ` [31d]))`,
		"* | stats by (service.name) count()", `"checkout"`, 1,
	},
}

// BenchmarkRivals stores one month of logs here and in VictoriaLogs, on the disk, and asks both the same.
// It builds that program in the user's cache folder.
func BenchmarkRivals(b *testing.B) {
	var requests []*request.Request
	h := newHaystack(rivalRecords)
	for every, start := 500*h.shop.Step, monthStart; start.Before(monthEnd); start = start.Add(every) {
		requests = append(requests, h.next(start, every))
	}
	b.Run("lakehouse", func(b *testing.B) { measureLakehouse(b, requests) })
	b.Run("victorialogs", func(b *testing.B) { measureVictoriaLogs(b, requests) })
}

func numbered(query string, try int) string { return strings.ReplaceAll(query, "#", strconv.Itoa(try)) }

func sendAll(b *testing.B, url string, requests []*request.Request) {
	var senders errgroup.Group
	senders.SetLimit(4)
	for _, r := range requests {
		senders.Go(func() error { return distro.Send(url, r) })
	}
	require.NoError(b, senders.Wait())
}

func reportStored(b *testing.B, cpu time.Duration, dir string) {
	size, err := folderSize(dir)
	require.NoError(b, err)
	b.ReportMetric(float64(cpu.Microseconds())/rivalRecords, "µs-to-store")
	b.ReportMetric(float64(size)/rivalRecords, "bytes-kept")
}

func measureLakehouse(b *testing.B, requests []*request.Request) {
	lake := b.TempDir()
	collector := newCollector("lakehouse", b.TempDir(), lake)
	require.NoError(b, collector.Start())
	sendAll(b, "http://"+collector.HTTP, requests)
	require.NoError(b, collector.Stop())
	compact := exec.CommandContext(b.Context(), distro.Program("lakehouse"), "compact", lake)
	require.NoError(b, compact.Run())
	_, err := distro.Lakehouse(b.Context(), "vacuum", lake, "--older-than", "0s", "--force")
	require.NoError(b, err)
	var cpu time.Duration
	for _, ended := range []*os.ProcessState{collector.Command.ProcessState, compact.ProcessState} {
		cpu += ended.UserTime() + ended.SystemTime()
	}
	reportStored(b, cpu, lake)

	server, err := distro.Serve(lake)
	require.NoError(b, err)
	defer func() { require.NoError(b, server.Stop()) }()
	for _, s := range rivalSearches {
		ask := func(query string) ([]byte, error) {
			if strings.HasPrefix(query, "sum") {
				return server.Get("/loki/api/v1/query", "query", query, "time", monthEnd.Add(time.Hour).Unix())
			}
			return server.Get("/loki/api/v1/query_range", "query", query,
				"start", monthStart.Unix(), "end", monthEnd.Add(time.Hour).Unix())
		}
		s.measure(b, server, "-ms", func(n int) ([]byte, error) { return ask(numbered(s.logQL, n)) })
		if strings.HasPrefix(s.logQL, "sum") {
			s.measure(b, server, "-again-ms", func(int) ([]byte, error) { return ask(s.logQL) })
		}
	}
}

func measureVictoriaLogs(b *testing.B, requests []*request.Request) {
	data, address := b.TempDir(), distro.FreeAddress()
	server, err := distro.StartServer(address, exec.Command(buildRival(b),
		"-storageDataPath="+data, "-httpListenAddr="+address, "-retentionPeriod=100y"))
	require.NoError(b, err)
	defer func() { require.NoError(b, server.Stop()) }()
	sendAll(b, "http://"+address+"/insert/opentelemetry", requests)
	for _, step := range []string{"force_flush", "force_merge"} {
		answer, err := http.Post("http://"+address+"/internal/"+step, "", nil)
		require.NoError(b, err)
		require.NoError(b, answer.Body.Close())
	}
	pid := server.Command.Process.Pid
	for used := -time.Hour; cpuSoFar(pid)-used > 200*time.Millisecond; time.Sleep(6 * time.Second) {
		used = cpuSoFar(pid) // Its merges are over once it is idle.
	}
	reportStored(b, cpuSoFar(pid), data)
	for _, s := range rivalSearches {
		s.measure(b, server, "-ms", func(n int) ([]byte, error) {
			return server.Get("/select/logsql/query", "query", numbered(s.logsQL, n))
		})
	}
}

func buildRival(b *testing.B) (program string) {
	cache, err := os.UserCacheDir()
	require.NoError(b, err)
	program = filepath.Join(cache, "lakehouse-counterparts", "victorialogs-"+rivalVersion, "victoria-logs")
	if _, err := os.Stat(program); err != nil {
		install := exec.CommandContext(b.Context(), "go", "install", rivalModule+"@"+rivalVersion)
		install.Dir, install.Env = b.TempDir(), append(os.Environ(), "GOBIN="+filepath.Dir(program))
		out, err := install.CombinedOutput()
		require.NoError(b, err, string(out))
	}
	return program
}

// measure reports the server's CPU, as the median of five answers after a first one.
func (s rivalSearch) measure(b *testing.B, server *distro.Server, unit string, ask func(n int) ([]byte, error)) {
	var taken []time.Duration
	for n := range 6 {
		before := cpuSoFar(server.Command.Process.Pid)
		answer, err := ask(n)
		taken = append(taken, cpuSoFar(server.Command.Process.Pid)-before)
		require.NoError(b, err)
		if s.want != "" {
			require.Equal(b, s.times, bytes.Count(answer, []byte(s.want)), s.name)
		}
	}
	b.ReportMetric(slices.Sorted(slices.Values(taken[1:]))[2].Seconds()*1000, s.name+unit)
}
