package alerting_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// checkout answers a hundred requests a minute, and logs each.
type checkout struct {
	*world
	byStatus map[int]uint64
}

func (c *checkout) run(minutes, failures int) {
	resource := map[string]any{"service.name": "checkout"}
	for range minutes {
		now := pcommon.NewTimestampFromTime(time.Now())
		c.byStatus[200] += uint64(100 - failures)
		c.byStatus[503] += uint64(failures)
		metrics, logs := servetest.Scope(request.Metrics, resource), servetest.Scope(request.Logs, resource)
		metric := metrics.ScopeMetrics.Metrics().AppendEmpty()
		metric.SetName("http.server.request.duration")
		metric.SetUnit("s")
		metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		for status, count := range c.byStatus {
			if count > 0 { // An SDK has no point for what has never happened.
				point := metric.Histogram().DataPoints().AppendEmpty()
				point.Attributes().PutInt("http.response.status_code", int64(status))
				point.SetStartTimestamp(servetest.After(-time.Minute))
				point.SetTimestamp(now)
				point.SetCount(count)
			}
		}
		for i := range 100 {
			logs.AppendEmpty()
			logs.Log.SetTimestamp(now)
			if i < failures {
				logs.Log.SetSeverityNumber(plog.SeverityNumberError)
			}
		}
		c.pass(30 * time.Second)
		c.Commit(metrics.Request, logs.Request)
		c.pass(30 * time.Second)
	}
}

func TestTheRulesOfTheGuide(t *testing.T) {
	guide, err := os.ReadFile("../../../../docs/guides/alerts.md")
	require.NoError(t, err)
	files := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(guide), -1)
	require.Len(t, files, 2)
	simulate(t, "", func(w *world) {
		w.Config.Alerting.Rules, w.Config.Alerting.LogRules = save(w.t, files[0][1]), save(w.t, files[1][1])
		c := checkout{w, map[int]uint64{}}
		c.run(55, 0)
		w.load()
		c.run(6, 1)
		w.expect()
		c.run(12, 10)
		w.expect("firing HighErrorRatio", "firing ErrorBudgetBurn", "firing ManyErrorLogs")
		summary := w.rules()["HighErrorRatio"].Alerts[0].Annotations["summary"]
		require.Equal(w.t, "checkout fails 10% of its requests.", summary)
		c.run(7, 0)
		w.expect("resolved HighErrorRatio", "resolved ErrorBudgetBurn", "resolved ManyErrorLogs")
		w.pass(16 * time.Minute)
		w.expect("firing ServiceSilent", "firing NoLogs")
		c.run(2, 0)
		w.expect("resolved ServiceSilent", "resolved NoLogs")
	})
}
