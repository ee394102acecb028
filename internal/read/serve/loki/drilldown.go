package loki

import (
	"context"

	"github.com/prometheus/common/model"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// getDrilldownLimits tells Grafana's Logs Drilldown which of its screens work, in the names of Loki's settings.
// The numbers bound what it asks for. A zero stands for no limit.
func getDrilldownLimits(_ context.Context, q *api.Query) (any, error) {
	return map[string]any{
		"version": "unknown", "pattern_ingester_enabled": true,
		"limits": map[string]any{
			"volume_enabled": true, "metric_aggregation_enabled": false, "pattern_persistence_enabled": false,
			"discover_log_levels": true, "log_level_fields": levelSources, "discover_service_name": serviceStandIns,
			"max_entries_limit_per_query": 5000, "max_query_series": 5000, "volume_max_series": 5000,
			"max_query_length": "0s", "max_query_lookback": "0s", "max_query_range": "0s", "retention_period": "0s",
			"max_query_bytes_read": "0B", "query_timeout": model.Duration(q.Limits.Time).String(),
		},
	}, nil
}
