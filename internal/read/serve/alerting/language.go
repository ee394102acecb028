package alerting

import (
	"fmt"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// language is what the rules in PromQL, or those in LogQL, have in common.
type language struct {
	files []string
	// parse returns an expression whose String is for Table.Query.
	parse func(text string) (parser.Expr, error)
	watch *watch
}

var promQL = parser.NewParser(parser.Options{})

func newPromQL(files []string, w *watch) *language {
	return &language{files: files, parse: parsePromQL, watch: w}
}

func parsePromQL(text string) (parser.Expr, error) {
	if err := api.CheckPromQL(text); err != nil {
		return nil, err
	}
	expr, err := promQL.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	if kind := expr.Type(); kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return nil, fmt.Errorf("it gives a %s, but an alert needs an instant vector", parser.DocumentedType(kind))
	}
	for _, selector := range parser.ExtractSelectors(expr) {
		for _, m := range selector {
			isAlerts := m.Value == "ALERTS" || m.Value == "ALERTS_FOR_STATE"
			if m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual && isAlerts {
				return nil, fmt.Errorf("serve writes no series %s; use Alertmanager's inhibit_rules instead", m.Value)
			}
		}
	}
	return expr, nil
}
