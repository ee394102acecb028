package service_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

func TestTheMetricsNameWhereRequestsWait(t *testing.T) {
	for ack, want := range map[string]struct {
		holder, other string
		limit         int64
	}{"journal": {"journal", "in_memory", 10 << 30}, "commit": {"in_memory", "journal", 128 << 20}} {
		config, telemetry := settings.Default(), componenttest.NewTelemetry()
		config.URL, config.Ack = t.TempDir(), ack
		id := component.MustNewID("lakehouse")
		s, err := service.Start(t.Context(), &config, id, telemetry.NewTelemetrySettings())
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.Stop(context.Background())) })

		limit, err := telemetry.GetMetric("otelcol_lakehouse_" + want.holder + "_limit")
		require.NoError(t, err)
		require.Equal(t, want.limit, limit.Data.(metricdata.Gauge[int64]).DataPoints[0].Value)
		var all metricdata.ResourceMetrics
		require.NoError(t, telemetry.Reader.Collect(t.Context(), &all))
		for _, m := range all.ScopeMetrics[0].Metrics {
			require.NotContains(t, strings.ToLower(m.Name+m.Description), want.other)
		}
	}
}
