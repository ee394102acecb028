package prometheus_test

import (
	"path"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/require"
)

// inapplicableScripts gives the reason for each script that is left out.
// The single series that cannot be in a lake, and why, are told by scriptSeries.obstacle.
var inapplicableScripts = map[string]string{
	"start_timestamps.test": "it tests an experiment of Prometheus's that is off by default, " +
		"and the server has its own use for start times: deltas, and replicas that share a series",
}

var quickScripts = []string{"at_modifier.test", "range_queries.test", "selectors.test", "staleness.test"}

// scriptRunner picks the scripts.
type scriptRunner struct{ *testing.T }

func (r scriptRunner) Run(file string, run func(*testing.T)) bool {
	name := path.Base(file)
	return r.T.Run(name, func(t *testing.T) {
		if reason := inapplicableScripts[name]; reason != "" {
			t.Skip(reason)
		}
		if testing.Short() && !slices.Contains(quickScripts, name) {
			t.Skip("-short leaves it out")
		}
		run(t)
	})
}

// The scripts' samples are made into OTLP, committed to a lake, and read as the server reads them. The engine is the
// one that the scripts expect, with experimental functions on. It has the server's own rate, increase and irate.
func TestPrometheussOwnScripts(t *testing.T) {
	loaded := map[string]int{}
	engine := promqltest.NewTestEngine(t, false, 5*time.Minute, promqltest.DefaultMaxSamplesPerQuery)
	promqltest.RunBuiltinTestsWithStorage(scriptRunner{t}, engine, func(t testing.TB) storage.Storage {
		return newScriptLake(t, loaded)
	})
	var all int
	for obstacle, count := range loaded {
		t.Logf("%4d series with the obstacle: %s", count, obstacle)
		all += count
	}
	require.GreaterOrEqual(t, loaded[inTheLake], all*4/5, "too few series have gone through the lake")
}
