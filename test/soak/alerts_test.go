package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// The windows of silence are shorter than many outages, none of which may pass for silence.
const (
	logRules = `
groups:
  - name: logs
    interval: 15s
    rules:
      - alert: Alarm
        expr: sum by (alarm) (count_over_time({service_name="shop"} |= "alarm-" [3m]))
        annotations: {logs: "{{ $value }}"}
      - alert: Silence
        expr: absent_over_time({service_name="shop"} |= "heartbeat-" [20s])
`
	metricRules = `
groups:
  - name: metrics
    interval: 15s
    rules:
      - alert: Silence
        expr: absent_over_time(heartbeat[20s])
`
)

// notice is what Alertmanager is told of an alert.
type notice struct {
	Labels, Annotations map[string]string
	StartsAt, EndsAt    time.Time
	received            time.Time
}

// alerts stands in for Alertmanager.
type alerts struct {
	raised []time.Time // when each alarm was logged

	mu      sync.Mutex
	notices []notice
}

func (a *alerts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var posted []notice
	if err := json.NewDecoder(r.Body).Decode(&posted); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, n := range posted {
		n.received = time.Now()
		a.notices = append(a.notices, n)
	}
}

// alertFlags has the server evaluate the rules, and send their alerts here.
func (s *soak) alertFlags() []string {
	alertmanager := httptest.NewServer(&s.alerts)
	s.t.Cleanup(alertmanager.Close)
	flags := []string{"--alertmanager", alertmanager.URL}
	for flag, rules := range map[string]string{"--log-rules": logRules, "--rules": metricRules} {
		file := filepath.Join(s.t.TempDir(), "rules.yaml")
		require.NoError(s.t, os.WriteFile(file, []byte(rules), 0o600))
		flags = append(flags, flag, file)
	}
	return flags
}

// presentLogs have the true time, unlike the soak's other records, since rules go by the clock.
func presentLogs(name, key, value string) *request.Request {
	r := distro.NumberedLogs(name)
	for _, log := range r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		log.Attributes().PutStr(key, value)
	}
	return r
}

// beat sends logs and a point each second, to the collector that is never killed.
func (s *soak) beat(ctx context.Context) {
	for n := 0; pause(ctx, time.Second); n++ {
		s.deliver(0, presentLogs(fmt.Sprint("heartbeat-", n), "user.id", "none"))
		s.sent.heartbeats.Add(1)

		r := request.New(request.Metrics)
		metric := r.Metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		metric.SetName("heartbeat")
		point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
		point.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		point.SetIntValue(1)
		s.deliver(0, r)
		s.sent.points.Add(1)
	}
}

// raiseAlarms sends each alarm's logs to two collectors. It stops early enough for the last alert to end.
func (s *soak) raiseAlarms(ctx context.Context) {
	for n := 0; pause(ctx, time.Minute) && time.Since(s.began) < *length-8*time.Minute; n++ {
		s.alerts.raised = append(s.alerts.raised, time.Now())
		r := presentLogs(fmt.Sprint("alarm-", n), "alarm", fmt.Sprint(n))
		for door := range 2 {
			s.insist(func() error { return distro.Send(s.deltaDoors[(n+door)%len(s.deltaDoors)], r) })
		}
	}
}

// checkAlerts holds that each alarm fired once with the right count and then ended, and that nothing else fired.
func (s *soak) checkAlerts() {
	s.alerts.mu.Lock()
	defer s.alerts.mu.Unlock()
	byAlarm := map[string][]notice{}
	for _, n := range s.alerts.notices {
		if n.Labels["alertname"] == "Alarm" {
			byAlarm[n.Labels["alarm"]] = append(byAlarm[n.Labels["alarm"]], n)
			continue
		}
		hadHeartbeats := n.StartsAt.After(s.began.Add(2*time.Minute)) && n.StartsAt.Before(s.began.Add(*length))
		assert.False(s.t, hadHeartbeats, "a false alert: %v", n)
	}
	require.NotEmpty(s.t, s.alerts.raised)
	assert.Len(s.t, byAlarm, len(s.alerts.raised))

	var delays []time.Duration
	for alarm, raised := range s.alerts.raised {
		notices := byAlarm[fmt.Sprint(alarm)]
		if !assert.NotEmpty(s.t, notices, "alarm %d", alarm) {
			continue
		}
		for _, n := range notices {
			assert.Equal(s.t, "10", n.Annotations["logs"], "alarm %d", alarm)
			assert.Equal(s.t, notices[0].StartsAt, n.StartsAt, "alarm %d fired twice", alarm)
		}
		last := notices[len(notices)-1]
		assert.False(s.t, last.EndsAt.After(last.received), "alarm %d never ended", alarm)
		delays = append(delays, notices[0].received.Sub(raised).Round(time.Second))
	}
	require.NotEmpty(s.t, delays)
	slices.Sort(delays)
	s.t.Logf("%d alarms fired, after a median of %s and at most %s",
		len(delays), delays[len(delays)/2], slices.Max(delays))
}
