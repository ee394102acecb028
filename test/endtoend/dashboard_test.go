package endtoend

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// The names and labels are checked against a running collector, since its exporter may respell them.
func TestEachMetricInTheDashboardExists(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../deploy/grafana-dashboard.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	var names []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")
			parsed, err := parser.NewParser(parser.Options{}).ParseExpr(query)
			require.NoError(t, err, query)
			parser.Inspect(parsed, func(node parser.Node, _ []parser.Node) error {
				if selector, ok := node.(*parser.VectorSelector); ok {
					names = append(names, selector.Name)
				}
				return nil
			})
		}
	}
	require.Greater(t, len(names), 10)

	// These settings give each series a reason to exist.
	c := collector(t, settings{
		"url": t.TempDir(), "commit": settings{"interval": "100ms"}, "iceberg": settings{"interval": "1s"},
		"tables": []any{settings{"name": "logs", "columns": []any{
			settings{"name": "n", "type": "path", "path": "body", "data_type": "long"},
		}}},
	})
	c.Set(settings{"url": t.TempDir(), "ack": "commit"}, "exporters", "lakehouse/diskless")
	c.Set([]string{"lakehouse/diskless"}, "service", "pipelines", "traces", "exporters")
	url := c.ServeMetrics()
	require.NoError(t, c.Start())
	require.NoError(t, c.Send(distro.NumberedLogs("a")))
	var exposed string
	eventually(t, func() bool {
		_, exposed = call(t, http.MethodGet, url, "")
		return strings.Contains(exposed, "commit_duration_bucket") && strings.Contains(exposed, "job_failures")
	})
	for _, name := range names {
		require.Contains(t, exposed, "\n"+name+"{")
	}
}
